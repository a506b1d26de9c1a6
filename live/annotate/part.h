/* What an annotation does with its parts. Display thread. */
#pragma once

#include "live/annotate/annotation.h"

/* No instruction is longer. */
#define STEP_BYTES_MAX 15

/* Heat by address, which is known before the instructions are. */
struct hotspot {
	uint64_t address;
	/* How far below it the same stacks have their innermost hotspot, if that is near; or 0. */
	unsigned int lead;
	bool exact; /* an instruction began here; in a caller, the address is inside one */
	struct heat heat;
	uint64_t last_stack;
};

/* `frame` is one in the range. */
struct part *part_new(const struct code_range *range, struct frame frame, bool demangled);
void part_free(void *pointer);

void part_reset(struct part *part);
struct hotspot *part_hotspot(struct part *part, uint64_t address, unsigned int lead);
void part_note_pid(struct part *part, int32_t pid);

/* Hands the hotspots' heat to the steps. */
void part_spread_heat(struct part *part);

/* Returns whether the reading had news. */
bool part_take_reading(struct part *part);
