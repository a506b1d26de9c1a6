/*
 * The kernel follows the frame pointer whether or not the code keeps one. Where a module's unwind
 * table is at hand, it tells which links of that chain are calls.
 */
#include "symbols/unwind/unwind.h"
#include "symbols/unwind/unwind_table.h"

enum link {
	LINK_CALL,    /* the next address is this frame's caller */
	LINK_ASSUMED, /* no CFI says otherwise */
	LINK_LEAF,    /* the caller is in the link register, and the next address is that one's */
	LINK_SKIP,    /* the register is still a caller's, so at least one frame is left out */
	LINK_GARBAGE, /* the register holds something else */
	LINK_STALE,   /* the callers are on a stack that the thread has left */
	LINK_NONE,    /* the thread began here */
};

static enum link link_from(struct frame frame, bool is_first, bool is_last)
{
	struct image *image = frame.module->image;
	struct unwind_table *table = image ? image->unwind_table : NULL;
	struct rule rule;
	bool untouched;

	if (!table)
		return LINK_ASSUMED;
	rule = unwind_table_rule(table, image, frame.offset);
	if (rule_keeps_frame_pointer(rule))
		return LINK_CALL;
	if (rule.kind == RULE_NO_CFI)
		return LINK_ASSUMED;
	if (rule.kind == RULE_OUTERMOST)
		return LINK_NONE;
	if (rule.kind == RULE_GO_ADRIFT)
		return LINK_STALE;
	/* arm64's kernel records the interrupted link register, which may hold anything. */
	if (ARCH_HAS_LINK_REGISTER && rule.kind == RULE_SIGNAL)
		return LINK_GARBAGE;
	untouched = rule.kind == RULE_SIGNAL || (rule.kind == RULE_FROM_SP && !rule.fp_offset);
	if (untouched && !is_last)
		return LINK_SKIP;
	/* The C library calls main and each thread's routine from code of this kind. */
	if (!is_first && unwind_table_never_returns(table, image, frame.offset))
		return LINK_NONE;
	return LINK_GARBAGE;
}

/* Once a function has called, the register points into it. So any other address is a caller's. */
bool unwind_link_is_caller(const struct space *space, const struct mapping *mapping, uint64_t link,
			   uint64_t recorded)
{
	struct mapping other;

	link = arch_strip_signature(link);
	return link != arch_strip_signature(recorded) && !(link % sizeof(uint32_t)) &&
	       !mapping_holds(mapping, link - 1) && space_find(space, link - 1, &other);
}

/* The registers tell more of the innermost frame than `link`, which goes by its rule alone. */
static enum link link_from_registers(const struct space *space, const struct mapping *mapping,
				     const struct fp_chain *chain, enum link link)
{
	uint64_t caller = arch_strip_signature(chain->registers[ARCH_RETURN]);
	uint64_t recorded = chain->count > 1 ? arch_strip_signature(chain->addresses[1]) : 0;
	uint64_t offset = mapping_frame(mapping, chain->addresses[0]).offset;
	struct image *image = mapping->module->image;
	struct rule rule;

	if (link == LINK_ASSUMED)
		return unwind_link_is_caller(space, mapping, caller, recorded) ? LINK_LEAF : link;
	rule = unwind_table_rule(image->unwind_table, image, offset);
	/* perf records only the link register. */
	if (link == LINK_CALL && chain->registers[ARCH_SP] &&
	    !rule_fits_frame_pointer(rule, chain->registers))
		return LINK_GARBAGE;
	if (!rule_returns_by_link(rule) || rule.fp_offset || rule.kind == RULE_GO_PREEMPT ||
	    !caller)
		return link;
	/* Unless it is recursion, the record is built and the CFI is late, as clang 14's is. */
	if (caller == recorded &&
	    !unwind_table_same_function(image->unwind_table, image, offset,
					offset + (caller - 1 - chain->addresses[0])))
		return link;
	return LINK_LEAF;
}

/* Takes frames for as long as each may be a caller. `*sure` is the depth at the first skip. */
static enum unwind_end follow(const struct space *space, const struct fp_chain *chain,
			      struct stack *stack, uint32_t *sure)
{
	enum link link = LINK_GARBAGE;
	struct mapping mapping = {};
	uint32_t i = 0, start = stack->depth;

	while ((ARCH_HAS_LINK_REGISTER && link == LINK_LEAF) ||
	       (i < chain->count && (!i || chain->addresses[i]))) {
		bool leaf = ARCH_HAS_LINK_REGISTER && link == LINK_LEAF, first = !i;
		uint64_t address = leaf ? chain->registers[ARCH_RETURN] : chain->addresses[i++];
		struct frame frame;

		address = arch_strip_signature(address) - !first;
		if (!mapping_holds(&mapping, address) && !space_find(space, address, &mapping))
			return !first ? UNWIND_NO_FRAME_POINTER : UNWIND_NO_MAPPING;
		if (stack->depth == stack->limit)
			return UNWIND_FRAME_LIMIT;
		frame = stack->frames[stack->depth++] = mapping_frame(&mapping, address);
		if (unwind_is_pending(frame.module))
			return UNWIND_TABLE_PENDING;
		link = link_from(frame, first, i == chain->count && !chain->cut);
		if (ARCH_HAS_LINK_REGISTER && first && chain->registers)
			link = link_from_registers(space, &mapping, chain, link);
		if (link == LINK_NONE)
			return UNWIND_COMPLETE;
		if (link == LINK_STALE)
			return UNWIND_STACK_UNREAD;
		if (link == LINK_GARBAGE)
			return UNWIND_NO_FRAME_POINTER;
		if (link == LINK_SKIP && !*sure)
			*sure = stack->depth;
	}
	if (i == chain->count && chain->cut)
		return UNWIND_FRAME_LIMIT;
	/* This frame has a caller, on a page that the kernel could not read. */
	if (i == chain->count && link == LINK_CALL)
		return UNWIND_STACK_UNREAD;
	/* Only a thread's entry point has no caller, and it is never where the time goes. */
	return stack->depth > start + 1 && !*sure ? UNWIND_COMPLETE : UNWIND_NO_FRAME_POINTER;
}

enum unwind_end unwind_fp(const struct space *space, const struct fp_chain *chain,
			  struct stack *stack)
{
	uint32_t sure = 0;
	enum unwind_end end = follow(space, chain, stack, &sure);

	if (!sure || end == UNWIND_TABLE_PENDING || end == UNWIND_FRAME_LIMIT)
		return end;
	/* A skipped frame may have put anything in the register. True callers lead to the start. */
	if (end != UNWIND_COMPLETE)
		stack->depth = sure;
	return UNWIND_NO_FRAME_POINTER;
}
