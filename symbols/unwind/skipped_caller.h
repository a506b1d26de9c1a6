/*
 * A step by the frame pointer passes over the caller of a function that has built no frame. Where
 * neither CFI nor the code tells whether it has, the stack may: the caller's return address then
 * lies below the frame record. A stale address looks the same, so this can only raise a doubt.
 * Collector thread.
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

/* Settles what a rule from unwind_table_scan() leaves to the frame's registers and stack. */
struct rule skipped_caller_check_rule(const struct address_space *space,
				      const struct thread_state *state, const uint64_t *registers,
				      bool after_call, struct rule rule);
