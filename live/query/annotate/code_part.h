/* What an annotation does with its parts. Display thread. */
#pragma once

#include "live/query/annotate/annotation.h"

/* No instruction is longer. */
#define INSN_BYTES_MAX 15

/* Heat by address, which is known before the instructions are. */
struct bucket {
	uint64_t address;
	/* How far below it the same stacks have their innermost hotspot, if that is near; or 0. */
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
void part_note_pid(struct code_part *part, int32_t pid);

/* Hands the hotspots' heat to the steps. */
void part_count_instructions(struct code_part *part);

/* Returns whether the reading had news. */
bool part_take_results(struct code_part *part);
