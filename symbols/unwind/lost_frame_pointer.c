#include "symbols/unwind/lost_frame_pointer.h"

#include <linux/perf_event.h>

#include "symbols/unwind/unwind_rule.h"

/* The call that made the frame record, or NULL. */
static const struct perf_branch_entry *call_at(const struct thread_state *state, uint64_t record)
{
	for (uint32_t i = 0; i < state->call_count; i++)
		if (state->calls[i].from == record)
			return &state->calls[i];
	return NULL;
}

/* An earlier call may have left its record among the locals. Its caller's has been overwritten. */
static bool is_stale(const struct address_space *space, const struct thread_state *state,
		     uint64_t record)
{
	const struct perf_branch_entry *outer;
	uint64_t next, caller;

	if (!thread_state_read(state, record, &next) ||
	    !thread_state_read(state, record + WORD, &caller))
		return true;
	outer = call_at(state, next);
	return outer && !unwind_same_function(space, caller - 1, outer->to);
}

uint64_t lost_frame_pointer_find(const struct address_space *space,
				 const struct thread_state *state, uint64_t pc, uint64_t sp)
{
	for (uint32_t i = 0; i < state->call_count; i++) {
		const struct perf_branch_entry *call = &state->calls[i];

		if (call->from >= sp && unwind_same_function(space, pc, call->to) &&
		    !is_stale(space, state, call->from))
			return call->from;
	}
	return 0;
}
