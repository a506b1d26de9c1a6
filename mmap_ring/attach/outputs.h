/*
 * An output is a ring that events write to: one for each CPU and role. The main thread opens them;
 * the collector reads them.
 *
 * Each ring is held by an idle event on ktop's own thread rather than by a target's event, so it
 * keeps waking us whichever target exits, and events can come and go without disturbing it.
 */
#pragma once

#include "mmap_ring/plan/plan.h"
#include "mmap_ring/read/merge.h"

struct output {
	const struct cpu *cpu;
	enum role role;
	int fd;
};

struct outputs {
	const struct plan *plan;
	struct output *list;	/* those for tracking come first */
	struct source *sources; /* the reading end of each */
	unsigned int count;
	struct ladder ladder; /* the rungs that these rings can carry */
};

/*
 * The rings shrink until they fit under the limit on locked memory. `sources` has room for all of
 * them. Close also after a failure.
 */
bool outputs_open(struct outputs *outputs, const struct plan *plan, struct source *sources,
		  GError **error);
void outputs_close(struct outputs *outputs);

/* Tells the readers of samples that `rung` is in force from `time` on. */
void outputs_expect(struct outputs *outputs, const struct rung *rung, uint64_t time);

/* Samples before `time` count only in `from`, later ones only in `to`. A tick stays as long. */
void outputs_hand_over(struct outputs *from, struct outputs *to, uint64_t time);

/* The most that all rings together take, unless a size is given. */
uint64_t outputs_most_bytes(const struct machine *machine);
