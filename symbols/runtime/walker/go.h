/*
 * Copies the return addresses of a goroutine whose stack is being grown. runtime.morestack has
 * saved its registers in its g, and runs on the thread's own stack, which is all that a dump holds.
 * The addresses are the text of the record's frames, innermost first. For x86-64.
 */
#pragma once

#include "symbols/runtime/walker/walk.h"

/* These are the same in every version, since cgo and debuggers know them. */
#define GO_G_M 48
#define GO_G_SCHED_SP 56
#define GO_G_SCHED_PC 64
#define GO_M_G0 0
#define GO_G_REGISTER 14

struct go_layout {
	uint64_t morestack_return; /* from its call of newstack */
	int32_t tls_g;		   /* from the thread pointer; 0 if unknown */
	uint32_t g_sched_bp;
	uint32_t m_curg;
	uint32_t max_depth;
};

struct go_state {
	uint64_t record;
	uint32_t depth;
};

WALK_INLINE enum walker_end go_walk_start(struct walk *walk)
{
	const struct go_layout *layout = WALK_LAYOUT(walk, struct go_layout);
	struct go_state *state = WALK_STATE(walk, struct go_state);
	uint64_t g = layout->tls_g ? walk_u64(walk, walk->thread.pointer + layout->tls_g)
				   : walk->thread.regs[GO_G_REGISTER];
	uint64_t m = g ? walk_u64(walk, g + GO_G_M) : 0;

	if (!m || walk_u64(walk, m + GO_M_G0) != g ||
	    walk_u64(walk, walk_u64(walk, g + GO_G_SCHED_SP) - 8) != layout->morestack_return)
		return WALKER_NO_THREAD;
	g = walk_u64(walk, m + layout->m_curg);
	/* The function that lacks room has no frame yet, so its return address is on top. */
	if (!g || !walk_add_text(walk, g + GO_G_SCHED_PC, 8) ||
	    !walk_add_text(walk, walk_u64(walk, g + GO_G_SCHED_SP), 8))
		return WALKER_NO_THREAD;
	*state = (struct go_state){ walk_u64(walk, g + layout->g_sched_bp), 2 };
	return WALKER_CONTINUE;
}

/* While frames are being moved, a link may lead to either copy. Both have the same addresses. */
WALK_INLINE enum walker_end go_walk_step(struct walk *walk)
{
	const struct go_layout *layout = WALK_LAYOUT(walk, struct go_layout);
	struct go_state *state = WALK_STATE(walk, struct go_state);
	enum walker_end end = WALKER_CONTINUE;

	if (!state->record)
		end = WALKER_COMPLETE;
	else if (state->depth++ >= layout->max_depth)
		end = WALKER_CUT;
	else if (!walk_add_text(walk, state->record + 8, 8))
		end = WALKER_BROKEN;
	else
		state->record = walk_u64(walk, state->record);
	if ((end || walk->frame.text_size == WALKER_MAX_TEXT) && walk_emit(walk))
		return WALKER_CUT;
	return end;
}
