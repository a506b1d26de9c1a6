/*
 * A rule is one row of call frame information, reduced to what nearly all rows need: how to get
 * from a frame's stack pointer and frame pointer to its caller's. Collector thread.
 */
#pragma once

#include "symbols/core/arch.h"
#include "symbols/unwind/cfi.h"

#define WORD ((int)sizeof(uint64_t))

enum rule_kind {
	RULE_UNSEEN,	 /* an empty slot of the cache */
	RULE_FROM_SP,	 /* the CFA is the stack pointer plus cfa_offset */
	RULE_NO_RECORD,	 /* the same, in an arm64 function that only seems to have a frame record */
	RULE_GO_FRAME,	 /* the same, and the frame pointer points to the caller's */
	RULE_GO_PREEMPT, /* the same again, and the caller did not call: it was interrupted */
	RULE_FROM_FP,

	/* A frame that realigned the stack keeps the old stack pointer at that sum. */
	RULE_VIA_SP, /* as OpenSSL's assembly does: the CFA is a word above it */
	RULE_VIA_FP, /* as GCC does: it is the CFA, and the frame pointer points to the caller's */

	RULE_GO_SWITCH,	     /* it may have switched stacks, so only the frame pointer leads on */
	RULE_GO_OTHER_STACK, /* it has, and the frame pointer may be stale */

	RULE_NO_CFI,
	RULE_FP_UNUSED,	  /* the same, in code that shows no sign of a frame pointer */
	RULE_UNCONFIRMED, /* RULE_FROM_SP, if the return address that it gives points into code */
	RULE_UNUSABLE,
	RULE_OUTERMOST,
	RULE_COMPLEX,	 /* needs other registers or an expression */
	RULE_REALIGNING, /* complex too: the prologue or epilogue around RULE_VIA_FP */
	RULE_SIGNAL,	 /* complex too, and the caller did not call: it was interrupted */
	RULE_SIGRETURN,	 /* the same without CFI: the signal frame lies at the stack pointer */
};

struct rule {
	int32_t cfa_offset;
	arch_fp_offset fp_offset;	  /* from the CFA to the saved FP; 0 if unchanged */
	arch_return_offset return_offset; /* to the return address; 0 in the link register */
	uint8_t kind;
};

#define RULE_FRAME_RECORD ((struct rule){ 2 * WORD, -2 * WORD, -WORD, RULE_FROM_FP })

struct rule rule_compile(const struct cfi_entry *entry, uint64_t address);

/* The same, and how far the entry gives that rule. */
struct rule rule_compile_row(const struct cfi_entry *entry, uint64_t address,
			     struct cfi_reach *reach);

/* Whether the rule is all that a step needs. */
static inline bool rule_is_simple(struct rule rule)
{
	return rule.kind <= RULE_VIA_FP;
}

/* Whether nothing is known of the frame, so that the frame pointer is the only way on. */
static inline bool rule_is_absent(struct rule rule)
{
	return rule.kind == RULE_NO_CFI || rule.kind == RULE_FP_UNUSED;
}

/* Whether an x86-64 function has pushed the frame pointer first. It may point there by now. */
static inline bool rule_saves_record(struct rule rule)
{
	return !ARCH_HAS_LINK_REGISTER && rule.kind == RULE_FROM_SP && rule.fp_offset == -2 * WORD;
}

/* From such a stack switch the frame pointer leads on, but skips the switch's caller. */
static inline bool rule_is_frameless_switch(struct rule rule)
{
	return rule.kind == RULE_GO_SWITCH && !rule.cfa_offset;
}

/* Whether the return address is still, or again, where the call put it. */
static inline bool rule_returns_by_link(struct rule rule)
{
	return ARCH_HAS_LINK_REGISTER && rule.kind <= RULE_FROM_FP && !rule.return_offset;
}

/*
 * Whether the frame pointer points to the caller's and the return address, as the kernel expects.
 * On arm64 that pair lies anywhere in the frame, and GCC's CFI tells only that it has been saved.
 */
static inline bool rule_keeps_frame_pointer(struct rule rule)
{
	if (ARCH_HAS_LINK_REGISTER)
		return rule.kind <= RULE_FROM_FP && rule.kind != RULE_NO_RECORD && rule.fp_offset &&
		       rule.return_offset && rule.return_offset == (int64_t)rule.fp_offset + WORD &&
		       (rule.kind != RULE_FROM_FP || !((int64_t)rule.cfa_offset + rule.fp_offset));
	return rule.kind == RULE_VIA_FP || rule.kind == RULE_GO_FRAME ||
	       rule.kind == RULE_GO_PREEMPT || rule.kind == RULE_GO_SWITCH ||
	       (rule.kind == RULE_FROM_FP && rule.cfa_offset == 2 * WORD &&
		rule.fp_offset == -2 * WORD && rule.return_offset == -WORD);
}

/* On arm64, checks against the frame's registers that the frame pointer points to its record. */
static inline bool rule_fits_frame_pointer(struct rule rule, const uint64_t *registers)
{
	return !ARCH_HAS_LINK_REGISTER || rule.kind >= RULE_FROM_FP ||
	       registers[ARCH_FP] == registers[ARCH_SP] + rule.cfa_offset + rule.fp_offset;
}
