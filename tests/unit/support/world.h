/*
 * A world is a made-up machine that forks, execs, maps and runs at random, and tells of it in
 * rings as the kernel would. It keeps the truth in the plainest way: a name for every address.
 */
#pragma once

#include "mmap_ring/ring/merge_rings.h"
#include "tests/unit/support/playback.h"

#define WORLD_CPUS 3
#define WORLD_RINGS (2 * WORLD_CPUS) /* for samples, and then for the rest */
#define WORLD_PROCESSES 6
#define WORLD_SLOTS 64 /* of one function each, from PLAYBACK_BASE */
#define WORLD_PERIOD 1000

struct world_rules {
	uint64_t sample_ring; /* bytes */
	uint64_t tracking_ring;
	uint32_t disorder; /* nanoseconds by which a record's time may be off */
	bool elders;	   /* the first processes are older than any record */
	bool fixed_period;
};

struct world_process {
	bool alive;
	unsigned int program;
	struct world_slot {
		unsigned int library;
		unsigned int function;
	} slots[WORLD_SLOTS];
};

struct world {
	struct world_rules rules;
	GRand *random;
	uint64_t time;
	struct world_process processes[WORLD_PROCESSES];
	struct ring_reader readers[WORLD_RINGS];
	uint64_t dropped[WORLD_RINGS];
	uint64_t untold[WORLD_RINGS]; /* of those, the ones that no LOST record has told of */

	uint64_t samples;
	uint64_t weight;
	uint64_t dropped_weight;
	GHashTable *weights; /* of the samples that fitted, by "comm symbol" */
	GArray *times;	     /* of the same */
};

/* Teaches the playback the libraries' symbols. */
struct world *world_new(struct playback *playback, struct world_rules rules, uint32_t seed);
void world_free(struct world *world);

/* One thing happens, a little later. */
void world_step(struct world *world);

/* Gives the tasks what /proc would say of a process now. */
void world_snapshot(const struct world *world, struct tasks *tasks, unsigned int index);

static inline unsigned int world_pick(struct world *world, unsigned int count)
{
	return g_rand_int_range(world->random, 0, (int32_t)count);
}
