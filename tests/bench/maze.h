/* The parts of a generated program whose functions call each other at random. */
#pragma once

#include "counter.h"

typedef uint64_t room(uint64_t random, int depth);

#define ROOM(name, ...)                                                             \
	uint64_t name(uint64_t random, int depth)                                   \
	{                                                                           \
		static room *const exits[] = { __VA_ARGS__ };                       \
                                                                                    \
		for (int i = 0; i < 50; i++)                                        \
			random = random * 6364136223846793005 + __LINE__ * 2 + 1;   \
		return depth ? exits[random >> 62](random, depth - 1) + 1 : random; \
	}

#define ENTRANCE(first)                                                 \
	int main(int argc, char **argv)                                 \
	{                                                               \
		volatile uint64_t *walks = counter_map(argv[argc - 1]); \
                                                                        \
		for (uint64_t random = 1; walks; ++*walks)              \
			random = first(random, 40);                     \
		return 1;                                               \
	}
