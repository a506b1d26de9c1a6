/*
 * A made-up machine that forks, execs, maps and runs at random, and writes the records of that to
 * rings as the kernel would. It keeps the truth in the plainest way: a name for every address.
 */
#pragma once

#include "mmap_ring/ring/merge_rings.h"
#include "tests/unit/support/playback.h"

#define MACHINE_CPUS 3
#define MACHINE_RINGS (2 * MACHINE_CPUS) /* for samples, and then for the rest */
#define MACHINE_PROCESSES 6
#define MACHINE_SLOTS 64 /* of one function each, from PLAYBACK_BASE */
#define MACHINE_PERIOD 1000

struct machine_rules {
	uint64_t sample_ring; /* bytes */
	uint64_t tracking_ring;
	uint32_t disorder; /* nanoseconds by which a record's time may be off */
	bool preexisting;  /* the first processes are older than any record */
	bool fixed_period;
};

struct machine_process {
	bool alive;
	unsigned int program;
	struct machine_slot {
		unsigned int library;
		unsigned int function;
	} slots[MACHINE_SLOTS];
};

struct fake_machine {
	struct machine_rules rules;
	GRand *random;
	uint64_t time;
	struct machine_process processes[MACHINE_PROCESSES];
	struct ring_reader readers[MACHINE_RINGS];
	uint64_t dropped[MACHINE_RINGS];
	uint64_t unreported[MACHINE_RINGS]; /* of those, the ones that no LOST record has told of */

	uint64_t samples;
	uint64_t weight;
	uint64_t dropped_weight;
	GHashTable *weights; /* of the samples that fitted, by "comm symbol" */
	GArray *times;	     /* of the same */
};

/* Teaches the playback the libraries' symbols. */
struct fake_machine *machine_new(struct playback *playback, struct machine_rules rules,
				 uint32_t seed);
void machine_free(struct fake_machine *machine);

/* One thing happens, a little later. */
void machine_step(struct fake_machine *machine);

/* Gives the tasks what /proc would say of a process now. */
void machine_snapshot(const struct fake_machine *machine, struct tasks *tasks, unsigned int index);

static inline unsigned int machine_pick(struct fake_machine *machine, unsigned int count)
{
	return g_rand_int_range(machine->random, 0, (int32_t)count);
}
