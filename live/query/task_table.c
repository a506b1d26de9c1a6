#include "live/query/task_table.h"

#include "live/query/row_grouping.h"
#include "symbols/core/symbolize.h"

/*
 * A row while it is being counted. Its key has the values that identify it, without the function.
 */
struct candidate {
	struct row key;
	struct task_row result;
	uint32_t index;
	uint32_t hottest_code_key;
	bool sampled;
	bool accounted;
};

struct task_table_builder {
	struct grouping grouping; /* a group is a candidate, and a code key a function */
	struct query query;
	struct task_table *task_table;
	enum task_level level;
	bool shows_part_of_time; /* of a task's, so the runtime in its stats will not do */
	GPtrArray *candidates;
	GHashTable *by_key;
	GHashTable *sampled;	    /* by pid: a task of it, in the range that is being added */
	struct index_map processes; /* both by candidate and id */
	struct index_map threads;
	struct index_map
		resident_sizes; /* likewise: the last that was added for a process, in KiB */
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
	g_autoptr(GRefString) text = row_number(number);

	set_name(row, key, text);
}

static struct row key_of(enum task_level level, const struct task *task)
{
	struct row key = {};

	if (level == TASKS_CGROUPS)
		set_name(&key, SORT_CGROUP, task->cgroup ?: NAME_UNKNOWN);
	else if (task_was_short_lived(task))
		set_name(&key, SORT_COMM, task_process_comm(task));
	else if (level == TASKS_THREADS)
		set_number(&key, SORT_TID, task->tid);
	else
		set_number(&key, SORT_PID, task->pid);
	set_name(&key, SORT_HOST, task->host);
	return key;
}

static struct candidate *find_candidate(struct task_table_builder *builder, const struct task *task)
{
	struct row key = key_of(builder->level, task);
	struct candidate *candidate = g_hash_table_lookup(builder->by_key, &key);

	if (candidate) {
		row_release_values(&key);
		return candidate;
	}
	candidate = g_new0(struct candidate, 1);
	*candidate = (struct candidate){ key, .index = builder->candidates->len };
	candidate->result.short_lived = key.values[SORT_COMM];
	g_ptr_array_add(builder->candidates, candidate);
	g_hash_table_add(builder->by_key, candidate);
	return candidate;
}

static bool is_new(struct index_map *seen, const struct candidate *candidate, int32_t id)
{
	uint32_t *mark = index_map_at(seen, (uint64_t)candidate->index << 32 | (uint32_t)id);
	bool fresh = *mark == INDEX_NONE;

	*mark = 0;
	return fresh;
}

/* Tasks come oldest first, so a row ends up under the latest name. */
static uint32_t add_task(struct task_table_builder *builder, const struct task *task)
{
	struct candidate *candidate = find_candidate(builder, task);
	struct task_row *result = &candidate->result;
	bool by_thread = builder->level == TASKS_THREADS && !result->short_lived;

	result->processes += is_new(&builder->processes, candidate, task->pid);
	result->threads += is_new(&builder->threads, candidate, task->tid);
	set_name(&result->row, SORT_HOST, task->host);
	if (builder->level == TASKS_CGROUPS) {
		set_name(&result->row, SORT_CGROUP, candidate->key.values[SORT_CGROUP]);
		return candidate->index;
	}
	set_name(&result->row, SORT_COMM, by_thread ? task->comm : task_process_comm(task));
	if (result->processes == 1)
		set_number(&result->row, SORT_PID, task->pid);
	else
		set_name(&result->row, SORT_PID, NULL);
	if (by_thread)
		set_number(&result->row, SORT_TID, task->tid);
	return candidate->index;
}

static void add_entry(struct scan *scan, const struct entry *entry)
{
	struct task_table_builder *builder = (struct task_table_builder *)scan;
	uint32_t code_key =
		grouping_code_key(&builder->grouping, node_location(scan->symbols, entry->stack));
	struct group_cell *cell;
	uint32_t *group;

	if (code_key == ROW_NONE)
		return;
	group = index_map_at(&scan->memo, entry->task);
	if (*group == INDEX_NONE) {
		const struct task *task = &scan->symbols->epoch->tasks[entry->task];

		*group = add_task(builder, task);
		g_hash_table_insert(builder->sampled, GINT_TO_POINTER(task->pid), (void *)task);
	}
	code_key = grouping_row(&builder->grouping, *group, code_key);
	cell = grouping_cell(&builder->grouping, code_key);
	cell->samples += entry->samples;
	cell->self += entry->weight;
	cell->cpu_time += entry->cpu_time;
}

