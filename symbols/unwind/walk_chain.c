/* The part of a walk that lies past the stack dump. */
#include "symbols/unwind/walk.h"

/* An address further up than this is in no dump: a record holds 64 KB, the chain included. */
#define DUMP_SIZE_MAX (63 << 10)

/* UNWIND_DUMP_FULL makes the dump grow, so it is only for stacks that a larger one can help. */
enum unwind_end walk_out_of_stack(const struct walk *walk)
{
	const struct thread_state *state = walk->state;
	uint64_t needed = walk->wanted - state->registers[ARCH_SP];

	return state->dump_full && MAX(needed, state->stack_size) < DUMP_SIZE_MAX
		       ? UNWIND_DUMP_FULL
		       : UNWIND_STACK_UNREAD;
}

enum unwind_end walk_along_chain(struct walk *walk, struct rule rule)
{
	const struct fp_chain *chain = &walk->state->chain;

	if ((!rule_is_absent(rule) && !rule_keeps_frame_pointer(rule)) ||
	    ++walk->chain_index >= chain->count)
		return walk_out_of_stack(walk);
	walk->here.registers[ARCH_PC] = arch_strip_signature(chain->addresses[walk->chain_index]);
	walk->here.after_call = rule.kind != RULE_GO_PREEMPT;
	return UNWIND_GO_ON;
}

/*
 * The kernel's chain goes on past the dump. Replaying its walk inside the dump shows whether it
 * read this very frame record; if so, its next address is this frame's caller.
 */
enum unwind_end walk_join_chain(struct walk *walk, struct rule rule, uint64_t wanted)
{
	const struct thread_state *state = walk->state;
	uint64_t record = state->registers[ARCH_FP], caller;

	walk->wanted = wanted;
	if (!rule_fits_frame_pointer(rule, walk->here.registers))
		return walk_out_of_stack(walk);
	for (uint32_t i = 0; i + 1 < state->chain.count; i++) {
		if (record == walk->here.registers[ARCH_FP]) {
			walk->chain_index = i;
			return walk_along_chain(walk, rule);
		}
		if (!thread_state_read(state, record + WORD, &caller) ||
		    arch_strip_signature(caller) !=
			    arch_strip_signature(state->chain.addresses[i + 1]) ||
		    !thread_state_read(state, record, &record))
			break;
	}
	return walk_out_of_stack(walk);
}
