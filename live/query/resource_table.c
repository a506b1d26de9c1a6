#include "live/query/resource_table.h"

#include "live/history/history.h"
#include "mmap_ring/sys/cgroup.h"

struct resource_sums {
	struct resource_table *table;
	struct cpu_usage usage;
	GArray *limits;
	GArray *processes;
	GHashTable *limit_indexes[LIMIT_KIND_COUNT]; /* by path; like the next, 1 for the first */
	GHashTable *process_indexes;		     /* by pid */
};

static void add_pressure(struct pressure *sum, const struct pressure *pressure)
{
	for (int kind = 0; kind < PRESSURE_COUNT; kind++)
		sum->stalled[kind] += pressure->stalled[kind];
	sum->span += pressure->span;
}

static void add_machine(struct machine_resources *sum, const struct machine_resources *machine)
{
	add_pressure(&sum->pressure, &machine->pressure);
	add_pressure(&sum->target_pressure, &machine->target_pressure);
	for (int i = 0; i < PAGING_COUNT; i++)
		sum->paging[i] += machine->paging[i];
	sum->memory = machine->memory;
	sum->memory_available = machine->memory_available;
}

static void add_limit(struct resource_sums *sums, const struct cgroup_limit *limit)
{
	GHashTable *indexes = sums->limit_indexes[limit->kind];
	size_t index = GPOINTER_TO_SIZE(g_hash_table_lookup(indexes, limit->path));
	struct cgroup_limit *sum;

	if (!index) {
		struct cgroup_limit first = { .kind = limit->kind,
					      .path = g_atomic_rc_box_acquire(limit->path) };

		index = g_array_append_val(sums->limits, first)->len;
		g_hash_table_insert(indexes, first.path, GSIZE_TO_POINTER(index));
	}
	sum = &g_array_index(sums->limits, struct cgroup_limit, index - 1);
	sum->limit = limit->limit;
	sum->period = limit->period;
	sum->used = limit->used;
	sum->span += limit->span;
	sum->hits += limit->hits;
	sum->stalled += limit->stalled;
	sum->oom_kills += limit->oom_kills;
}

static void add_process(struct resource_sums *sums, const struct process_resources *process)
{
	void *key = GINT_TO_POINTER(process->pid);
	size_t index = GPOINTER_TO_SIZE(g_hash_table_lookup(sums->process_indexes, key));
	struct process_resources total = *process;
	struct process_row *row;

	if (!index) {
		index = g_array_set_size(sums->processes, sums->processes->len + 1)->len;
		g_hash_table_insert(sums->process_indexes, key, GSIZE_TO_POINTER(index));
	}
	row = &g_array_index(sums->processes, struct process_row, index - 1);
	process_resources_release(&row->total);
	/* A pid stands for the last process that had it. */
	if (row->total.started_at != process->started_at)
		*row = (struct process_row){};
	for (int i = 0; i < PROCESS_SUM_COUNT; i++)
		total.sums[i] += row->total.sums[i];
	total.growth += row->total.growth;
	row->total = total;
	process_resources_acquire(&row->total);
	row->readings++;
	row->rises += process->growth > 0;
	row->falls += process->growth < 0;
}

static void add_batch(struct resource_sums *sums, const struct resource_batch *batch)
{
	sums->table->span += batch->span;
	add_machine(&sums->table->machine, &batch->machine);
	for (size_t i = 0; i < batch->limits->len; i++)
		add_limit(sums, &g_array_index(batch->limits, struct cgroup_limit, i));
	for (size_t i = 0; i < batch->processes->len; i++)
		add_process(sums, &g_array_index(batch->processes, struct process_resources, i));
}

static double size_of(const struct cgroup_limit *limit)
{
	return limit->kind == LIMIT_CPU ? quota_cores(limit) : (double)limit->limit;
}

static bool binds_more(const struct cgroup_limit *one, const struct cgroup_limit *other)
{
	return one->hits != other->hits ? one->hits > other->hits : size_of(one) < size_of(other);
}

