/*
 * Unwinds by the kernel's callchain. The kernel follows the frame pointer whether or not the code
 * keeps one, so a module's unwind table is used to check which links of the chain are calls. The
 * innermost frames often have no frame record, and a small stack dump gives their callers.
 */
#include "symbols/unwind/skipped_caller.h"
#include "symbols/unwind/unwind_table.h"

/* The most frames without a record that are recovered from the dump. */
#define FRAMELESS_MAX 8

#define TRAMPOLINE_SIZE_MAX 12

enum link {
	LINK_CALL,    /* the next address is this frame's caller */
	LINK_ASSUMED, /* no CFI says otherwise */
	LINK_LEAF,    /* the caller is in the link register, and the next address is that one's */
	LINK_SKIP,    /* the register is still a caller's, so at least one frame is left out */
	LINK_GARBAGE, /* the register holds something else */
	LINK_STALE,   /* the callers are on a stack that the thread has left */
	LINK_NONE,    /* the thread began here */
};

struct chain_walk {
	const struct address_space *space;
	const struct thread_state *state;
	struct stack *stack;
	struct mapping mapping;
	uint32_t next; /* in the chain */
	uint32_t sure; /* the depth at the first skip, or 0 */
	bool skipped;  /* a caller may be missing, though the chain is sound */
};

/* With `registers`, which are the frame's own, it is exact where the code leaves a choice. */
static inline struct rule rule_of(const struct chain_walk *walk, struct frame frame,
				  bool after_call, const uint64_t *registers)
{
	struct image *image = frame.module->image;
	struct unwind_table *table = image ? image->unwind_table : NULL;
	struct rule rule = { .kind = RULE_NO_CFI }, scanned;

	if (table)
		rule = unwind_table_rule(table, image, frame.offset);
	if (!unwind_table_should_scan(rule, after_call) || !table)
		return rule;
	scanned = unwind_table_scan(table, image, frame.offset, after_call);
	if (registers)
		scanned = skipped_caller_check_rule(walk->space, walk->state, registers, after_call,
						    scanned);
	else if (rule_saves_record(scanned) || (scanned.kind == RULE_UNCONFIRMED && after_call))
		return rule;
	else if (scanned.kind == RULE_UNCONFIRMED)
		scanned.kind = RULE_FROM_SP;
	return scanned.kind == RULE_NO_CFI ? rule : scanned;
}

/* The C library calls main and each thread's routine from code that never returns. */
static bool starts_threads(struct frame frame)
{
	struct image *image = frame.module->image;
	const char *name = frame.module->name;

	return (g_str_has_prefix(name, "libc.") || g_str_has_prefix(name, "libc-") ||
		g_str_has_prefix(name, "libpthread") || image->unwind_table->is_static) &&
	       unwind_table_never_returns(image->unwind_table, image, frame.offset);
}

static enum link link_from(struct frame frame, struct rule rule, bool is_first, bool is_last)
{
	bool untouched;

	if (rule_keeps_frame_pointer(rule))
		return LINK_CALL;
	if (rule_is_absent(rule))
		return LINK_ASSUMED;
	if (rule.kind == RULE_OUTERMOST)
		return LINK_NONE;
	if (rule.kind == RULE_GO_OTHER_STACK)
		return LINK_STALE;
	/* arm64's kernel records the interrupted link register, which may hold anything. */
	if (rule_is_trampoline(rule))
		return ARCH_HAS_LINK_REGISTER || is_last ? LINK_GARBAGE : LINK_SKIP;
	untouched = rule.kind == RULE_NO_RECORD || (rule.kind == RULE_FROM_SP && !rule.fp_offset);
	if (untouched && !is_last)
		return LINK_SKIP;
	return !is_first && starts_threads(frame) ? LINK_NONE : LINK_GARBAGE;
}

