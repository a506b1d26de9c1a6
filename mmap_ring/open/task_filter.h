/*
 * When the target is some tasks but the events are CPU-wide, this filter passes on only the records
 * that per-task events would have written. After lost tracking records it looks for new children in
 * /proc. That misses a child whose parent has exited, or has only some threads that are targets.
 * Main thread, then the collector.
 */
#pragma once

#include "mmap_ring/open/task_set.h"

struct task_filter;

/* Fails as opening per-task events would, if a target does not exist. */
struct task_filter *task_filter_new(const struct plan *plan, unsigned int events, GError **error);
void task_filter_free(struct task_filter *filter);

/* Once tracking is on, and before the first record. */
void task_filter_start(struct task_filter *filter);

/* The processes at the start, as pid_t. */
const GArray *task_filter_processes(const struct task_filter *filter);

/* Before each batch of records: where those that pass are to go. */
void task_filter_begin(struct task_filter *filter, record_handler *handle, void *context);

/* A record_handler, whose context is the filter. */
void task_filter_handle(void *context, const struct record *record);

/* After a batch that holds all records from before `until`. */
void task_filter_end(struct task_filter *filter, uint64_t until);

/*
 * Asks /proc what the records cannot tell, now and then. Call it after task_filter_begin(), when
 * all records from before `drained` have been handled.
 */
void task_filter_check(struct task_filter *filter, uint64_t drained);

/* How many samples of EVENT_WAITS have been dropped since the last call. */
uint64_t task_filter_take_dropped_waits(struct task_filter *filter);

bool task_filter_is_empty(const struct task_filter *filter);
