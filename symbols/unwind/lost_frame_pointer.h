/*
 * /proc tells only the PC and the stack pointer of a blocked thread, but on x86-64 the CFI of code
 * with frame pointers needs that register too. The function's frame record is then found by its
 * return address, which must follow a direct call to that very function. Collector thread.
 */
#pragma once

#include "symbols/unwind/unwind.h"

/* For the frame that has these registers. 0 if no record is sure to be its own. */
uint64_t lost_frame_pointer_find(const struct address_space *space,
				 const struct thread_state *state, uint64_t pc, uint64_t sp);
