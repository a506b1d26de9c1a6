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

#include "mmap_ring/open/ring_groups.h"
#include "mmap_ring/ring/merge_rings.h"

struct cpu_ring {
	const struct cpu *cpu;
	enum role role;
	const struct ring_group *group; /* NULL for tracking */
	uint32_t dump_size;		/* of the one rung that it is for; 0: it is for all */
	uint64_t size;
	int fd; /* -1 while it waits for its CPU to come online */
};

struct cpu_rings {
	const struct ring_groups *groups;
	const struct plan *plan;     /* their lead */
	struct cpu_ring *list;	     /* those for tracking come first */
	struct ring_reader *readers; /* the reading end of each */
	unsigned int count;
	struct dump_levels dump_levels; /* the rungs that these rings can carry */
};

/*
 * The rings shrink until they fit under the limit on locked memory. `sources` has room for all of
 * them. Close also after a failure.
 */
bool cpu_rings_open(struct cpu_rings *rings, const struct ring_groups *groups,
		    struct ring_reader *readers, GError **error);
void cpu_rings_close(struct cpu_rings *rings);

/* Gives a waiting output its ring. Returns 0 or an errno. */
int cpu_rings_open_late(struct cpu_rings *rings, unsigned int index);

/* The most outputs that so many lanes can have. */
unsigned int cpu_rings_max_count(const struct machine *machine, unsigned int groups);

static inline bool cpu_ring_serves(const struct cpu_ring *ring, const struct dump_level *level)
{
	return !ring->dump_size || ring->dump_size == level->dump_size;
}

/* Tells the readers of samples that `rung` is in force from `time` on. */
void cpu_rings_set_level(struct cpu_rings *rings, const struct dump_level *level, uint64_t time);

/* Samples before `time` count only in `from`, later ones only in `to`. A tick stays as long. */
void cpu_rings_switch(struct cpu_rings *from, struct cpu_rings *to, uint64_t time);

/* The most that all rings together take, unless a size is given. */
uint64_t cpu_rings_max_bytes(const struct machine *machine);
