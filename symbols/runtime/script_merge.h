/*
 * Puts a thread's script frames among its native frames, in the order of the calls. Each native
 * call of the evaluation loop runs a range of script frames, which go just inside that call's own
 * frame. Collector thread.
 */
#pragma once

#include "symbols/runtime/machinery/machinery.h"
#include "symbols/runtime/walker/abi.h"
#include "symbols/unwind/unwind.h"

/* The script frames that one native call of the evaluation loop runs. There may be none. */
struct loop_call {
	uint64_t native_sp; /* an address in its native frame, or 0 */
	uint32_t end;	    /* the index after its outermost script frame */
};

/* Innermost first. */
struct script_stack {
	struct frame frames[WALKER_MAX_FRAMES];
	struct loop_call calls[WALKER_MAX_FRAMES];
	uint32_t depth;
	uint32_t call_count;
	enum walker_end end;
	bool may_lack_calls; /* so a loop without script frames need not be just starting */
};

/* What is known of each frame of the native stack. */
struct native_frames {
	const enum native_role *roles;
	const struct stack_pointers *pointers;
};

/*
 * With `fold`, the interpreter's machinery inside a script frame is left out. `end` gets a mark if
 * script frames are missing, or if the order is in doubt.
 */
void script_merge(const struct script_stack *script, struct native_frames native, bool fold,
		  struct stack *stack, enum unwind_end *end);