/* Once a function has called, the register points into it. So any other address is a caller's. */
bool unwind_link_is_caller(const struct address_space *space, const struct mapping *mapping,
			   uint64_t link, uint64_t recorded)
{
	struct mapping other;

	link = arch_strip_signature(link);
	return link != arch_strip_signature(recorded) && !(link % sizeof(uint32_t)) &&
	       !mapping_holds(mapping, link - 1) && address_space_find(space, link - 1, &other);
}

/* The registers tell more of the innermost frame than `link`, which goes by its rule alone. */
static enum link link_from_registers(const struct address_space *space,
				     const struct mapping *mapping, const struct fp_chain *chain,
				     struct rule rule, enum link link)
{
	uint64_t caller = arch_strip_signature(chain->registers[ARCH_RETURN]);
	uint64_t recorded = chain->count > 1 ? arch_strip_signature(chain->addresses[1]) : 0;

	if (link == LINK_ASSUMED)
		return unwind_link_is_caller(space, mapping, caller, recorded) ? LINK_LEAF : link;
	/* perf records only the link register. */
	if (link == LINK_CALL && chain->registers[ARCH_SP] &&
	    !rule_fits_frame_pointer(rule, chain->registers))
		return LINK_GARBAGE;
	if (!rule_returns_by_link(rule) || rule.fp_offset || rule.kind == RULE_GO_PREEMPT ||
	    !caller)
		return link;
	/* Unless it is recursion, the record is built and the CFI is late, as clang 14's is. */
	if (caller == recorded && !unwind_same_function(space, chain->addresses[0], caller - 1))
		return link;
	return LINK_LEAF;
}

static inline enum unwind_end add_frame(struct chain_walk *walk, uint64_t address, bool is_first)
{
	struct stack *stack = walk->stack;

	if (!mapping_holds(&walk->mapping, address) &&
	    !address_space_find(walk->space, address, &walk->mapping))
		return is_first ? UNWIND_NO_MAPPING : UNWIND_NO_FRAME_POINTER;
	if (stack->depth == stack->limit)
		return UNWIND_FRAME_LIMIT;
	stack->frames[stack->depth++] = mapping_frame(&walk->mapping, address);
	return unwind_is_pending(walk->mapping.module) ? UNWIND_TABLE_PENDING : UNWIND_GO_ON;
}

/* False unless the frame has left the frame pointer as it was, and its caller is in the dump. */
static bool step_frameless(const struct thread_state *state, struct rule rule, uint64_t *registers,
			   bool after_call)
{
	uint64_t cfa = registers[ARCH_SP] + rule.cfa_offset, fp = registers[ARCH_FP];

	if (rule.kind != RULE_FROM_SP && rule.kind != RULE_NO_RECORD && rule.kind != RULE_GO_FRAME)
		return false;
	if (rule_returns_by_link(rule))
		registers[ARCH_PC] = after_call ? 0 : registers[ARCH_RETURN];
	else if (!thread_state_read(state, cfa + rule.return_offset, &registers[ARCH_PC]))
		return false;
	/* Late in an epilogue the slot is below the stack pointer, and the register restored. */
	if (rule.fp_offset)
		thread_state_read(state, cfa + rule.fp_offset, &fp);
	registers[ARCH_PC] = arch_strip_signature(registers[ARCH_PC]);
	registers[ARCH_SP] = cfa;
	return fp == registers[ARCH_FP];
}

/*
 * From Linux 6.12 on, the chain of a uprobe at a function's entry may have the caller already. In a
 * recursion the records have that address too, and then the chain has it once more than they do.
 */
static bool chain_has_caller(struct chain_walk *walk, uint64_t caller)
{
	const struct thread_state *state = walk->state;
	const struct fp_chain *chain = &state->chain;
	uint64_t fp = state->registers[ARCH_FP], recorded;

	if (ARCH_HAS_LINK_REGISTER || !state->probed)
		return false;
	for (uint32_t i = 1; i < chain->count && chain->addresses[i] == caller; i++) {
		if (!thread_state_read(state, fp + WORD, &recorded) ||
		    !thread_state_read(state, fp, &fp)) {
			walk->skipped |=
				i > 1 ||
				unwind_same_function(walk->space, chain->addresses[0], caller - 1);
			return true;
		}
		if (recorded != caller)
			return true;
	}
	return false;
}

