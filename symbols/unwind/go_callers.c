/* Puts the caller of each frameless Go stack switch into a stack that was walked without it. */
#include "symbols/unwind/walk.h"

/* 0 if there is no such frame in the module. */
static uint64_t address_in(const struct stack *stack, uint32_t index, const struct module *module)
{
	uint64_t address = 0;

	if (index < stack->depth && stack->frames[index].module == module)
		image_address(module->image, stack->frames[index].offset, &address);
	return address;
}

static bool find_caller(const struct stack *stack, uint32_t index, struct frame *caller)
{
	struct module *module = stack->frames[index].module;
	struct image *image = module->image;
	uint64_t call = go_switches_call(
		&image->unwind_table->go.switches, address_in(stack, index, module),
		address_in(stack, index - 1, module), address_in(stack, index + 1, module));

	caller->module = module;
	return call && image_offset(image, call, &caller->offset);
}

static bool is_frameless_switch(struct frame frame)
{
	struct image *image = frame.module->image;

	return image && image->unwind_table &&
	       rule_is_frameless_switch(
		       unwind_table_rule(image->unwind_table, image, frame.offset));
}

enum unwind_end walk_add_go_callers(struct stack *stack, uint32_t first, enum unwind_end end)
{
	if (end == UNWIND_TABLE_PENDING)
		return end;
	for (uint32_t i = first; i + 1 < stack->depth; i++) {
		struct frame caller, *next = &stack->frames[i + 1];

		if (!is_frameless_switch(stack->frames[i]))
			continue;
		if (!find_caller(stack, i, &caller)) {
			end = unwind_end_skipped(end);
			continue;
		}
		if (stack->depth < stack->limit)
			stack->depth++;
		else if (end == UNWIND_COMPLETE)
			end = UNWIND_FRAME_LIMIT;
		memmove(next + 1, next, (stack->depth - i - 2) * sizeof(*next));
		*next = caller;
	}
	return end;
}
