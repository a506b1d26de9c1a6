/*
 * A process's memory as the answers to its reads, in order. An answer is a length and bytes, which
 * are repeated or cut to fit. An empty one is a failure. Main thread.
 */
#pragma once

#include "config/base/cursor.h"
#include "symbols/runtime/process_memory.h"

struct replay {
	struct cursor answers;
	size_t repeat_from;
	unsigned int reads;
};

struct saving {
	struct process_memory *memory;
	GByteArray *input;
};

/* Their contexts are these two. */
process_memory_reader replay_read;
process_memory_reader save_read;
