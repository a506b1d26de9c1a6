/*
 * An output is a ring that events write to: for each CPU, one for tracking and one for each lane.
 * The main thread opens them; the collector reads them.
 *
 * An exact lane has one for each rung. Two rungs then sample side by side for a moment, and an
 * instant decides which counts, where a plain change-over would miss or double occurrences.
 *
 * Each ring is held by an idle event on ktop's own thread rather than by a target's event, so it
 * keeps waking us whichever target exits, and events can come and go without disturbing it.
 */
#pragma once

#include "mmap_ring/plan/lanes.h"
#include "mmap_ring/read/merge.h"

struct output {
	const struct cpu *cpu;
	enum role role;
	const struct lane *lane; /* NULL for tracking */
	uint32_t dump_size;	 /* of the one rung that it is for; 0: it is for all */
	uint64_t size;
	int fd; /* -1 while it waits for its CPU to come online */
};

struct outputs {
	const struct lanes *lanes;
	const struct plan *plan; /* their lead */
	struct output *list;	 /* those for tracking come first */
	struct source *sources;	 /* the reading end of each */
	unsigned int count;
	struct ladder ladder; /* the rungs that these rings can carry */
};

/*
 * The rings shrink until they fit under the limit on locked memory. `sources` has room for all of
 * them. Close also after a failure.
 */
bool outputs_open(struct outputs *outputs, const struct lanes *lanes, struct source *sources,
		  GError **error);
void outputs_close(struct outputs *outputs);

/* Gives a waiting output its ring. Returns 0 or an errno. */
int outputs_wake(struct outputs *outputs, unsigned int index);

/* The most outputs that so many lanes can have. */
unsigned int outputs_most(const struct machine *machine, unsigned int lanes);

static inline bool output_serves(const struct output *output, const struct rung *rung)
{
	return !output->dump_size || output->dump_size == rung->dump_size;
}

/* Tells the readers of samples that `rung` is in force from `time` on. */
void outputs_expect(struct outputs *outputs, const struct rung *rung, uint64_t time);

/* Samples before `time` count only in `from`, later ones only in `to`. A tick stays as long. */
void outputs_hand_over(struct outputs *from, struct outputs *to, uint64_t time);

/* The most that all rings together take, unless a size is given. */
uint64_t outputs_most_bytes(const struct machine *machine);
