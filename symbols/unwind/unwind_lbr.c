/*
 * Unwinds by the CPU's own call stack (LBR), which has the calls that have not returned yet. It
 * drops the oldest when it is full, lacks those from before the event was opened, and reports
 * neither. So a stack is complete only if it reaches the place where the thread began.
 */
#include <linux/perf_event.h>

#include "symbols/unwind/unwind.h"
#include "symbols/unwind/unwind_table.h"

static enum unwind_end end_at(struct frame frame)
{
	struct image *image = frame.module->image;
	struct unwind_table *table;

	if (unwind_is_pending(frame.module))
		return UNWIND_TABLE_PENDING;
	table = image ? image->unwind_table : NULL;
	if (table && unwind_table_rule(table, image, frame.offset).kind == RULE_OUTERMOST)
		return UNWIND_COMPLETE;
	return UNWIND_CALLS_DROPPED;
}

enum unwind_end unwind_lbr(const struct address_space *space, uint64_t pc,
			   const struct perf_branch_entry *calls, uint32_t count,
			   struct stack *stack)
{
	struct mapping mapping = {};

	for (uint32_t i = 0; i <= count && (!i || calls[i - 1].from); i++) {
		uint64_t address = i ? calls[i - 1].from : pc;

		if (!mapping_holds(&mapping, address) &&
		    !address_space_find(space, address, &mapping))
			return UNWIND_NO_MAPPING;
		if (stack->depth == stack->limit)
			return UNWIND_FRAME_LIMIT;
		stack->frames[stack->depth++] = mapping_frame(&mapping, address);
	}
	return end_at(stack->frames[stack->depth - 1]);
}
