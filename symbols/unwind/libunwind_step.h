/*
 * One step of unwinding by libunwind, which follows every register and evaluates any expression,
 * at a hundred times the cost of a cached rule. Collector thread.
 */
#pragma once

#include "symbols/unwind/unwind.h"
#include "symbols/unwind/unwind_table.h"

enum libunwind_step_result {
	LIBUNWIND_STEP_DONE,
	LIBUNWIND_STEP_UNCOVERED, /* .eh_frame has nothing for the address */
	LIBUNWIND_STEP_OUT_OF_STACK,
	LIBUNWIND_STEP_FAILED,
};

struct libunwind_stepper;

struct libunwind_stepper *libunwind_stepper_new(void);
void libunwind_stepper_free(struct libunwind_stepper *stepper);

/*
 * Replaces `registers`, of the frame at the table's `address`, with those of its caller. The row
 * must have passed cfi_row_find(). If the dump falls short, `missed` is the address that it lacks.
 */
enum libunwind_step_result libunwind_step(struct libunwind_stepper *stepper,
					  struct unwind_table *table, uint64_t address,
					  const struct thread_state *state, uint64_t *registers,
					  uint64_t *missed);