/*
 * Adds frames from the dump, up to the one whose record the kernel began with, and gives that one's
 * rule. UNWIND_NO_FRAME_POINTER if there is none.
 */
static enum unwind_end reach_record(struct chain_walk *walk, struct rule *rule)
{
	const struct thread_state *state = walk->state;
	struct frame_without_rule no_rule = { .mapping = &walk->mapping };
	uint64_t registers[ARCH_REGISTER_COUNT];

	memcpy(registers, state->registers, sizeof(registers));
	for (unsigned int count = 0; count <= FRAMELESS_MAX; count++) {
		enum unwind_end end = add_frame(walk, registers[ARCH_PC] - !!count, !count);

		if (end != UNWIND_GO_ON)
			return end;
		*rule = rule_of(walk, walk->stack->frames[walk->stack->depth - 1], count,
				registers);
		if (rule_keeps_frame_pointer(*rule) && rule_fits_frame_pointer(*rule, registers))
			return UNWIND_GO_ON;
		if (rule_is_absent(*rule)) {
			/* follow() knows what to make of the link register. */
			if (ARCH_HAS_LINK_REGISTER && !count)
				break;
			no_rule.registers = registers;
			no_rule.kind = rule->kind;
			no_rule.after_call = no_rule.callee_has_cfi = count;
			walk->skipped |= skipped_caller_is_possible(walk->space, state, &no_rule);
			return UNWIND_GO_ON;
		}
		if (!step_frameless(state, *rule, registers, count))
			break;
		if (!count && chain_has_caller(walk, registers[ARCH_PC]))
			walk->next++;
	}
	return UNWIND_NO_FRAME_POINTER;
}

/* Takes the innermost frame by the chain alone. */
static enum unwind_end take_first(struct chain_walk *walk, struct rule *rule, enum link *link)
{
	const struct thread_state *state = walk->state;
	const struct fp_chain *chain = &state->chain;
	enum unwind_end end = add_frame(walk, chain->addresses[0], true);
	struct frame frame;

	if (end != UNWIND_GO_ON)
		return end;
	frame = walk->stack->frames[walk->stack->depth - 1];
	*rule = rule_of(walk, frame, false, state->stack_size ? state->registers : NULL);
	*link = link_from(frame, *rule, true, chain->count == 1 && !chain->cut);
	/* Without a dump, nothing can show that such code has a frame. */
	walk->skipped = rule->kind == RULE_FP_UNUSED;
	if (ARCH_HAS_LINK_REGISTER && chain->registers) {
		struct frame_without_rule no_rule = { &walk->mapping, state->registers, rule->kind,
						      false, false };

		*link = link_from_registers(walk->space, &walk->mapping, chain, *rule, *link);
		walk->skipped = *link == LINK_ASSUMED &&
				skipped_caller_is_possible(walk->space, state, &no_rule);
	}
	return UNWIND_GO_ON;
}

static enum unwind_end begin(struct chain_walk *walk, struct rule *rule, enum link *link)
{
	const struct thread_state *state = walk->state;
	uint32_t start = walk->stack->depth;

	/* A precise event's registers can be older than its chain. */
	if (state->stack_size && state->registers[ARCH_PC] == state->chain.addresses[0]) {
		enum unwind_end end = reach_record(walk, rule);

		*link = rule_is_absent(*rule) ? LINK_ASSUMED : LINK_CALL;
		if (end != UNWIND_NO_FRAME_POINTER)
			return end;
		walk->stack->depth = start;
		walk->next = 1;
	}
	return take_first(walk, rule, link);
}

