/* What probes must know of a CPU. Registers have DWARF's numbers. Any thread. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

struct probe_arch {
	unsigned int machine;	      /* ELF's number for it */
	const char *const *registers; /* as the kernel's fetch arguments name them */
	unsigned int register_count;
	uint64_t argument_registers; /* a mask */
	const char *argument_names;  /* the same in their order, for the user */
	unsigned int stack_pointer;
	int64_t entry_cfa; /* from the stack pointer, at a function's first instruction */
	unsigned int got_relocation;
	unsigned int only_size; /* of every instruction; 0 if sizes vary */
};

extern const struct probe_arch probe_arch;

#define PROBE_CFA (-1)

/* A register, or the place at `offset` from a register or from PROBE_CFA. */
struct probe_home {
	int base;
	bool in_memory;
	int64_t offset;
};

/*
 * A parameter's slot in the frame is filled only by the prologue. This reads the function's code
 * to find where the `size` bytes of `slot` are on entry: in a register, or relative to the CFA.
 */
bool probe_arch_trace_slot(GBytes *code, struct probe_home slot, uint64_t size,
			   struct probe_home *origin);

/* The size of the landing pad and similar instructions that leave arguments and stack alone. */
size_t probe_arch_guard_size(GBytes *code);

/* Whether uprobes can correctly run the instruction at `at` in a function's code. */
bool probe_arch_can_step(const uint8_t *code, size_t size, size_t at);

/* Whether uprobes emulate the instruction. Any other is single-stepped, which traps once more. */
bool probe_arch_is_emulated(const uint8_t *code, size_t size);

/* False for an instruction that always jumps, returns or traps. */
bool probe_arch_falls_through(const uint8_t *code, size_t size);

/* Whether these two instructions add an entry of a switch's table to its base, and jump there. */
bool probe_arch_is_table_jump(const uint8_t *code, size_t size);
