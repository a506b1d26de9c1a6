/*
 * Unwind rules for Go, from the runtime's own pcsp tables. Unlike Go's CFI, those survive stripping
 * and show which functions switch stacks. A worker reads them, and they never change.
 */
#pragma once

#include "symbols/unwind/unwind_rule.h"

struct go_frames {
	GArray *functions; /* by address; NULL if the file holds no Go code */
	GBytes *programs;  /* the pcsp programs: each function's changes to the stack pointer */
};

void go_frames_read(struct go_frames *frames, const struct elf_file *file);
void go_frames_clear(struct go_frames *frames);

/* From the first Go function to the end of the last. False if there is none. */
bool go_frames_extent(const struct go_frames *frames, uint64_t *start, uint64_t *end);

/* False if the address is not in Go code. */
bool go_frames_rule(const struct go_frames *frames, uint64_t address, struct rule *rule);

/* The range of addresses that has all functions which switch stacks without a frame, if any do. */
bool go_frames_find_frameless_switches(const struct go_frames *frames, uint64_t *start,
				       uint64_t *end);
