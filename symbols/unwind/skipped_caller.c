#include "symbols/unwind/skipped_caller.h"

#include "symbols/unwind/unwind_table.h"

/* The ABI aligns the stack to this at a call. */
#define CALL_ALIGNMENT 16

/* How far up a frame is searched. Stubs that a JIT makes for C to call have small frames. */
#define FRAME_SEARCHED 512
#define STUB_FRAME_SEARCHED 64

/* The functions that start a thread or a fiber have frames no larger than this. */
#define LAST_FRAME_SEARCHED 128

/* Below the frame record of HotSpot's smallest frames. */
#define LEAF_FRAME 16

/* A link register that points further than this is taken to point into another function. */
#define JIT_FUNCTION_SIZE (32 << 10)

enum origin {
	NOT_A_CALL,
	CALL_WITHOUT_CFI, /* or in code that is not at hand */
	CALL_WITH_CFI,
};

/* What kind of call a word would be the return address of. Stacks hold function pointers too. */
static enum origin origin_of(const struct address_space *space, uint64_t word)
{
	uint64_t call = arch_strip_signature(word) - 1, offset, address;
	struct unwind_table *table;
	struct mapping mapping;
	struct image *image;
	struct rule rule;

	if (!address_space_find(space, call, &mapping))
		return NOT_A_CALL;
	image = mapping.module->image;
	table = image ? image->unwind_table : NULL;
	offset = mapping_frame(&mapping, call).offset;
	if (!table || !image_address(image, offset, &address))
		return CALL_WITHOUT_CFI;
	rule = unwind_table_rule(table, image, offset);
	if (rule.kind != RULE_NO_CFI)
		return rule.kind == RULE_FROM_SP && rule.cfa_offset <= WORD ? NOT_A_CALL
									    : CALL_WITH_CFI;
	return table->code_without_cfi.incomplete ||
			       code_without_cfi_follows_call(&table->code_without_cfi, address + 1)
		       ? CALL_WITHOUT_CFI
		       : NOT_A_CALL;
}

/* 0 if it is not in the dump. */
static uint64_t word_at(const struct thread_state *state, uint64_t address)
{
	uint64_t word = 0;

	thread_state_read(state, address, &word);
	return word;
}

static uint64_t recorded_caller(const struct thread_state *state, uint64_t fp)
{
	if (fp == state->registers[ARCH_FP] && state->chain.count > 1)
		return arch_strip_signature(state->chain.addresses[1]);
	return arch_strip_signature(word_at(state, fp + WORD));
}

/* At a function's first and last instruction, in a leaf, or after the push of a prologue. */
static bool top_is_return_address(const struct address_space *space,
				  const struct thread_state *state, uint64_t sp, uint64_t fp)
{
	uint64_t top = word_at(state, sp), next = word_at(state, sp + WORD);
	enum origin origin;

	if (state->compat) {
		next = top >> 32;
		top = (uint32_t)top;
	}
	if (sp == fp)
		return false;
	origin = origin_of(space, top == fp ? next : top);
	/* Compiled code calls with an aligned stack. */
	return origin == CALL_WITH_CFI ? (sp % CALL_ALIGNMENT == 0) == (top == fp) : origin;
}

/* HotSpot gives a small leaf its 16 bytes first, and points the frame pointer there last. */
static bool record_is_unlinked(const struct address_space *space, const struct thread_state *state,
			       uint64_t sp, uint64_t fp)
{
	uint64_t record = sp + LEAF_FRAME;

	return !(sp % CALL_ALIGNMENT) && record < fp && word_at(state, record) == fp &&
	       origin_of(space, word_at(state, record + WORD));
}

static bool frame_holds(const struct address_space *space, const struct thread_state *state,
			uint64_t sp, uint64_t end, enum origin least)
{
	for (uint64_t slot = sp | (CALL_ALIGNMENT - WORD); slot < end; slot += CALL_ALIGNMENT)
		if (origin_of(space, word_at(state, slot)) >= least)
			return true;
	return false;
}

/* Once a function has called, the link register points into it. */
static bool link_may_be_caller(const struct address_space *space, const struct thread_state *state,
			       const struct frame_without_rule *frame)
{
	const uint64_t *registers = frame->registers;
	uint64_t link = arch_strip_signature(registers[ARCH_RETURN]);
	uint64_t distance = MAX(link, registers[ARCH_PC]) - MIN(link, registers[ARCH_PC]);

	return !frame->after_call && link != recorded_caller(state, registers[ARCH_FP]) &&
	       (frame->kind == RULE_FP_UNUSED || distance > JIT_FUNCTION_SIZE) &&
	       origin_of(space, link);
}

