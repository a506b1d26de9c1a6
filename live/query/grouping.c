#include "live/query/grouping.h"

#include "live/query/container.h"
#include "symbols/naming.h"

struct subject {
	const struct legend *legend;
	const struct entry *entry;
	const struct place *place;
};

static const struct task *task_of(const struct subject *subject)
{
	return &subject->legend->epoch->tasks[subject->entry->task];
}

static char *number(int value)
{
	char text[16];

	g_snprintf(text, sizeof(text), "%d", value);
	return g_ref_string_new_intern(text);
}

static char *comm_of(const struct subject *subject)
{
	return g_ref_string_acquire((char *)legend_comm(subject->legend, subject->entry->task));
}

static char *pid_of(const struct subject *subject)
{
	return number(task_of(subject)->pid);
}

static char *tid_of(const struct subject *subject)
{
	return number(task_of(subject)->tid);
}

static char *cpu_of(const struct subject *subject)
{
	return number(subject->entry->cpu);
}

static char *cgroup_of(const struct subject *subject)
{
	return g_ref_string_new_intern(task_of(subject)->cgroup ?: NAME_UNKNOWN);
}

static char *container_of(const struct subject *subject)
{
	g_autofree char *name = container_of_cgroup(task_of(subject)->cgroup ?: NAME_UNKNOWN);

	return g_ref_string_new_intern(name);
}

static char *srcline_of(const struct subject *subject)
{
	return g_ref_string_new_intern(subject->place->srcline ?: NAME_UNKNOWN);
}

static char *srcfile_of(const struct subject *subject)
{
	return g_ref_string_new_intern(subject->place->srcfile ?: NAME_UNKNOWN);
}

static char *dso_of(const struct subject *subject)
{
	return g_ref_string_acquire(subject->place->dso);
}

static char *symbol_of(const struct subject *subject)
{
	return g_ref_string_acquire(subject->place->symbol);
}

static const struct {
	enum {
		OF_PLACE,
		OF_TASK,
		OF_CPU
	} source;
	char *(*value)(const struct subject *subject);
} keys[SORT_KEY_COUNT] = {
	[SORT_COMM] = { OF_TASK, comm_of },	   [SORT_PID] = { OF_TASK, pid_of },
	[SORT_TID] = { OF_TASK, tid_of },	   [SORT_CPU] = { OF_CPU, cpu_of },
	[SORT_CGROUP] = { OF_TASK, cgroup_of },	   [SORT_CONTAINER] = { OF_TASK, container_of },
	[SORT_SRCLINE] = { OF_PLACE, srcline_of }, [SORT_SRCFILE] = { OF_PLACE, srcfile_of },
	[SORT_DSO] = { OF_PLACE, dso_of },	   [SORT_SYMBOL] = { OF_PLACE, symbol_of },
};

static guint row_hash(const void *key)
{
	const struct row *row = key;
	uint64_t mixed = 0;

	for (size_t i = 0; i < SORT_KEY_COUNT; i++)
		mixed = mixed * 31 + (uintptr_t)row->values[i];
	return hash_word(mixed);
}

static gboolean row_equal(const void *left, const void *right)
{
	const struct row *a = left, *b = right;

	return !memcmp(a->values, b->values, sizeof(a->values));
}

void row_release_values(const struct row *row)
{
	for (size_t i = 0; i < SORT_KEY_COUNT; i++)
		if (row->values[i])
			g_ref_string_release((char *)row->values[i]);
}

void grouping_init(struct grouping *grouping, const struct query *query, struct totals *totals)
{
	*grouping = (struct grouping){
		.scan = { .query = query, .totals = totals },
		.rows = g_ptr_array_new_with_free_func(g_free),
		.indexes = g_hash_table_new(row_hash, row_equal),
	};
	for (unsigned int i = 0; i < query->sort.count; i++) {
		if (keys[query->sort.keys[i]].source == OF_TASK)
			grouping->task_mask = UINT16_MAX;
		if (keys[query->sort.keys[i]].source == OF_CPU)
			grouping->cpu_mask = UINT16_MAX;
	}
}

void grouping_clear(struct grouping *grouping)
{
	g_hash_table_unref(grouping->indexes);
	g_ptr_array_unref(grouping->rows);
}

uint32_t grouping_add(struct grouping *grouping, const struct row *row)
{
	struct row *copy = g_memdup2(row, sizeof(*row));

	g_hash_table_insert(grouping->indexes, copy, GUINT_TO_POINTER(grouping->rows->len));
	g_ptr_array_add(grouping->rows, copy);
	return grouping->rows->len - 1;
}

uint32_t grouping_find_row(struct grouping *grouping, const struct entry *entry,
			   const struct place *place)
{
	const struct subject subject = { grouping->scan.legend, entry, place };
	const struct sort_order *sort = &grouping->scan.query->sort;
	void *index;
	struct row row = { .kind = place->kind };

	if (!scan_place_passes(&grouping->scan, place))
		return ROW_NONE;
	for (unsigned int i = 0; i < sort->count; i++)
		row.values[sort->keys[i]] = keys[sort->keys[i]].value(&subject);
	if (g_hash_table_lookup_extended(grouping->indexes, &row, NULL, &index)) {
		row_release_values(&row);
		return GPOINTER_TO_UINT(index);
	}
	if (!grouping->closed)
		return grouping_add(grouping, &row);
	row_release_values(&row);
	return ROW_NONE;
}