static bool follows_no_call(struct frame frame)
{
	struct image *image = frame.module->image;
	struct unwind_table *table = image ? image->unwind_table : NULL;

	return table && unwind_table_doubts_call(unwind_table_rule(table, image, frame.offset)) &&
	       unwind_table_follows_no_call(table, image, frame.offset);
}

/* musl's debug information describes its signal trampoline as any short function. */
static bool may_be_trampoline(struct frame frame)
{
	const struct image *image = frame.module->image;
	uint64_t start = frame.offset + 1;

	return unwind_table_same_function(image->unwind_table, image, start, start) &&
	       !unwind_table_same_function(image->unwind_table, image, start,
					   start + TRAMPOLINE_SIZE_MAX);
}

/* Takes frames for as long as each may be a caller. */
static enum unwind_end follow(struct chain_walk *walk)
{
	const struct fp_chain *chain = &walk->state->chain;
	struct stack *stack = walk->stack;
	struct rule rule = { .kind = RULE_NO_CFI };
	enum link link = LINK_GARBAGE;
	enum unwind_end end = chain->count ? begin(walk, &rule, &link) : UNWIND_NO_FRAME_POINTER;

	while (end == UNWIND_GO_ON) {
		bool after_call = rule.kind != RULE_GO_PREEMPT;
		struct frame frame;
		uint64_t address;

		if (link == LINK_NONE)
			return UNWIND_COMPLETE;
		if (link == LINK_STALE)
			return UNWIND_STACK_UNREAD;
		if (link == LINK_GARBAGE)
			return UNWIND_NO_FRAME_POINTER;
		if (link == LINK_SKIP && !walk->sure)
			walk->sure = stack->depth;
		if (ARCH_HAS_LINK_REGISTER && link == LINK_LEAF)
			address = chain->registers[ARCH_RETURN];
		else if (walk->next < chain->count && chain->addresses[walk->next])
			address = chain->addresses[walk->next++];
		else
			break;
		end = add_frame(walk, arch_strip_signature(address) - after_call, false);
		if (end != UNWIND_GO_ON)
			break;
		frame = stack->frames[stack->depth - 1];
		rule = rule_of(walk, frame, after_call, NULL);
		if (after_call && rule_is_trampoline(rule)) {
			stack->frames[stack->depth - 1].offset++;
		} else if (after_call && link == LINK_CALL && follows_no_call(frame)) {
			/* The code that a fiber returns to is not its caller. */
			stack->depth--;
			return may_be_trampoline(frame) ? UNWIND_NO_FRAME_POINTER : UNWIND_COMPLETE;
		}
		link = link_from(frame, rule, false, walk->next == chain->count && !chain->cut);
	}
	if (end != UNWIND_GO_ON)
		return end;
	if (walk->next == chain->count && chain->cut)
		return UNWIND_FRAME_LIMIT;
	/* This frame has a caller, on a page that the kernel could not read. */
	if (walk->next == chain->count && link == LINK_CALL)
		return UNWIND_STACK_UNREAD;
	/* Only a thread's entry point has no caller. It takes no time, and is not generated. */
	return walk->next > 1 && !walk->sure && walk->mapping.module->kind != MODULE_ANONYMOUS
		       ? UNWIND_COMPLETE
		       : UNWIND_NO_FRAME_POINTER;
}

enum unwind_end unwind_fp(const struct address_space *space, const struct thread_state *state,
			  struct stack *stack)
{
	struct chain_walk walk = { .space = space, .state = state, .stack = stack, .next = 1 };
	enum unwind_end end = follow(&walk);

	/* A skipped frame may have put anything in the register. True callers lead to the start. */
	if (walk.sure && end != UNWIND_TABLE_PENDING && end != UNWIND_FRAME_LIMIT) {
		if (end != UNWIND_COMPLETE)
			stack->depth = walk.sure;
		end = UNWIND_NO_FRAME_POINTER;
	}
	return walk.skipped ? unwind_end_skipped(end) : end;
}
