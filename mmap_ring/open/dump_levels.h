/*
 * The sizes of user stack dump (sample_stack_user) that a run can switch between, each with its
 * sampling rate. The kernel can change neither in an open event, and an event that is opened later
 * is not inherited by existing children. So ktop opens events for every level at the start, on the
 * same rings, and enables only those of one level. A plain value.
 */
#pragma once

#include <stdint.h>

#define DUMP_LEVELS_MAX 3

/*
 * A run without stacks has two levels: no dump, and registers with this much stack. That names the
 * function which a virtual machine interprets, and is taken only while one is being sampled.
 */
#define LEAF_DUMP_SIZE 512

struct dump_level {
	uint32_t dump_size; /* 0: none */
	uint32_t slowdown;  /* the starting rate, divided by this one */
	uint64_t frequency; /* 0 with a fixed period */
};

struct dump_levels {
	struct dump_level levels[DUMP_LEVELS_MAX]; /* ascending; a run starts on the first */
	unsigned int count;
};
