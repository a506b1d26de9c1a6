#include "live/query/grouping.h"

#include "live/query/container.h"
#include "live/topic/topics.h"
#include "symbols/names/naming.h"

struct subject {
	const struct scan *scan;
	const struct entry *entry;
	const struct place *place;
};

static const struct task *task_of(const struct subject *subject)
{
	return &subject->scan->legend->epoch->tasks[subject->entry->task];
}

static char *process_of(const struct subject *subject)
{
	return g_ref_string_acquire(
		(char *)legend_process_comm(subject->scan->legend, subject->entry->task));
}

static char *comm_of(const struct subject *subject)
{
	return g_ref_string_acquire(
		(char *)legend_comm(subject->scan->legend, subject->entry->task));
}

static char *pid_of(const struct subject *subject)
{
	return row_number(task_of(subject)->pid);
}

static char *tid_of(const struct subject *subject)
{
	return row_number(task_of(subject)->tid);
}

static char *cpu_of(const struct subject *subject)
{
	return row_number((int16_t)subject->entry->cpu);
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

static char *host_of(const struct subject *subject)
{
	return g_ref_string_new_intern(scan_host_of(subject->scan, task_of(subject)));
}

static char *srcline_of(const struct subject *subject)
{
	char *line = subject->place->srcline;

	return line ? g_ref_string_acquire(line) : g_ref_string_new_intern(NAME_UNKNOWN);
}

static char *srcfile_of(const struct subject *subject)
{
	char *file = subject->place->srcfile;

	return file ? g_ref_string_acquire(file) : g_ref_string_new_intern(NAME_UNKNOWN);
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
		OF_DETAIL,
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
	[SORT_HOST] = { OF_TASK, host_of },	   [SORT_PROCESS] = { OF_TASK, process_of },
};

static void facet_free(void *facet)
{
	row_release_values(facet);
	g_free(facet);
}

static struct facets facets_make(void)
{
	return (struct facets){ g_ptr_array_new_with_free_func(facet_free),
				g_hash_table_new(row_hash, row_equal) };
}

static void facets_clear(struct facets *facets)
{
	g_hash_table_unref(facets->indexes);
	g_ptr_array_unref(facets->list);
}

/* Takes over the references to the values. */
static uint32_t facets_intern(struct facets *facets, const struct row *values, bool closed)
{
	uint32_t found = GPOINTER_TO_UINT(g_hash_table_lookup(facets->indexes, values));
	struct row *facet;

	if (found || closed) {
		row_release_values(values);
		return found ? found - 1 : ROW_NONE;
	}
	facet = g_memdup2(values, sizeof(*values));
	g_ptr_array_add(facets->list, facet);
	g_hash_table_insert(facets->indexes, facet, GUINT_TO_POINTER(facets->list->len));
	return facets->list->len - 1;
}

void grouping_init(struct grouping *grouping, const struct query *query, struct totals *totals)
{
	*grouping = (struct grouping){
		.scan = { .query = query, .totals = totals },
		.groups = facets_make(),
		.sites = facets_make(),
		.cells = g_array_new(false, false, sizeof(struct group_cell)),
		.place_sites = g_array_new(false, true, sizeof(uint32_t)),
	};
	for (unsigned int i = 0; i < query->sort.count; i++) {
		if (keys[query->sort.keys[i]].source == OF_TASK)
			grouping->task_mask = UINT16_MAX;
		if (keys[query->sort.keys[i]].source == OF_CPU)
			grouping->cpu_mask = UINT16_MAX;
		if (keys[query->sort.keys[i]].source == OF_DETAIL)
			grouping->detail_mask = UINT16_MAX;
	}
}

void grouping_clear(struct grouping *grouping)
{
	g_array_unref(grouping->place_sites);
	index_map_clear(&grouping->rows);
	g_array_unref(grouping->cells);
	facets_clear(&grouping->sites);
	facets_clear(&grouping->groups);
}

void grouping_run(struct grouping *grouping, struct history *history)
{
	scan_run(&grouping->scan, history);
	/* Before the next scan, a place may have given its index to another. */
	g_array_set_size(grouping->place_sites, 0);
}

uint32_t grouping_add(struct grouping *grouping, const struct row *values)
{
	struct row group = {}, site = { .kind = values->kind };

	row_acquire_values(values);
	for (size_t key = 0; key < SORT_KEY_COUNT; key++)
		(keys[key].source == OF_PLACE ? &site : &group)->values[key] = values->values[key];
	return grouping_row(grouping, facets_intern(&grouping->groups, &group, false),
			    facets_intern(&grouping->sites, &site, false));
}

struct row grouping_describe(const struct grouping *grouping, uint32_t row)
{
	const struct group_cell *cell = grouping_cell(grouping, row);
	const struct row *group = grouping->groups.list->pdata[cell->group];
	struct row whole = *(struct row *)grouping->sites.list->pdata[cell->site];

	for (size_t key = 0; key < SORT_KEY_COUNT; key++)
		if (group->values[key])
			whole.values[key] = group->values[key];
	whole.samples = cell->samples;
	whole.self = cell->self;
	whole.cpu_time = cell->cpu_time;
	whole.children = cell->children;
	return whole;
}

static char *detail_of(const struct scan *scan, const struct entry *entry, enum sort_key key)
{
	return topics_value(scan->topics, scan->legend->epoch->details[entry->detail],
			    sort_key_describe(&scan->query->sort, key).name, scan->legend->atlas);
}

static struct row values_of(const struct grouping *grouping, const struct entry *entry,
			    const struct place *place)
{
	const struct subject subject = { &grouping->scan, entry, place };
	const struct sort_order *sort = &grouping->scan.query->sort;
	struct row row = { .kind = place ? place->kind : CODE_USER };

	for (const enum sort_key *key = sort->keys; key < sort->keys + sort->count; key++)
		if (*key >= SORT_DETAIL && entry)
			row.values[*key] = detail_of(&grouping->scan, entry, *key);
		else if (*key < SORT_DETAIL && (keys[*key].source == OF_PLACE) == !!place)
			row.values[*key] = keys[*key].value(&subject);
	/* An id means something only on its host. */
	if ((row.values[SORT_PID] || row.values[SORT_TID]) && !row.values[SORT_HOST] &&
	    task_of(&subject)->host)
		row.values[SORT_HOST] = host_of(&subject);
	return row;
}

uint32_t grouping_find_group(struct grouping *grouping, const struct entry *entry)
{
	struct row values = values_of(grouping, entry, NULL);

	return facets_intern(&grouping->groups, &values, grouping->closed);
}

uint32_t grouping_find_site(struct grouping *grouping, const struct place *place)
{
	GArray *known = grouping->place_sites;
	uint32_t site = ROW_NONE;

	if (scan_place_passes(&grouping->scan, place)) {
		struct row values = values_of(grouping, NULL, place);

		site = facets_intern(&grouping->sites, &values, grouping->closed);
	}
	if (place->index >= known->len)
		g_array_set_size(known, 2 * place->index + 1);
	g_array_index(known, uint32_t, place->index) = site + 1;
	return site;
}

uint32_t grouping_add_cell(struct grouping *grouping, uint32_t group, uint32_t site)
{
	struct group_cell cell = { .group = group, .site = site };

	g_array_append_val(grouping->cells, cell);
	return grouping->cells->len - 1;
}
