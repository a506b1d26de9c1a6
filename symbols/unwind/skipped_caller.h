/*
 * A step by the frame pointer skips the caller of a function that has built no frame. Where neither
 * CFI nor the code shows whether it has, the stack may: the caller's return address then lies below
 * the frame record. A stale address looks the same, so this only marks the stack as doubtful.
 * Collector thread.
 *
 * It misses a return address that JIT code has pushed other words on top of, except in HotSpot's
 * smallest frames and in a lone generated function between compiled ones.
 */
#pragma once

#include "symbols/unwind/unwind.h"
#include "symbols/unwind/unwind_rule.h"

/* A frame whose rule is RULE_NO_CFI or RULE_FP_UNUSED. */
struct frame_without_rule {
	const struct mapping *mapping;
	const uint64_t *registers;
	enum rule_kind kind;
	bool after_call;
	bool callee_has_cfi;
};

bool skipped_caller_is_possible(const struct address_space *space, const struct thread_state *state,
				const struct frame_without_rule *frame);

/*
 * A function that never returns shows nothing of its frame, and musl calls main and each thread's
 * routine from such ones. Gives a rule if the stack shows that no caller but the outermost is left.
 */
bool skipped_caller_find_last(const struct address_space *space, const struct thread_state *state,
			      struct frame frame, uint64_t sp, struct rule *rule);

/* Checks a rule from unwind_table_scan() against the frame's registers and stack. */
struct rule skipped_caller_check_rule(const struct address_space *space,
				      const struct thread_state *state, const uint64_t *registers,
				      bool after_call, struct rule rule);
