/*
 * The rings of a run. Each CPU has one for tracking records and one for each ring group. The main
 * thread opens them, and the collector reads them.
 *
 * A group that samples every occurrence has a ring for each dump level. During a switch both levels
 * sample for a moment, and a timestamp decides which sample counts. Disabling one level and
 * enabling the other would miss occurrences or count them twice.
 *
 * Each ring belongs to a dummy event on ktop's own thread, and the real events are redirected to it
 * with PERF_EVENT_IOC_SET_OUTPUT. So it keeps waking ktop whichever target exits, and events can be
 * opened and closed without remapping it.
 */
#pragma once

#include "mmap_ring/open/ring_groups.h"
#include "mmap_ring/ring/merge_rings.h"

struct cpu_ring {
	const struct cpu *cpu;
	enum role role;
	const struct ring_group *group; /* NULL for tracking */
	uint32_t dump_size;		/* of the one level that it is for; 0: it is for all */
	uint64_t size;
	int fd;		     /* -1 while it waits for its CPU to come online */
	int program;	     /* the BPF program for its events; 0: none */
	int marking_program; /* the same for supplements */
};

struct cpu_rings {
	const struct ring_groups *groups;
	const struct plan *plan;     /* of the first event */
	struct cpu_ring *list;	     /* those for tracking come first */
	struct ring_reader *readers; /* the reading end of each */
	unsigned int count;
	struct dump_levels dump_levels; /* those that these rings are large enough for */
};

/*
 * The rings shrink until they fit under the limit on locked memory. `readers` must have room for
 * all of them. Close also after a failure.
 */
bool cpu_rings_open(struct cpu_rings *rings, const struct ring_groups *groups,
		    struct ring_reader *readers, GError **error);
void cpu_rings_close(struct cpu_rings *rings);

/* Maps the ring of a CPU that has come online. Returns 0 or an errno. */
int cpu_rings_open_late(struct cpu_rings *rings, unsigned int index);

/* The most rings that so many ring groups can have. */
unsigned int cpu_rings_max_count(const struct machine *machine, unsigned int groups);

static inline bool cpu_ring_serves(const struct cpu_ring *ring, const struct dump_level *level)
{
	return !ring->dump_size || ring->dump_size == level->dump_size;
}

/* Tells the readers of samples that `level` is in force from `time` on. */
void cpu_rings_set_level(struct cpu_rings *rings, const struct dump_level *level, uint64_t time);

/*
 * Samples before `time` count only in `from`, and later ones only in `to`. A tick keeps its length.
 */
void cpu_rings_switch(struct cpu_rings *from, struct cpu_rings *to, uint64_t time);

/* The most that all rings together take, unless a size is given. */
uint64_t cpu_rings_max_bytes(const struct machine *machine);
