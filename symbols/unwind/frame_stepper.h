/*
 * Steps over the frames of a language runtime, which no CFI describes, and names them on the way.
 * It serves one sample. Collector thread.
 */
#pragma once

#include "symbols/unwind/unwind.h"

/* The frame is left to the unwinder. */
#define UNWIND_NOT_STEPPED ((enum unwind_end)(UNWIND_GO_ON + 1))

struct stepped_frame {
	const struct thread_state *state;
	const struct mapping *mapping;
	uint64_t *registers; /* a step leaves the caller's PC, SP and FP here */
	bool after_call;
	bool all_registers;
	bool sp_in_doubt;
	bool past_dump; /* only the PC is known, so no step can be taken */
};

struct frame_stepper {
	/* Appends any number of frames. UNWIND_GO_ON if it has found the caller. */
	enum unwind_end (*step)(struct frame_stepper *stepper, const struct stepped_frame *frame,
				struct stack *stack);
	/*
	 * Names the frames of a stack that was made without step(). `leaf` has all registers of
	 * the innermost user frame, or is NULL.
	 */
	void (*rename)(struct frame_stepper *stepper, const struct thread_state *leaf,
		       struct stack *stack, enum unwind_end *end);
	bool took_leaf; /* it has replaced the interrupted frame */
	bool skipped;	/* a caller may be missing */
	uint64_t depth; /* how far into the dump its outermost frame is, in bytes */
};
