/*
 * What Go's runtime knows of its functions' frames. Unlike Go's CFI it survives stripping, and
 * tells which functions switch stacks. A loader reads it, and from then on it never changes.
 */
#pragma once

#include "symbols/unwind/rule.h"

struct go_frames {
	GArray *functions; /* by address; NULL if the file holds no Go code */
	GBytes *programs;  /* among them, each function's changes to the stack pointer */
};

void go_frames_read(struct go_frames *frames, const struct elf_file *file);
void go_frames_clear(struct go_frames *frames);

/* False if the address is not in Go code. */
bool go_frames_rule(const struct go_frames *frames, uint64_t address, struct rule *rule);
