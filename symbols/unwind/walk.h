/*
 * A walk is one run of unwind_dwarf(). unwind.c steps through the stack dump; where that ends,
 * walk_chain.c goes on along the kernel's chain of frame pointers. Collector thread.
 */
#pragma once

#include "symbols/unwind/unwind.h"
#include "symbols/unwind/unwind_table.h"

/* A step's answer when it has found the caller. */
#define UNWIND_GO_ON UNWIND_END_COUNT

/* One frame of the walk. Cached rules keep only the PC, SP and FP of `registers` up to date. */
struct position {
	uint64_t registers[ARCH_REGISTER_COUNT];
	bool after_call;       /* the PC is a return address */
	bool by_frame_pointer; /* the step that led here followed one */
	bool partial;	       /* a step of unknown effect on the other registers led here */
	bool by_scan;	       /* it followed the callee's code, for lack of CFI */
	uint32_t depth;
};

struct walk {
	struct unwinder *unwinder;
	const struct address_space *space;
	const struct thread_state *state;
	struct stack *stack;
	struct position here;
	struct position exact;	  /* the last frame where all registers were known */
	uint32_t libunwind_below; /* depth */
	uint32_t chain_index;	  /* past the dump: of the PC in the kernel's chain; else 0 */
	uint64_t wanted;	  /* past the dump: the stack goes up to here at least */
	uint64_t read_ahead;	  /* bytes of the dump */
	struct mapping mapping;
	bool table_pending;
	bool skipped; /* a caller may be missing */
	struct image *image;
	struct unwind_table *table;
};

/* Why the stack ends, when the dump lacks `walk->wanted`. */
enum unwind_end walk_out_of_stack(const struct walk *walk);

/* These two step past the dump: the first time, for lack of the address `wanted`, and after it. */
enum unwind_end walk_join_chain(struct walk *walk, struct rule rule, uint64_t wanted);
enum unwind_end walk_along_chain(struct walk *walk, struct rule rule);
