/*
 * The task table has the weight of each process, thread or cgroup, with its hottest function and
 * its task stats. Short-lived processes share a row for each command. Display thread.
 */
#pragma once

#include "live/query/query.h"
#include "live/store/task_stats.h"

enum task_level {
	TASKS_PROCESSES,
	TASKS_THREADS,
	TASKS_CGROUPS,
	TASKS_LEVEL_COUNT,
};

struct task_row {
	/*
	 * Its values name the task, and the hottest function by dso and symbol. A row that stands
	 * for several processes has no pid, and one without samples has no function.
	 */
	struct row row;
	uint64_t hottest; /* the weight of that function */
	unsigned int processes;
	unsigned int threads; /* that ran */
	bool short_lived;
	struct task_stats task_stats;
};

/* The heaviest comes first. */
struct task_table {
	struct totals totals;
	struct task_row *tasks;
	size_t count;
	uint64_t accounted;    /* nanoseconds that the task stats cover */
	unsigned int problems; /* in them: a bit for each enum taskstats_problem */
};

/* The query's sort keys do not matter. */
struct task_table *query_task_table(struct history *history, const struct query *query,
				    enum task_level level);
void task_table_free(struct task_table *task_table);

/* A builder makes one table of several ranges, for a report on more than the history holds. */
struct task_table_builder *task_table_builder_new(const struct query *query, enum task_level level);
void task_table_builder_add(struct task_table_builder *builder, struct history *history,
			    uint64_t from, uint64_t to);

/* Frees the builder. */
struct task_table *task_table_builder_finish(struct task_table_builder *builder);
