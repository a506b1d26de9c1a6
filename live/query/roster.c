#include "live/roster.h"

#include "live/query/grouping.h"
#include "symbols/naming.h"

/* A member while it is being counted. Its key is a row without the function. */
struct candidate {
	struct row key;
	struct member member;
	uint32_t index;
	uint32_t hottest_site;
};

struct roll_call {
	struct grouping grouping; /* its groups are the candidates, and its sites the functions */
	enum roster_level level;
	GPtrArray *candidates;
	GHashTable *by_key;
	struct index_map processes; /* both by candidate and id */
	struct index_map threads;
};

static void set_name(struct row *row, enum sort_key key, const char *name)
{
	const char *old = row->values[key];

	row->values[key] = name ? g_ref_string_new_intern(name) : NULL;
	if (old)
		g_ref_string_release((char *)old);
}

static void set_number(struct row *row, enum sort_key key, int32_t number)
{
	char text[16];

	g_snprintf(text, sizeof(text), "%d", number);
	set_name(row, key, text);
}

static struct row key_of(enum roster_level level, const struct task *task)
{
	struct row key = {};

	if (level == ROSTER_CGROUPS)
		set_name(&key, SORT_CGROUP, task->cgroup ?: NAME_UNKNOWN);
	else if (task_was_short_lived(task))
		set_name(&key, SORT_COMM, task_process_comm(task));
	else if (level == ROSTER_THREADS)
		set_number(&key, SORT_TID, task->tid);
	else
		set_number(&key, SORT_PID, task->pid);
	return key;
}

static struct candidate *find_candidate(struct roll_call *call, const struct task *task)
{
	struct row key = key_of(call->level, task);
	struct candidate *candidate = g_hash_table_lookup(call->by_key, &key);

	if (candidate) {
		row_release_values(&key);
		return candidate;
	}
	candidate = g_new0(struct candidate, 1);
	*candidate = (struct candidate){ key, .index = call->candidates->len };
	candidate->member.short_lived = key.values[SORT_COMM];
	g_ptr_array_add(call->candidates, candidate);
	g_hash_table_add(call->by_key, candidate);
	return candidate;
}

static bool is_new(struct index_map *seen, const struct candidate *candidate, int32_t id)
{
	uint32_t *mark = index_map_at(seen, (uint64_t)candidate->index << 32 | (uint32_t)id);
	bool fresh = *mark == INDEX_NONE;

	*mark = 0;
	return fresh;
}

/* Tasks come oldest first, so a member ends up under its latest name. */
static uint32_t enrol(struct roll_call *call, const struct task *task)
{
	struct candidate *candidate = find_candidate(call, task);
	struct member *member = &candidate->member;
	bool by_thread = call->level == ROSTER_THREADS && !member->short_lived;

	member->processes += is_new(&call->processes, candidate, task->pid);
	member->threads += is_new(&call->threads, candidate, task->tid);
	if (call->level == ROSTER_CGROUPS) {
		set_name(&member->row, SORT_CGROUP, candidate->key.values[SORT_CGROUP]);
		return candidate->index;
	}
	set_name(&member->row, SORT_COMM, by_thread ? task->comm : task_process_comm(task));
	if (member->processes == 1)
		set_number(&member->row, SORT_PID, task->pid);
	else
		set_name(&member->row, SORT_PID, NULL);
	if (by_thread)
		set_number(&member->row, SORT_TID, task->tid);
	return candidate->index;
}

static void add_entry(struct scan *scan, const struct entry *entry)
{
	struct roll_call *call = (struct roll_call *)scan;
	uint32_t site = grouping_site(&call->grouping, legend_place(scan->legend, entry->stack));
	struct cell *cell;
	uint32_t *group;

	if (site == ROW_NONE)
		return;
	group = index_map_at(&scan->memo, entry->task);
	if (*group == INDEX_NONE)
		*group = enrol(call, &scan->legend->epoch->tasks[entry->task]);
	site = grouping_row(&call->grouping, *group, site);
	cell = grouping_cell(&call->grouping, site);
	cell->samples += entry->samples;
	cell->self += entry->weight;
}

static void add_up(struct roll_call *call)
{
	for (uint32_t i = 0; i < call->grouping.cells->len; i++) {
		const struct cell *cell = grouping_cell(&call->grouping, i);
		struct candidate *candidate = call->candidates->pdata[cell->group];
		struct member *member = &candidate->member;

		member->row.samples += cell->samples;
		member->row.children = member->row.self += cell->self;
		if (cell->self >= member->hottest) {
			member->hottest = cell->self;
			candidate->hottest_site = cell->site;
		}
	}
}

static struct member admit(const struct roll_call *call, struct candidate *candidate)
{
	const struct row *site = call->grouping.sites.list->pdata[candidate->hottest_site];
	struct member member = candidate->member;

	set_name(&member.row, SORT_DSO, site->values[SORT_DSO]);
	set_name(&member.row, SORT_SYMBOL, site->values[SORT_SYMBOL]);
	member.row.kind = site->kind;
	row_release_values(&candidate->key);
	return member;
}

static int compare_candidates(const void *left, const void *right)
{
	uint64_t a = (*(const struct candidate *const *)left)->member.row.self;
	uint64_t b = (*(const struct candidate *const *)right)->member.row.self;

	return (a < b) - (a > b);
}

struct roster *query_roster(struct history *history, const struct query *query,
			    enum roster_level level)
{
	g_autoptr(GPtrArray) candidates = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GHashTable) by_key = g_hash_table_new(row_hash, row_equal);
	struct roll_call call = { .level = level, .candidates = candidates, .by_key = by_key };
	struct roster *roster = g_new0(struct roster, 1);
	struct query by_function = *query;

	by_function.sort = (struct sort_order){ { SORT_DSO, SORT_SYMBOL }, .count = 2 };
	grouping_init(&call.grouping, &by_function, &roster->totals);
	call.grouping.scan.visit = add_entry;
	scan_run(&call.grouping.scan, history);
	add_up(&call);

	g_ptr_array_sort(candidates, compare_candidates);
	roster->count = candidates->len;
	roster->members = g_new(struct member, roster->count);
	for (size_t i = 0; i < roster->count; i++)
		roster->members[i] = admit(&call, candidates->pdata[i]);
	index_map_clear(&call.threads);
	index_map_clear(&call.processes);
	grouping_clear(&call.grouping);
	return roster;
}

void roster_free(struct roster *roster)
{
	if (!roster)
		return;
	for (size_t i = 0; i < roster->count; i++)
		row_release_values(&roster->members[i].row);
	g_free(roster->members);
	g_free(roster);
}
