#include "live/query/row_grouping.h"

#include "live/events/event_decoders.h"
#include "live/query/container_name.h"
#include "symbols/core/symbolize.h"

struct key_source {
	const struct scan *scan;
	const struct entry *entry;
	const struct location *location;
};

static const struct task *task_of(const struct key_source *from)
{
	return &from->scan->symbols->epoch->tasks[from->entry->task];
}

static char *process_of(const struct key_source *from)
{
	return g_ref_string_acquire(
		(char *)epoch_symbols_process_comm(from->scan->symbols, from->entry->task));
}

static char *comm_of(const struct key_source *from)
{
	return g_ref_string_acquire(
		(char *)epoch_symbols_comm(from->scan->symbols, from->entry->task));
}

static char *pid_of(const struct key_source *from)
{
	return row_number(task_of(from)->pid);
}

static char *tid_of(const struct key_source *from)
{
	return row_number(task_of(from)->tid);
}

static char *cpu_of(const struct key_source *from)
{
	return row_number((int16_t)from->entry->cpu);
}

static char *cgroup_of(const struct key_source *from)
{
	return g_ref_string_new_intern(task_of(from)->cgroup ?: NAME_UNKNOWN);
}

static char *container_of(const struct key_source *from)
{
	g_autofree char *name = container_of_cgroup(task_of(from)->cgroup ?: NAME_UNKNOWN);

	return g_ref_string_new_intern(name);
}

static char *host_of(const struct key_source *from)
{
	return g_ref_string_new_intern(scan_host_of(from->scan, task_of(from)));
}

static char *srcline_of(const struct key_source *from)
{
	char *line = from->location->srcline;

	return line ? g_ref_string_acquire(line) : g_ref_string_new_intern(NAME_UNKNOWN);
}

static char *srcfile_of(const struct key_source *from)
{
	char *file = from->location->srcfile;

	return file ? g_ref_string_acquire(file) : g_ref_string_new_intern(NAME_UNKNOWN);
}

static char *dso_of(const struct key_source *from)
{
	return g_ref_string_acquire(from->location->dso);
}

static char *symbol_of(const struct key_source *from)
{
	return g_ref_string_acquire(from->location->symbol);
}

static const struct {
	enum {
		OF_PAYLOAD,
		OF_LOCATION,
		OF_TASK,
		OF_CPU
	} source;
	char *(*value)(const struct key_source *from);
} keys[SORT_KEY_COUNT] = {
	[SORT_COMM] = { OF_TASK, comm_of },
	[SORT_PID] = { OF_TASK, pid_of },
	[SORT_TID] = { OF_TASK, tid_of },
	[SORT_CPU] = { OF_CPU, cpu_of },
	[SORT_CGROUP] = { OF_TASK, cgroup_of },
	[SORT_CONTAINER] = { OF_TASK, container_of },
	[SORT_SRCLINE] = { OF_LOCATION, srcline_of },
	[SORT_SRCFILE] = { OF_LOCATION, srcfile_of },
	[SORT_DSO] = { OF_LOCATION, dso_of },
	[SORT_SYMBOL] = { OF_LOCATION, symbol_of },
	[SORT_HOST] = { OF_TASK, host_of },
	[SORT_PROCESS] = { OF_TASK, process_of },
};

bool grouping_key_is_of_code(enum sort_key key)
{
	return keys[key].source == OF_LOCATION;
}

static struct key_table key_table_make(void)
{
	return (struct key_table){ g_ptr_array_new_with_free_func(row_free),
				   g_hash_table_new(row_hash, row_equal) };
}

static void key_table_clear(struct key_table *key_table)
{
	g_hash_table_unref(key_table->indexes);
	g_ptr_array_unref(key_table->list);
}

/* Takes over the references to the values. */
static uint32_t key_table_intern(struct key_table *key_table, const struct row *values, bool closed)
{
	uint32_t found = GPOINTER_TO_UINT(g_hash_table_lookup(key_table->indexes, values));
	struct row *key;

	if (found || closed) {
		row_release_values(values);
		return found ? found - 1 : ROW_NONE;
	}
	key = g_memdup2(values, sizeof(*values));
	g_ptr_array_add(key_table->list, key);
	g_hash_table_insert(key_table->indexes, key, GUINT_TO_POINTER(key_table->list->len));
	return key_table->list->len - 1;
}

void grouping_init(struct grouping *grouping, const struct query *query, struct totals *totals)
{
	*grouping = (struct grouping){
		.scan = { .query = query, .totals = totals },
		.qualifiers_version = UINT_MAX,
		.groups = key_table_make(),
		.code_keys = key_table_make(),
		.cells = g_array_new(false, false, sizeof(struct group_cell)),
		.location_code_keys = g_array_new(false, true, sizeof(uint32_t)),
	};
	for (unsigned int i = 0; i < query->sort.count; i++) {
		if (keys[query->sort.keys[i]].source == OF_TASK)
			grouping->task_mask = UINT16_MAX;
		if (keys[query->sort.keys[i]].source == OF_CPU)
			grouping->cpu_mask = UINT16_MAX;
		if (keys[query->sort.keys[i]].source == OF_PAYLOAD)
			grouping->payload_mask = UINT16_MAX;
	}
}