static void add_stats_line(struct task_table_builder *builder, uint32_t index,
			   const struct task_stats_line *line)
{
	struct candidate *candidate = builder->candidates->pdata[index];
	struct task_stats *sum = &candidate->result.task_stats;
	uint32_t *resident;

	/* A sum with a part missing would be too low. */
	if (!candidate->accounted)
		sum->known = ~COUNTER_BIT(RESIDENT);
	candidate->accounted = true;
	sum->runtime += line->task_stats.runtime;
	sum->known &= line->task_stats.known | COUNTER_BIT(RESIDENT);
	for (size_t i = 0; i < COUNTER_RESIDENT; i++)
		sum->values[i] += line->task_stats.values[i];
	if (!(line->task_stats.known & COUNTER_BIT(RESIDENT)) || task_was_short_lived(&line->task))
		return;
	resident = index_map_at(&builder->resident_sizes,
				(uint64_t)index << 32 | (uint32_t)line->task.pid);
	if (*resident != INDEX_NONE)
		sum->values[COUNTER_RESIDENT] -= (uint64_t)*resident << 10;
	*resident = MIN(line->task_stats.values[COUNTER_RESIDENT] >> 10, INDEX_NONE - 1);
	sum->values[COUNTER_RESIDENT] += (uint64_t)*resident << 10;
	sum->known |= COUNTER_BIT(RESIDENT);
}

/* Task stats know of neither code nor CPUs, so then only samples tell which tasks are meant. */
static bool needs_samples(const struct query *query, const struct settings *settings)
{
	return query->filter.dsos || query->filter.symbols || query->zoom[SORT_DSO] ||
	       query->zoom[SORT_CPU] || (settings->target.cpus && settings->target.cpus->len);
}

static bool has_row(const struct task_table_builder *builder, const struct task *task)
{
	struct row key = key_of(builder->level, task);
	bool found = g_hash_table_contains(builder->by_key, &key);

	row_release_values(&key);
	return found;
}

/* add_task() is slow. Lines share the string of their comm only if they agree in the whole task. */
static uint32_t candidate_of(struct task_table_builder *builder, struct index_map *memo,
			     const struct task *task, bool only_sampled)
{
	uint32_t *index = index_map_at(memo, (uintptr_t)task->comm);
	const struct task *sampled;
	struct task judged = *task;

	if (*index != INDEX_NONE)
		return *index;
	/*
	 * The collector and taskstats hear of an exit at different times. The row must not split.
	 */
	sampled = g_hash_table_lookup(builder->sampled, GINT_TO_POINTER(task->pid));
	if (sampled && !strcmp(task_process_comm(sampled), task_process_comm(task)))
		judged.lifetime = sampled->lifetime;
	if (scan_task_passes(&builder->grouping.scan, task) &&
	    (!only_sampled || has_row(builder, &judged)))
		*index = add_task(builder, &judged);
	return *index;
}

static void add_task_stats(struct task_table_builder *builder, const struct history *history)
{
	bool only_sampled = needs_samples(&builder->query, history->settings);
	struct index_map memo = {};

	builder->shows_part_of_time = only_sampled || builder->query.filter.hide_kernel ||
				      builder->query.filter.hide_user ||
				      !builder->grouping.scan.parts.sees_all_time;
	builder->task_table->problems |= history->taskstats_problems;
	for (GList *link = history_seek(history, builder->query.from); link; link = link->next) {
		const struct slice *slice = link->data;
		const struct task_stats_batch *batch = slice->task_stats;

		if (slice->end > builder->query.to)
			break;
		if (!batch)
			continue;
		builder->task_table->accounted += batch->span;
		builder->task_table->problems |= batch->problems;
		for (size_t i = 0; i < batch->lines->len; i++) {
			const struct task_stats_line *line =
				&g_array_index(batch->lines, struct task_stats_line, i);
			uint32_t index = candidate_of(builder, &memo, &line->task, only_sampled);

			if (index != INDEX_NONE)
				add_stats_line(builder, index, line);
		}
	}
	index_map_clear(&memo);
}

/* Samples miss a task that runs for less than a period, but its stats have its runtime. */
static void take_runtimes(struct task_table_builder *builder)
{
	/* Stats that come late include the time of earlier slices. */
	if (builder->shows_part_of_time || (builder->task_table->problems & 1U << TASKSTATS_BEHIND))
		return;
	for (size_t i = 0; i < builder->candidates->len; i++) {
		struct candidate *candidate = builder->candidates->pdata[i];
		struct task_row *result = &candidate->result;

		if (candidate->accounted && (result->short_lived || !candidate->sampled))
			result->row.cpu_time =
				MAX(result->row.cpu_time, result->task_stats.runtime);
	}
}

