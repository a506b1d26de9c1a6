/*
 * Turns the registers, stack dump and callchain of a sample into frames. It does no I/O, and each
 * stack ends for a named reason. Collector thread.
 */
#pragma once

#include "config/settings.h"
#include "symbols/core/address_space.h"
#include "symbols/core/arch.h"

enum unwind_end {
	UNWIND_COMPLETE,

	/* Truncated: there are more callers, out of our reach. */
	UNWIND_TRUNCATED, /* an input does not say why */
	UNWIND_FRAME_LIMIT,
	UNWIND_DUMP_FULL,
	UNWIND_STACK_UNREAD,  /* the kernel could not copy it, or it lies on another stack */
	UNWIND_NOT_TAKEN,     /* in a part of an input that was sampled without stacks */
	UNWIND_SCRIPT_CUT,    /* a walker takes no more of an interpreter's frames */
	UNWIND_ON_HEAP,	      /* a virtual thread has yielded, and its outer frames are there */
	UNWIND_CALLS_DROPPED, /* the CPU's call stack does not go back that far */

	/* Broken: the next caller cannot be found. */
	UNWIND_BROKEN, /* an input does not say why */
	UNWIND_NO_FRAME_POINTER,
	UNWIND_NO_CFI,
	UNWIND_BAD_CFI,
	UNWIND_NO_MAPPING,
	UNWIND_CALLER_SKIPPED, /* it goes on, but a caller may be missing on the way */
	UNWIND_SCRIPT_UNREAD,  /* an interpreter's frames are missing, or their order is in doubt
				*/
	UNWIND_SCRIPT_JIT,     /* at an interpreter's generated code; the script's frames go on */
	UNWIND_TABLE_PENDING,  /* the outermost frame's module is still to be loaded */

	UNWIND_PARTIAL, /* not a sample: /proc's view of a thread that was blocked at the start */

	UNWIND_END_COUNT,
};

/* Inside the unwinder: a step has found the caller, so the stack has not ended. */
#define UNWIND_GO_ON UNWIND_END_COUNT

/* Innermost first. The unwinder appends to it. */
struct stack {
	struct frame *frames;
	uint32_t depth;
	uint32_t limit;
};

/* The stack pointers of a stack's user frames, by their index, as far as they are known. */
struct stack_pointers {
	uint32_t end;
	uint64_t of[];
};

/* The user part of PERF_SAMPLE_CALLCHAIN, from frame pointers: the PC, then return addresses. */
struct fp_chain {
	const uint64_t *addresses;
	uint32_t count;
	bool cut; /* by the kernel's limit on frames */
	/* With a link register, the chain skips a leaf's caller. NULL if they are unknown. */
	const uint64_t *registers;
};

/* For unwind_fp() the chain is enough. Without a dump, the registers need not be set. */
struct perf_branch_entry;

struct thread_state {
	uint64_t registers[ARCH_REGISTER_COUNT];
	const uint8_t *stack; /* from the stack pointer up */
	uint32_t stack_size;
	bool dump_full; /* a larger dump would have held more */
	bool compat;	/* of a 32-bit task */
	bool probed;	/* at a uprobe */
	bool in_script; /* a walker has seen it */
	struct fp_chain chain;
	/* From /proc: what may be frame records (`from`), and the functions called there (`to`). */
	const struct perf_branch_entry *calls;
	uint32_t call_count;
	struct stack_pointers *pointers; /* for unwind_dwarf() to fill, or NULL */
	struct frame_stepper *stepper;	 /* for unwind_dwarf() to ask first, or NULL */
};

struct unwinder;

struct unwinder *unwinder_new(enum unwinder_choice choice);
void unwinder_free(struct unwinder *unwinder);

struct cfi_entry;

/* Finds the CFI that a JIT has published for an address of the stack that is being unwound. */
typedef bool generated_cfi_finder(void *context, uint64_t address, struct cfi_entry *entry);
void unwinder_set_cfi_finder(struct unwinder *unwinder, generated_cfi_finder *find, void *context);

enum unwind_end unwind_dwarf(struct unwinder *unwinder, const struct address_space *space,
			     const struct thread_state *state, struct stack *stack);

enum unwind_end unwind_fp(const struct address_space *space, const struct thread_state *state,
			  struct stack *stack);

/* `calls` is the CPU's call stack, the newest first. */
enum unwind_end unwind_lbr(const struct address_space *space, uint64_t pc,
			   const struct perf_branch_entry *calls, uint32_t count,
			   struct stack *stack);

/*
 * For code in `mapping` that has no CFI: whether the link register holds a caller that comes before
 * the one `recorded` at the frame pointer.
 */
bool unwind_link_is_caller(const struct address_space *space, const struct mapping *mapping,
			   uint64_t link, uint64_t recorded);

/*
 * Why a stack ends when the dump lacks the address `wanted`. UNWIND_DUMP_FULL makes the dump grow,
 * so it is only for stacks that a larger one can help.
 */
enum unwind_end unwind_out_of_stack(const struct thread_state *state, uint64_t wanted);

/* Marks a stack that may lack a caller. One that is already marked keeps its reason. */
static inline enum unwind_end unwind_end_skipped(enum unwind_end end)
{
	return end == UNWIND_COMPLETE ? UNWIND_CALLER_SKIPPED : end;
}

/* Whether two addresses are known to be in one function. */
bool unwind_same_function(const struct address_space *space, uint64_t address, uint64_t other);

/* Whether unwinding through the module would end in UNWIND_TABLE_PENDING. */
bool unwind_is_pending(const struct module *module);

static inline bool thread_state_read(const struct thread_state *state, uint64_t address,
				     uint64_t *word)
{
	uint64_t at = address - state->registers[ARCH_SP];

	if (at >= state->stack_size || state->stack_size - at < sizeof(*word))
		return false;
	memcpy(word, state->stack + at, sizeof(*word));
	return true;
}