void grouping_clear(struct grouping *grouping)
{
	g_array_unref(grouping->location_code_keys);
	index_map_clear(&grouping->rows);
	g_array_unref(grouping->cells);
	key_table_clear(&grouping->code_keys);
	key_table_clear(&grouping->groups);
}

void grouping_run(struct grouping *grouping, struct history *history)
{
	rows_update_names(grouping->code_keys.indexes, history_qualify_names(history),
			  &grouping->qualifiers_version);
	scan_run(&grouping->scan, history);
	/* Before the next scan, a sweep may give a location's index to another. */
	g_array_set_size(grouping->location_code_keys, 0);
}

void grouping_run_under_way(struct grouping *grouping, struct history *history,
			    void (*visit)(struct scan *scan, const struct entry *entry))
{
	const struct scan usual = grouping->scan;
	const struct slice *last = scan_last_slice(history, usual.query);
	struct query query = *usual.query;
	struct totals totals = {};

	if (!last)
		return;
	query.from = last->start;
	grouping->scan = (struct scan){ &query, &totals, visit, .under_way = true };
	grouping_run(grouping, history);
	grouping->scan = usual;
}

uint32_t grouping_add(struct grouping *grouping, const struct row *values)
{
	struct row group = {}, code_key = { .kind = values->kind };

	for (size_t key = 0; key < SORT_KEY_COUNT; key++)
		(keys[key].source == OF_LOCATION ? &code_key : &group)->values[key] =
			values->values[key];
	row_acquire_values(&group);
	row_acquire_values(&code_key);
	return grouping_row(grouping, key_table_intern(&grouping->groups, &group, false),
			    key_table_intern(&grouping->code_keys, &code_key, false));
}

struct row grouping_describe(const struct grouping *grouping, uint32_t row)
{
	const struct group_cell *cell = grouping_cell(grouping, row);
	const struct row *group = grouping->groups.list->pdata[cell->group];
	struct row whole = *(struct row *)grouping->code_keys.list->pdata[cell->code_key];

	for (size_t key = 0; key < SORT_KEY_COUNT; key++)
		if (group->values[key])
			whole.values[key] = group->values[key];
	whole.samples = cell->samples;
	whole.self = cell->self;
	whole.cpu_time = cell->cpu_time;
	whole.children = cell->children;
	return whole;
}

static char *payload_of(const struct scan *scan, const struct entry *entry, enum sort_key key)
{
	return event_decoders_value(scan->decoders, scan->symbols->epoch->payloads[entry->payload],
				    sort_key_describe(&scan->query->sort, key).name,
				    scan->symbols->cache);
}

static struct row values_of(const struct grouping *grouping, const struct entry *entry,
			    const struct location *location)
{
	const struct key_source from = { &grouping->scan, entry, location };
	const struct sort_order *sort = &grouping->scan.query->sort;
	struct row row = { .kind = location ? location->kind : FRAME_NATIVE };

	for (const enum sort_key *key = sort->keys; key < sort->keys + sort->count; key++)
		if (*key >= SORT_PAYLOAD && entry)
			row.values[*key] = payload_of(&grouping->scan, entry, *key);
		else if (*key < SORT_PAYLOAD && (keys[*key].source == OF_LOCATION) == !!location)
			row.values[*key] = keys[*key].value(&from);
	/* An id means something only on its host. */
	if ((row.values[SORT_PID] || row.values[SORT_TID]) && !row.values[SORT_HOST] &&
	    task_of(&from)->host)
		row.values[SORT_HOST] = host_of(&from);
	return row;
}

uint32_t grouping_find_group(struct grouping *grouping, const struct entry *entry)
{
	struct row values = values_of(grouping, entry, NULL);

	return key_table_intern(&grouping->groups, &values, grouping->closed);
}

uint32_t grouping_find_code_key(struct grouping *grouping, const struct location *location)
{
	GArray *known = grouping->location_code_keys;
	uint32_t code_key = ROW_NONE;

	if (scan_location_passes(&grouping->scan, location)) {
		struct row values = values_of(grouping, NULL, location);

		code_key = key_table_intern(&grouping->code_keys, &values, grouping->closed);
	}
	if (location->index >= known->len)
		g_array_set_size(known, 2 * location->index + 1);
	g_array_index(known, uint32_t, location->index) = code_key + 1;
	return code_key;
}

uint32_t grouping_add_cell(struct grouping *grouping, uint32_t group, uint32_t code_key)
{
	struct group_cell cell = { .group = group, .code_key = code_key };

	g_array_append_val(grouping->cells, cell);
	return grouping->cells->len - 1;
}
