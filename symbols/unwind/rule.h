/*
 * A rule is one row of call frame information, boiled down to what nearly all rows need: how to
 * get from a frame's stack pointer and frame pointer to its caller's. Collector thread.
 */
#pragma once

#include <elfutils/libdw.h>
#include <stdint.h>

enum rule_kind {
	RULE_UNSEEN,  /* an empty slot of the cache */
	RULE_FROM_SP, /* the CFA is the stack pointer plus cfa_offset */
	RULE_FROM_FP,
	RULE_NO_CFI,
	RULE_OUTERMOST,
	RULE_COMPLEX, /* needs other registers or an expression */
	RULE_SIGNAL,  /* complex too, and the caller did not call: it was interrupted */
};

struct rule {
	int32_t cfa_offset;
	int16_t fp_offset;    /* from the CFA to the saved frame pointer; 0 if it is unchanged */
	int8_t return_offset; /* from the CFA to the return address */
	uint8_t kind;
};

struct rule rule_compile(Dwarf_CFI *cfi, uint64_t address);
