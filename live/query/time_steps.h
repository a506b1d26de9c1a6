/*
 * Time steps divide a profile by wall time, so that any run of steps gives the exact profile of its
 * range. A step has whole slices. To stay within bounds, steps get longer. Display thread.
 */
#pragma once

#include "live/query/history_scan.h"

/* Gaps included. */
#define TIME_STEPS_MAX 600

/* The stacks of a step that end at one node of a call tree. */
struct step_self {
	uint64_t weight;
	uint64_t cpu_time;
	uint32_t node;
};

struct time_step {
	uint64_t key;  /* the middle of each of its slices, in lengths of a step */
	int64_t start; /* these two are in microseconds since 1970 */
	int64_t end;
	uint64_t shown; /* the weight that passes the filter */
	GArray *selves; /* of that weight, if a call tree owns the steps */

	/* As in struct totals: whatever the filter hides. */
	uint64_t span;
	uint64_t samples;
	uint64_t weight;
	uint64_t cpu_time;
	uint64_t ticks;
	uint64_t lost;
	uint64_t throttled;
};

struct time_steps {
	GArray *list; /* oldest first; a time without slices has none */
	bool undated; /* some slice has no wall time */
	/* A node with weight needs one self. This limits those that further steps have of it. */
	size_t repeats_max;

	struct time_step *open; /* that a scan is in */

	/* The rest is private. */
	uint64_t length; /* microseconds */
	uint64_t phase;	 /* of the first slice, within its second */
	size_t self_count;
	GArray *positions; /* by node: where it was last put in some step's selves */
};

struct time_steps *time_steps_new(void);
struct time_steps *time_steps_copy(const struct time_steps *steps);
void time_steps_free(struct time_steps *steps); /* takes NULL */

/* Adds the query's range, without selves. Ranges may be of any history, and come in any order. */
void time_steps_add(struct time_steps *steps, struct history *history, const struct query *query);

/* Drops the steps that end by that wall time. */
void time_steps_forget(struct time_steps *steps, int64_t wall_time);

/* Whether nothing was recorded for a step's length or more, between this step and the last. */
bool time_steps_follows_gap(const struct time_steps *steps, size_t index);

static inline struct time_step *time_steps_at(const struct time_steps *steps, size_t index)
{
	return &g_array_index(steps->list, struct time_step, index);
}

/* Steps that hold so many recorded seconds begin at multiples of the result, in Unix time. */
uint64_t time_steps_least_seconds(uint64_t seconds);

int64_t slice_wall_start(const struct slice *slice);

/* For a scan: it adds each slice of its range, and then opens a slice's step for its entries. */
void time_steps_add_slice(struct time_steps *steps, const struct slice *slice,
			  const struct event_counts *counts);
void time_steps_open(struct time_steps *steps, const struct slice *slice);

/* For a call tree, in which `nodes` nodes have weight. It adds to the open step. */
void time_steps_add_self(struct time_steps *steps, const struct step_self *self, size_t nodes);

/* `moved` has the new number of each node. Several may have become one. */
void time_steps_move_nodes(struct time_steps *steps, const uint32_t *moved);

/* Leaves each step with one self for each of its nodes, in their order. */
void time_steps_sort(struct time_steps *steps);
