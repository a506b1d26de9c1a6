/*
 * An epoch counter sums up one epoch's entries by row. Display thread.
 *
 * It takes one group at a time, so that a row's sums are found by its code key alone and stay in
 * the CPU's cache. Stacks share their outer frames, so children are not counted stack by stack. The
 * group's weights are put on the epoch's nodes, and one walk over the nodes in use sums them up.
 */
#pragma once

#include "live/query/row_grouping.h"

/*
 * What one epoch adds to a row. In place of names it has a task, a CPU, a payload and a location
 * that lead to that row.
 */
struct row_sum {
	uint64_t samples;
	uint64_t self;
	uint64_t cpu_time;
	uint64_t children;
	uint32_t location;
	uint16_t task;
	uint16_t cpu;
	uint16_t payload;
};

/* For one run of the grouping's scan. */
struct epoch_counter *epoch_counter_new(struct grouping *grouping);
void epoch_counter_free(struct epoch_counter *counter);

/* Call these as the scan enters an epoch, for each entry, and as it leaves. */
void epoch_counter_begin(struct epoch_counter *counter, bool whole);
void epoch_counter_add(struct epoch_counter *counter, const struct entry *entry);

/* The sums come group by group, and last until the next epoch begins. */
const struct row_sum *epoch_counter_finish(struct epoch_counter *counter, size_t *count);
