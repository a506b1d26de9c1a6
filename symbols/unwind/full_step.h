/*
 * One step of unwinding by libunwind, which follows every register and evaluates any expression,
 * at a hundred times the cost of a cached rule. Collector thread.
 */
#pragma once

#include "symbols/unwind/unwind.h"
#include "symbols/unwind/unwind_table.h"

enum full_step_result {
	FULL_STEP_DONE,
	FULL_STEP_UNCOVERED, /* .eh_frame has nothing for the address */
	FULL_STEP_OUT_OF_STACK,
	FULL_STEP_FAILED,
};

struct full_stepper;

struct full_stepper *full_stepper_new(void);
void full_stepper_free(struct full_stepper *stepper);

/*
 * Replaces `registers`, of the frame at the table's `address`, with those of its caller. The row
 * must have passed cfi_row_find(). If the dump falls short, `missed` is the address that it lacks.
 */
enum full_step_result full_step(struct full_stepper *stepper, struct unwind_table *table,
				uint64_t address, const struct thread_state *state,
				uint64_t *registers, uint64_t *missed);