bool skipped_caller_is_possible(const struct address_space *space, const struct thread_state *state,
				const struct frame_without_rule *frame)
{
	uint64_t sp = frame->registers[ARCH_SP], fp = frame->registers[ARCH_FP];

	if (ARCH_HAS_LINK_REGISTER)
		return link_may_be_caller(space, state, frame);
	if ((!frame->after_call || frame->kind == RULE_FP_UNUSED) &&
	    top_is_return_address(space, state, sp, fp))
		return true;
	if (frame->kind == RULE_FP_UNUSED)
		return fp - sp > FRAME_SEARCHED ||
		       frame_holds(space, state, sp, fp, CALL_WITHOUT_CFI);
	if (frame->mapping->module->kind != MODULE_ANONYMOUS)
		return false;
	if (!frame->after_call && record_is_unlinked(space, state, sp, fp))
		return true;
	/* A lone generated frame among compiled ones, such as Python's trampoline. */
	return (!frame->after_call || frame->callee_has_cfi) &&
	       origin_of(space, recorded_caller(state, fp)) == CALL_WITH_CFI &&
	       frame_holds(space, state, sp, MIN(fp, sp + STUB_FRAME_SEARCHED), CALL_WITH_CFI);
}

static bool returns_to_outermost(const struct address_space *space, uint64_t word)
{
	struct mapping mapping;
	struct image *image;
	uint64_t offset;
	struct rule rule;

	if (!address_space_find(space, word - 1, &mapping) || !(image = mapping.module->image) ||
	    !image->unwind_table)
		return false;
	offset = mapping_frame(&mapping, word - 1).offset;
	rule = unwind_table_rule(image->unwind_table, image, offset);
	if (rule.kind == RULE_NO_CFI)
		rule = unwind_table_scan(image->unwind_table, image, offset, true);
	return rule.kind == RULE_OUTERMOST;
}

bool skipped_caller_find_last(const struct address_space *space, const struct thread_state *state,
			      struct frame frame, uint64_t sp, struct rule *rule)
{
	const struct image *image = frame.module->image;
	uint64_t word, address;

	if (ARCH_HAS_LINK_REGISTER)
		return false;
	for (int at = WORD; at < LAST_FRAME_SEARCHED; at += CALL_ALIGNMENT) {
		if (!thread_state_read(state, (sp & -CALL_ALIGNMENT) + at, &word)) {
			if (state->dump_full)
				return false;
			break;
		}
		if (!origin_of(space, word))
			continue;
		if (sp % CALL_ALIGNMENT || !returns_to_outermost(space, word))
			return false;
		*rule = (struct rule){ at + WORD, 0, -WORD, RULE_FROM_SP };
		return true;
	}
	/* A stub that calls a fiber's function traps if that returns. */
	if (!image_address(image, frame.offset, &address) ||
	    !code_without_cfi_traps_in_stub(&image->unwind_table->code_without_cfi, address + 1))
		return false;
	*rule = (struct rule){ .kind = RULE_OUTERMOST };
	return true;
}

struct rule skipped_caller_check_rule(const struct address_space *space,
				      const struct thread_state *state, const uint64_t *registers,
				      bool after_call, struct rule rule)
{
	uint64_t cfa = registers[ARCH_SP] + rule.cfa_offset, record = cfa - 2 * WORD;
	uint64_t fp = registers[ARCH_FP];

	if (rule.kind == RULE_UNCONFIRMED) {
		if (!origin_of(space, word_at(state, cfa + rule.return_offset)))
			return (struct rule){ .kind = RULE_NO_CFI };
		rule.kind = RULE_FROM_SP;
	}
	if (!rule_saves_record(rule) || fp < record)
		return rule;
	if (fp == record)
		return RULE_FRAME_RECORD;
	if (!after_call || !origin_of(space, word_at(state, fp + WORD)))
		return rule;
	/*
	 * The stack pointer is too low if the callee realigned it, or pops its arguments. Or else
	 * this function has saved its caller's frame pointer and left it alone.
	 */
	return word_at(state, record) == fp ? (struct rule){ .kind = RULE_FP_UNUSED }
					    : RULE_FRAME_RECORD;
}