static void add_up(struct task_table_builder *builder)
{
	for (uint32_t i = 0; i < builder->grouping.cells->len; i++) {
		const struct group_cell *cell = grouping_cell(&builder->grouping, i);
		struct candidate *candidate = builder->candidates->pdata[cell->group];
		struct task_row *result = &candidate->result;

		candidate->sampled = true;
		result->row.samples += cell->samples;
		result->row.cpu_time += cell->cpu_time;
		result->row.children = result->row.self += cell->self;
		if (cell->self >= result->hottest) {
			result->hottest = cell->self;
			candidate->hottest_code_key = cell->code_key;
		}
	}
}

static struct task_row finish_row(const struct task_table_builder *builder,
				  struct candidate *candidate)
{
	const unsigned int no_delays = 1U << TASKSTATS_DELAYS_OFF | 1U << TASKSTATS_NOT_BUILT;
	struct task_row result = candidate->result;

	if (candidate->sampled) {
		const struct row code =
			row_of_code(&builder->grouping.code_keys.all[candidate->hottest_code_key]);

		set_name(&result.row, SORT_DSO, code.values[SORT_DSO]);
		set_name(&result.row, SORT_SYMBOL, code.values[SORT_SYMBOL]);
		result.row.kind = code.kind;
	}
	if (candidate->accounted && !(result.task_stats.known & COUNTERS_DELAYS) &&
	    !(builder->task_table->problems & no_delays))
		builder->task_table->problems |= 1U << TASKSTATS_DELAYS_LATE;
	row_release_values(&candidate->key);
	return result;
}

static uint64_t waited(const struct task_row *result)
{
	uint64_t sum = 0;

	for (size_t i = 0; i <= COUNTER_RECLAIM_WAIT; i++)
		sum += result->task_stats.values[i];
	return sum;
}

static int compare_candidates(const void *left, const void *right)
{
	const struct task_row *one = &(*(const struct candidate *const *)left)->result;
	const struct task_row *other = &(*(const struct candidate *const *)right)->result;
	bool tied = one->row.self == other->row.self;
	uint64_t a = tied ? waited(one) : one->row.self, b = tied ? waited(other) : other->row.self;

	return (a < b) - (a > b);
}

struct task_table_builder *task_table_builder_new(const struct query *query, enum task_level level)
{
	struct task_table_builder *builder = g_new(struct task_table_builder, 1);

	*builder = (struct task_table_builder){
		.query = *query,
		.task_table = g_new0(struct task_table, 1),
		.level = level,
		.candidates = g_ptr_array_new_with_free_func(g_free),
		.sampled = g_hash_table_new(NULL, NULL),
		.by_key = g_hash_table_new(row_hash, row_equal),
	};
	builder->query.sort = (struct sort_order){ { SORT_DSO, SORT_SYMBOL }, .count = 2 };
	grouping_init(&builder->grouping, &builder->query, &builder->task_table->totals);
	builder->grouping.scan.visit = add_entry;
	return builder;
}

void task_table_builder_add(struct task_table_builder *builder, struct history *history,
			    uint64_t from, uint64_t to)
{
	builder->query.from = from;
	builder->query.to = to;
	grouping_run(&builder->grouping, history);
	add_task_stats(builder, history);
	g_hash_table_remove_all(builder->sampled);
}

struct task_table *task_table_builder_finish(struct task_table_builder *builder)
{
	struct task_table *task_table = builder->task_table;

	add_up(builder);
	take_runtimes(builder);
	g_ptr_array_sort(builder->candidates, compare_candidates);
	task_table->count = builder->candidates->len;
	task_table->tasks = g_new(struct task_row, task_table->count);
	for (size_t i = 0; i < task_table->count; i++)
		task_table->tasks[i] = finish_row(builder, builder->candidates->pdata[i]);
	index_map_clear(&builder->resident_sizes);
	index_map_clear(&builder->threads);
	index_map_clear(&builder->processes);
	grouping_clear(&builder->grouping);
	g_hash_table_unref(builder->sampled);
	g_hash_table_unref(builder->by_key);
	g_ptr_array_unref(builder->candidates);
	g_free(builder);
	return task_table;
}

struct task_table *query_task_table(struct history *history, const struct query *query,
				    enum task_level level)
{
	struct task_table_builder *builder = task_table_builder_new(query, level);

	task_table_builder_add(builder, history, query->from, query->to);
	return task_table_builder_finish(builder);
}

void task_table_free(struct task_table *task_table)
{
	if (!task_table)
		return;
	for (size_t i = 0; i < task_table->count; i++)
		row_release_values(&task_table->tasks[i].row);
	g_free(task_table->tasks);
	g_free(task_table);
}
