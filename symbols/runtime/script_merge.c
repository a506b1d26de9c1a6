#include "symbols/runtime/script_merge.h"

#define NOT_FOUND UINT32_MAX

struct merge {
	const struct script_stack *script;
	const struct stack *native;
	const struct stack_pointers *pointers;
	bool native_is_whole;
	uint32_t loop_count;
	uint32_t first_user;   /* the innermost frame that is not the kernel's */
	uint32_t first_inside; /* the innermost one of the interpreter, or the depth */
	bool guessed;	       /* the calls do not match the native frames of the loop */
	const uint8_t *roles;  /* enum native_role, for each native frame */
	uint32_t hosts[WALKER_MAX_FRAMES]; /* for each call, its native frame, or the depth */
};

enum native_role script_role_of(const struct interpreter_binary *binary, struct frame frame)
{
	const struct image *image = frame.module->image;
	uint64_t address;

	if (image && image->runtime == &binary->base &&
	    image_address(image, frame.offset, &address))
		return NATIVE_MACHINERY;
	if (frame.module->kind == MODULE_ANONYMOUS && binary->ops->owns_generated_code)
		return NATIVE_MACHINERY;
	return NATIVE_OWN;
}

static void find_roles(struct merge *merge, const struct interpreter_binary *binary, uint8_t *roles)
{
	const struct stack *native = merge->native;

	merge->first_inside = native->depth;
	for (uint32_t i = 0; i < native->depth; i++) {
		roles[i] = script_role_of(binary, native->frames[i]);
		merge->first_user += native->frames[i].module->kind == MODULE_KERNEL;
		merge->loop_count += roles[i] == NATIVE_LOOP;
		if (roles[i] != NATIVE_OWN)
			merge->first_inside = MIN(merge->first_inside, i);
	}
	merge->roles = roles;
}

static uint32_t next_loop(const struct merge *merge, uint32_t from)
{
	for (uint32_t i = from; i < merge->native->depth; i++)
		if (merge->roles[i] == NATIVE_LOOP)
			return i;
	return NOT_FOUND;
}

/* A frame reaches from its own stack pointer to its caller's. */
static uint32_t host_by_address(const struct merge *merge, uint32_t from, uint64_t address)
{
	const struct stack *native = merge->native;
	uint32_t i = MAX(from, merge->first_user);

	if (!address || i >= merge->pointers->end || address < merge->pointers->of[i])
		return NOT_FOUND;
	while (i + 1 < merge->pointers->end && address >= merge->pointers->of[i + 1])
		i++;
	if (i + 1 < merge->pointers->end)
		return i;
	/* It is in the last frame that the dump reaches, or further out, or on another stack. */
	return merge->native_is_whole ? NOT_FOUND : MIN(next_loop(merge, i), native->depth);
}

/*
 * How many more native frames the loop has than the script has calls, at the inner end. The loop
 * has a frame a moment before it has a script frame, or the other way round. That can be told only
 * if both stacks are whole.
 */
static int inner_surplus(struct merge *merge)
{
	const struct script_stack *script = merge->script;
	int surplus = (int)merge->loop_count - (int)script->call_count;

	if (!merge->native_is_whole || script->end != WALKER_COMPLETE ||
	    host_by_address(merge, 0, script->calls[0].native_sp) != NOT_FOUND)
		return 0;
	if (ABS(surplus) <= 1)
		return surplus;
	merge->guessed = true;
	return 0;
}

static void find_hosts(struct merge *merge)
{
	const struct script_stack *script = merge->script;
	int surplus = inner_surplus(merge);
	uint32_t from = surplus > 0 ? next_loop(merge, 0) + 1 : 0, call = 0;

	if (surplus < 0 && merge->first_inside < merge->native->depth)
		merge->hosts[call++] = merge->first_inside;
	for (; call < script->call_count; call++) {
		uint32_t last = call ? merge->hosts[call - 1] : 0;
		uint32_t host = host_by_address(merge, last, script->calls[call].native_sp);

		if (host == NOT_FOUND || (host < from && host + 1 == merge->pointers->end))
			host = next_loop(merge, from);
		if (host == NOT_FOUND && merge->native_is_whole) {
			merge->guessed = true;
			host = call ? last : merge->first_inside;
		}
		merge->hosts[call] = MIN(host, merge->native->depth);
		from = MAX(from, merge->hosts[call] + 1);
	}
}

/* A guess matters only if a frame that is shown could belong elsewhere. */
static bool order_is_doubtful(const struct merge *merge)
{
	bool passed_own = false;

	if (!merge->guessed)
		return false;
	for (uint32_t i = merge->first_inside; i < merge->native->depth; i++) {
		if (passed_own && merge->roles[i] == NATIVE_LOOP)
			return true;
		passed_own |= merge->roles[i] == NATIVE_OWN;
	}
	return merge->first_inside == merge->native->depth;
}

/* Returns the depth of the whole result, of which `out` gets as much as it has room for. */
static uint32_t interleave(const struct merge *merge, bool fold, struct stack *out)
{
	const struct script_stack *script = merge->script;
	const struct stack *native = merge->native;
	uint32_t depth = 0, i = 0, next = 0;

#define EMIT(frame) (depth++ < out->limit ? (void)(out->frames[depth - 1] = (frame)) : (void)0)
	for (uint32_t call = 0; next < script->depth; call++) {
		for (; i < merge->hosts[call]; i++)
			if (!fold || merge->roles[i] == NATIVE_OWN)
				EMIT(native->frames[i]);
		for (; next < script->calls[call].end; next++)
			EMIT(script->frames[next]);
	}
	/* Native frames further out are not the callers of a walk that was cut short. */
	if (script->end != WALKER_COMPLETE)
		return depth;
	if (fold && i < native->depth && merge->roles[i] != NATIVE_OWN)
		i++;
	for (; i < native->depth; i++)
		EMIT(native->frames[i]);
#undef EMIT
	return depth;
}

static void mark(enum unwind_end *end, enum unwind_end reason)
{
	if (*end == UNWIND_COMPLETE)
		*end = reason;
}

void script_merge(const struct script_stack *script, const struct interpreter_binary *binary,
		  bool fold, const struct stack_pointers *pointers, struct stack *stack,
		  enum unwind_end *end)
{
	struct frame frames[stack->depth];
	uint8_t roles[stack->depth];
	struct stack native = *stack;
	struct merge merge;
	uint32_t depth;

	native.frames = memcpy(frames, stack->frames, sizeof(frames));
	memset(&merge, 0, offsetof(struct merge, hosts));
	merge.script = script;
	merge.native = &native;
	merge.pointers = pointers;
	merge.native_is_whole = *end == UNWIND_COMPLETE || *end == UNWIND_CALLER_SKIPPED;
	find_roles(&merge, binary, roles);
	if (!script->depth) {
		if (script->end != WALKER_COMPLETE && merge.loop_count)
			mark(end, UNWIND_SCRIPT_UNREAD);
		return;
	}
	find_hosts(&merge);
	depth = interleave(&merge, fold, stack);
	stack->depth = MIN(depth, stack->limit);
	if (depth > stack->limit || (script->end == WALKER_CUT && depth == stack->limit))
		*end = UNWIND_FRAME_LIMIT;
	else if (script->end == WALKER_CUT)
		mark(end, UNWIND_SCRIPT_CUT);
	else if (script->end != WALKER_COMPLETE || order_is_doubtful(&merge))
		mark(end, UNWIND_SCRIPT_UNREAD);
}