static const struct cgroup_limit *find_limit(const struct resource_sums *sums, enum limit_kind kind,
					     const char *cgroup)
{
	g_autofree char *path = g_strdup(cgroup);
	const struct cgroup_limit *found = NULL;

	for (bool more = path; more; more = cgroup_path_to_parent(path)) {
		size_t index =
			GPOINTER_TO_SIZE(g_hash_table_lookup(sums->limit_indexes[kind], path));

		if (index && (!found || binds_more(&sums->table->limits[index - 1], found)))
			found = &sums->table->limits[index - 1];
	}
	return found;
}

static int compare_rows(const void *left, const void *right)
{
	const struct process_row *one = left, *other = right;
	uint64_t a = one->total.sums[PROCESS_RUNTIME], b = other->total.sums[PROCESS_RUNTIME];

	return (a < b) - (a > b);
}

static void finish(struct resource_sums *sums)
{
	struct resource_table *table = sums->table;
	double all = (double)MAX(sums->usage.all, 1);

	table->busy = (double)sums->usage.busy / all;
	table->kernel = (double)sums->usage.kernel / all;
	table->iowait = (double)sums->usage.iowait / all;
	table->steal = (double)sums->usage.steal / all;
	table->limit_count = sums->limits->len;
	table->limits = (struct cgroup_limit *)g_array_free(sums->limits, false);
	/* A cgroup is not read while none of its processes runs. */
	for (size_t i = 0; i < table->limit_count; i++)
		table->limits[i].span = table->span;
	g_array_sort(sums->processes, compare_rows);
	table->process_count = sums->processes->len;
	table->processes = (struct process_row *)g_array_free(sums->processes, false);
	for (int kind = 0; kind < LIMIT_KIND_COUNT; kind++) {
		for (size_t i = 0; table->limit_count && i < table->process_count; i++)
			table->processes[i].limits[kind] =
				find_limit(sums, kind, table->processes[i].total.controlled[kind]);
		g_hash_table_unref(sums->limit_indexes[kind]);
	}
	g_hash_table_unref(sums->process_indexes);
}

struct resource_table *query_resources(const struct history *history, uint64_t from, uint64_t to)
{
	struct resource_sums sums = {
		.table = g_new0(struct resource_table, 1),
		.limits = g_array_new(false, false, sizeof(struct cgroup_limit)),
		.processes = g_array_new(false, true, sizeof(struct process_row)),
		.process_indexes = g_hash_table_new(NULL, NULL),
	};

	for (int kind = 0; kind < LIMIT_KIND_COUNT; kind++)
		sums.limit_indexes[kind] = g_hash_table_new(g_str_hash, g_str_equal);
	for (const GList *link = history_seek(history, from); link; link = link->next) {
		const struct slice *slice = link->data;

		if (slice->end > to)
			break;
		cpu_usage_add(&sums.usage, &slice->usage);
		if (slice->task_stats && slice->task_stats->resources)
			add_batch(&sums, slice->task_stats->resources);
	}
	finish(&sums);
	return sums.table;
}

void resource_table_free(struct resource_table *table)
{
	if (!table)
		return;
	for (size_t i = 0; i < table->limit_count; i++)
		g_atomic_rc_box_release(table->limits[i].path);
	for (size_t i = 0; i < table->process_count; i++)
		process_resources_release(&table->processes[i].total);
	g_free(table->limits);
	g_free(table->processes);
	g_free(table);
}

const struct process_row *resource_table_find(const struct resource_table *table, int32_t pid)
{
	for (size_t i = 0; i < table->process_count; i++)
		if (table->processes[i].total.pid == pid)
			return &table->processes[i];
	return NULL;
}

/*
 * The kernel sums throttled time over the CPUs, and does not say how many. In a throttled period
 * they ran for the quota and were held back for the rest, which gives the part of that period.
 */
double quota_throttled_share(const struct cgroup_limit *quota)
{
	double stalled = (double)quota->stalled, hits = (double)quota->hits;
	double of_periods = stalled / (stalled + hits * (double)quota->limit);

	if (!quota->hits || !quota->span)
		return 0;
	return of_periods * MIN(MIN(hits * (double)quota->period, stalled / MAX(of_periods, 1e-9)) /
					(double)quota->span,
				1);
}
