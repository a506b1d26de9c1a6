#include "live/query/process_weights.h"

#include "config/base/hash_bytes.h"
#include "live/query/history_scan.h"

/* It is checked between ranges. */
#define PROCESSES_MAX 80000

struct process_scan {
	struct scan scan;
	struct process_weights *weights;
	bool hides_code;
	uint32_t *by_task; /* the index of its process plus one, or 0 */
};

static void process_clear(void *data)
{
	struct process_weight *process = data;

	g_ref_string_release(process->name);
	g_clear_pointer(&process->host, g_ref_string_release);
}

static GArray *list_new(void)
{
	GArray *list = g_array_new(false, false, sizeof(struct process_weight));

	g_array_set_clear_func(list, process_clear);
	return list;
}

struct process_weights *process_weights_new(void)
{
	struct process_weights *weights = g_new0(struct process_weights, 1);

	weights->list = list_new();
	return weights;
}

void process_weights_free(struct process_weights *weights)
{
	index_map_clear(&weights->indexes);
	g_array_unref(weights->list);
	g_free(weights);
}

static uint32_t intern_process(struct process_weights *weights, char *name, char *host, int32_t pid)
{
	for (uint64_t key = hash_fold((uintptr_t)name, hash_fold((uintptr_t)host, pid));; key++) {
		uint32_t *index = index_map_at(&weights->indexes, key);
		const struct process_weight *known;

		if (*index == INDEX_NONE) {
			const struct process_weight new = { g_ref_string_acquire(name),
							    host ? g_ref_string_acquire(host)
								 : NULL,
							    .pid = pid };

			*index = g_array_append_val(weights->list, new)->len - 1;
		}
		known = process_weight_at(weights, *index);
		if (known->pid == pid && known->name == name && known->host == host)
			return *index;
	}
}

static int compare_processes(const void *left, const void *right)
{
	const struct process_weight *a = left, *b = right;

	if (a->weight != b->weight)
		return a->weight > b->weight ? -1 : 1;
	return strcmp(a->name, b->name) ?: (a->pid > b->pid) - (a->pid < b->pid);
}

void process_weights_finish(struct process_weights *weights)
{
	g_array_sort(weights->list, compare_processes);
}

static void merge_lighter_half(struct process_weights *weights)
{
	g_autoptr(GRefString) rare = g_ref_string_new_intern(NAME_RARE);
	g_autoptr(GArray) old = weights->list;

	g_array_sort(old, compare_processes);
	weights->list = list_new();
	index_map_reset(&weights->indexes);
	for (uint32_t i = 0; i < old->len; i++) {
		const struct process_weight *process =
			&g_array_index(old, struct process_weight, i);
		const uint32_t index =
			i < old->len / 2
				? intern_process(weights, process->name, process->host,
						 process->pid)
				: intern_process(weights, process->pid == -1 ? rare : process->name,
						 NULL, -1);

		process_weight_at(weights, index)->weight += process->weight;
	}
}

static bool is_shown(struct scan *scan, uint32_t stack)
{
	const struct location *location = node_location(scan->symbols, stack);
	uint32_t *passes = index_map_at(&scan->memo, location->index);

	if (*passes == INDEX_NONE)
		*passes = scan_location_passes(scan, location);
	return *passes;
}

static void visit(struct scan *scan, const struct entry *entry)
{
	struct process_scan *own = (struct process_scan *)scan;
	uint32_t *known = &own->by_task[entry->task];

	if (own->hides_code && !is_shown(scan, entry->stack))
		return;
	if (!*known) {
		const struct task *task = &scan->symbols->epoch->tasks[entry->task];
		g_autoptr(GRefString) host =
			task->host ? g_ref_string_new_intern(task->host) : NULL;

		*known = 1 + intern_process(
				     own->weights,
				     (char *)epoch_symbols_process_comm(scan->symbols, entry->task),
				     host, task->pid);
	}
	process_weight_at(own->weights, *known - 1)->weight += entry->weight;
}

static bool enter(struct scan *scan, bool whole G_GNUC_UNUSED)
{
	((struct process_scan *)scan)->by_task = g_new0(uint32_t, scan->symbols->fill.tasks);
	return true;
}

static void leave(struct scan *scan, bool whole G_GNUC_UNUSED)
{
	g_free(((struct process_scan *)scan)->by_task);
}

void process_weights_add(struct process_weights *weights, struct history *history,
			 const struct query *query)
{
	struct process_scan scan = {
		{ query, &weights->totals, visit, .enter = enter, .leave = leave },
		weights,
		.hides_code = scan_can_hide_locations(query),
	};

	if (weights->list->len > PROCESSES_MAX)
		merge_lighter_half(weights);
	scan_run(&scan.scan, history);
}
