#include "live/query/row_grouping.h"

#include "live/events/event_decoders.h"
#include "live/query/container_name.h"
#include "symbols/core/symbolize.h"

struct key_source {
	const struct scan *scan;
	const struct entry *entry;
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

static const struct {
	enum {
		OF_PAYLOAD,
		OF_TASK,
		OF_CPU
	} source;
	char *(*value)(const struct key_source *from);
} keys[SORT_KEY_COUNT] = {
	[SORT_COMM] = { OF_TASK, comm_of },	[SORT_PID] = { OF_TASK, pid_of },
	[SORT_TID] = { OF_TASK, tid_of },	[SORT_CPU] = { OF_CPU, cpu_of },
	[SORT_CGROUP] = { OF_TASK, cgroup_of }, [SORT_CONTAINER] = { OF_TASK, container_of },
	[SORT_HOST] = { OF_TASK, host_of },	[SORT_PROCESS] = { OF_TASK, process_of },
};

bool grouping_key_is_of_code(enum sort_key key)
{
	return key >= CODE_KEY_FIRST && key < CODE_KEY_FIRST + CODE_KEY_VALUES;
}

/* Takes over the references to the values. */
static uint32_t intern_group(struct grouping *grouping, const struct row *values, bool closed)
{
	uint32_t found = GPOINTER_TO_UINT(g_hash_table_lookup(grouping->group_indexes, values));
	struct row *group;

	if (found || closed) {
		row_release_values(values);
		return found ? found - 1 : ROW_NONE;
	}
	group = g_memdup2(values, sizeof(*values));
	g_ptr_array_add(grouping->groups, group);
	g_hash_table_insert(grouping->group_indexes, group,
			    GUINT_TO_POINTER(grouping->groups->len));
	return grouping->groups->len - 1;
}

void grouping_init(struct grouping *grouping, const struct query *query, struct totals *totals)
{
	*grouping = (struct grouping){
		.scan = { .query = query, .totals = totals },
		.qualifiers_version = UINT_MAX,
		.unknown = g_ref_string_new_intern(NAME_UNKNOWN),
		.groups = g_ptr_array_new_with_free_func(row_free),
		.group_indexes = g_hash_table_new(row_hash, row_equal),
		.cells = g_array_new(false, false, sizeof(struct group_cell)),
		.first_rows = g_array_new(false, true, sizeof(struct first_row)),
		.location_code_keys = g_array_new(false, true, sizeof(uint32_t)),
	};
	for (unsigned int i = 0; i < query->sort.count; i++) {
		if (grouping_key_is_of_code(query->sort.keys[i])) {
			grouping->code_mask |= 1U << query->sort.keys[i];
			continue;
		}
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
	g_array_unref(grouping->first_rows);
	index_map_clear(&grouping->rows);
	g_array_unref(grouping->cells);
	code_keys_clear(&grouping->code_keys);
	g_hash_table_unref(grouping->group_indexes);
	g_ptr_array_unref(grouping->groups);
	g_ref_string_release(grouping->unknown);
}

void grouping_run(struct grouping *grouping, struct history *history)
{
	code_keys_update_names(&grouping->code_keys, history_qualify_names(history),
			       &grouping->qualifiers_version);
	/* Since the last run, a sweep may have given a location's index to another. */
	g_array_set_size(grouping->location_code_keys, 0);
	scan_run(&grouping->scan, history);
}

void grouping_run_again(struct grouping *grouping, struct history *history, const struct scan *scan)
{
	const struct scan usual = grouping->scan;

	grouping->scan = *scan;
	scan_run(&grouping->scan, history);
	grouping->scan = usual;
}

void grouping_run_under_way(struct grouping *grouping, struct history *history,
			    void (*visit)(struct scan *scan, const struct entry *entry))
{
	struct query query = *grouping->scan.query;
	const struct slice *last = scan_last_slice(history, &query);
	struct totals totals = {};

	if (!last)
		return;
	query.from = last->start;
	grouping_run_again(grouping, history,
			   &(struct scan){ &query, &totals, visit, .under_way = true });
}

static struct row group_of_row(const struct row *row)
{
	struct row group = {};

	memcpy(group.values, row->values, sizeof(group.values));
	memset(group.values + CODE_KEY_FIRST, 0, CODE_KEY_VALUES * sizeof(*group.values));
	return group;
}

uint32_t grouping_add(struct grouping *grouping, const struct row *values)
{
	const struct code_key code_key = code_key_of_row(values);
	const struct row group = group_of_row(values);

	row_acquire_values(&group);
	return grouping_row(grouping, intern_group(grouping, &group, false),
			    code_keys_intern(&grouping->code_keys, &code_key));
}

static uint32_t row_if_any(const struct grouping *grouping, uint32_t group, uint32_t code_key)
{
	const struct first_row *firsts = (const struct first_row *)grouping->first_rows->data;
	uint32_t row;

	if (code_key >= grouping->first_rows->len || !firsts[code_key].group)
		return ROW_NONE;
	if (firsts[code_key].group == group + 1)
		return firsts[code_key].row;
	row = index_map_find(&grouping->rows, (uint64_t)group << 32 | code_key);
	return MIN(row, ROW_NONE);
}

uint32_t grouping_find(const struct grouping *grouping, const struct row *values)
{
	const struct code_key code_key = code_key_of_row(values);
	const struct row group = group_of_row(values);
	uint32_t index = GPOINTER_TO_UINT(g_hash_table_lookup(grouping->group_indexes, &group));

	if (!index)
		return ROW_NONE;
	return row_if_any(grouping, index - 1, code_keys_find(&grouping->code_keys, &code_key));
}

struct row grouping_describe(const struct grouping *grouping, uint32_t row)
{
	const struct group_cell *cell = grouping_cell(grouping, row);
	const struct code_key *code_key = &grouping->code_keys.all[cell->code_key];
	struct row whole = *(struct row *)grouping->groups->pdata[cell->group];

	memcpy(whole.values + CODE_KEY_FIRST, code_key->values, sizeof(code_key->values));
	whole.kind = code_key->kind;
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

uint32_t grouping_find_group(struct grouping *grouping, const struct entry *entry)
{
	const struct key_source from = { &grouping->scan, entry };
	const struct sort_order *sort = &grouping->scan.query->sort;
	struct row row = {};

	for (const enum sort_key *key = sort->keys; key < sort->keys + sort->count; key++)
		if (*key >= SORT_PAYLOAD)
			row.values[*key] = payload_of(&grouping->scan, entry, *key);
		else if (keys[*key].value)
			row.values[*key] = keys[*key].value(&from);
	/* An id means something only on its host. */
	if ((row.values[SORT_PID] || row.values[SORT_TID]) && !row.values[SORT_HOST] &&
	    task_of(&from)->host)
		row.values[SORT_HOST] = host_of(&from);
	return intern_group(grouping, &row, grouping->closed);
}

static struct code_key code_key_of(const struct grouping *grouping, const struct location *location)
{
	const char *const values[SORT_PAYLOAD] = {
		[SORT_DSO] = location->dso,
		[SORT_SYMBOL] = location->symbol,
		[SORT_SRCLINE] = location->srcline ?: grouping->unknown,
		[SORT_SRCFILE] = location->srcfile ?: grouping->unknown,
	};
	struct code_key key = { .kind = location->kind };

	for (unsigned int i = 0; i < CODE_KEY_VALUES; i++)
		if (grouping->code_mask & 1U << (CODE_KEY_FIRST + i))
			key.values[i] = values[CODE_KEY_FIRST + i];
	return key;
}

uint32_t grouping_find_code_key(struct grouping *grouping, const struct location *location)
{
	GArray *known = grouping->location_code_keys;
	uint32_t code_key = ROW_NONE;

	if (scan_location_passes(&grouping->scan, location)) {
		const struct code_key key = code_key_of(grouping, location);

		code_key = grouping->closed ? code_keys_find(&grouping->code_keys, &key)
					    : code_keys_intern(&grouping->code_keys, &key);
		code_key = MIN(code_key, ROW_NONE);
	}
	if (location->index >= known->len)
		g_array_set_size(known, 2 * location->index + 1);
	g_array_index(known, uint32_t, location->index) = code_key + 1;
	return code_key;
}

uint32_t grouping_find_row(struct grouping *grouping, uint32_t group, uint32_t code_key)
{
	struct group_cell cell = { .group = group, .code_key = code_key };
	uint32_t row = row_if_any(grouping, group, code_key);
	struct first_row *first;

	if (row != ROW_NONE || grouping->closed)
		return row;
	row = grouping->cells->len;
	g_array_append_val(grouping->cells, cell);
	if (code_key >= grouping->first_rows->len)
		g_array_set_size(grouping->first_rows, 2 * code_key + 1);
	first = &g_array_index(grouping->first_rows, struct first_row, code_key);
	if (first->group)
		*index_map_at(&grouping->rows, (uint64_t)group << 32 | code_key) = row;
	else
		*first = (struct first_row){ group + 1, row };
	return row;
}
