/* A part of an annotation: its samples by address, and its instructions. Display thread. */
#pragma once

#include "live/query/annotate/annotation.h"
#include "live/store/epoch.h"

/* No instruction is longer. */
#define INSN_BYTES_MAX 15

/* The samples at one address. They are counted before the instructions are known. */
struct bucket {
	uint64_t address;
	/*
	 * If the same stacks have an inner frame a few bytes below this address, how many; or 0.
	 * Both may be in one call instruction, which must count the stack once.
	 */
	unsigned int lead;
	bool exact; /* an instruction began here; in a caller, the address is inside one */
	struct sample_counts counts;
	uint64_t last_stack;
};

/* `frame` is one in the range. */
struct code_part *part_new(const struct code_range *range, struct frame frame, bool demangled);
void part_free(void *pointer);

void part_reset(struct code_part *part);
struct bucket *part_bucket(struct code_part *part, uint64_t address, unsigned int lead);
void part_note_task(struct code_part *part, const struct task *task);

/*
 * Adds each bucket of the histogram to the instruction that it lies in. Returns whether that made
 * the part longer, as it can for a script.
 */
bool part_count_instructions(struct code_part *part);

/* Takes in what a worker has read since the last call. Returns whether there was any. */
bool part_take_results(struct code_part *part);
