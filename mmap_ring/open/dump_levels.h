/*
 * The ladder is the dump sizes that a run can move between, each with its rate. The kernel can
 * change neither in an open event, and a new event would miss the children born so far. So every
 * rung has events of its own from the start, on the same rings, and only one rung's are enabled.
 * A plain value.
 */
#pragma once

#include <stdint.h>

#define DUMP_LEVELS_MAX 3

struct dump_level {
	uint32_t dump_size; /* 0 without dwarf stacks */
	uint32_t slowdown;  /* the starting rate, divided by this one */
	uint64_t frequency; /* 0 with a fixed period */
};

struct dump_levels {
	struct dump_level levels[DUMP_LEVELS_MAX]; /* ascending; a run starts on the first */
	unsigned int count;
};
