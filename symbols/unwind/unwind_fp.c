#include "symbols/unwind/unwind.h"

enum unwind_end unwind_fp(const struct space *space, const struct fp_chain *chain,
			  struct stack *stack)
{
	struct mapping mapping = {};

	for (uint32_t i = 0; i < chain->count; i++) {
		uint64_t address = chain->addresses[i] - (i > 0);

		if (i > 1 && !chain->addresses[i])
			return UNWIND_COMPLETE;
		if (!mapping_holds(&mapping, address) && !space_find(space, address, &mapping))
			return i ? UNWIND_NO_FRAME_POINTER : UNWIND_NO_MAPPING;
		if (stack->depth == stack->limit)
			return UNWIND_FRAME_LIMIT;
		stack->frames[stack->depth++] = mapping_frame(&mapping, address);
	}
	if (chain->cut)
		return UNWIND_FRAME_LIMIT;
	/* Only a thread's entry point has no caller, and it is never where the time goes. */
	return chain->count > 1 ? UNWIND_COMPLETE : UNWIND_NO_FRAME_POINTER;
}
