#include "symbols/runtime/script_merge.h"

#include <string.h>

/* Native frames are given by their index. `depth` stands for none, or for one out of reach. */
struct merge {
	const struct script_stack *script;
	const struct frame *frames;
	const enum native_role *roles;
	const struct stack_pointers *pointers;
	uint32_t depth;
	bool is_whole; /* the native frames reach the thread's start */
	uint32_t loop_count;
	uint32_t first_user;	  /* the innermost frame that is not the kernel's */
	uint32_t first_machinery; /* the innermost that is machinery, or the loop */
	bool guessed;		  /* the calls do not match the native frames of the loop */
	uint32_t *hosts;	  /* for each call, the frame that it goes inside */
};

static bool starts_call(const struct merge *merge, uint32_t i)
{
	return merge->roles[i] == NATIVE_LOOP &&
	       (i + 1 == merge->depth || merge->roles[i + 1] != NATIVE_REENTRY);
}

static void survey_frames(struct merge *merge)
{
	merge->first_machinery = merge->depth;
	for (uint32_t i = merge->depth; i--;) {
		merge->first_user += merge->frames[i].module->kind == MODULE_KERNEL;
		merge->loop_count += starts_call(merge, i);
		if (merge->roles[i] != NATIVE_OWN)
			merge->first_machinery = i;
	}
}

static uint32_t next_loop(const struct merge *merge, uint32_t from)
{
	while (from < merge->depth && !starts_call(merge, from))
		from++;
	return MIN(from, merge->depth);
}

/* A frame reaches from its own stack pointer to its caller's, so the last one has no known end. */
static uint32_t frame_holding(const struct merge *merge, uint32_t from, uint64_t address)
{
	const struct stack_pointers *pointers = merge->pointers;

	for (uint32_t i = MAX(from, merge->first_user); address && i + 1 < pointers->end; i++)
		if (address >= pointers->of[i] && address < pointers->of[i + 1])
			return i;
	return merge->depth;
}

/* Where to look for the loop's frame, given an address that no frame is known to hold. */
static uint32_t lower_bound(const struct merge *merge, uint64_t address)
{
	uint32_t end = merge->pointers->end;

	return !merge->is_whole && end && address >= merge->pointers->of[end - 1] ? end - 1 : 0;
}

/*
 * How many more native frames the loop has than the script has calls, at the inner end. The loop
 * has a frame a moment before it has a script frame, or the other way round. Only a whole stack can
 * be told to be the shorter one.
 */
static int inner_surplus(struct merge *merge)
{
	const struct script_stack *script = merge->script;
	int surplus = (int)merge->loop_count - (int)script->call_count;

	if ((!merge->is_whole && surplus < 0) || script->end != WALKER_COMPLETE ||
	    frame_holding(merge, 0, script->calls[0].native_sp) < merge->depth)
		return 0;
	if (ABS(surplus) <= 1)
		return surplus;
	merge->guessed = true;
	return 0;
}

/* A call is placed by its address if it can be, and otherwise at the loop's next frame. */
static void find_hosts(struct merge *merge)
{
	const struct script_stack *script = merge->script;
	int surplus = inner_surplus(merge);
	uint32_t call = 0, last = 0, next = surplus > 0 ? next_loop(merge, 0) + 1 : 0;

	if (surplus < 0 && merge->first_machinery < merge->depth)
		merge->hosts[call++] = last = merge->first_machinery;
	for (; call < script->call_count; call++) {
		uint64_t address = script->calls[call].native_sp;
		uint32_t host = frame_holding(merge, last, address);

		if (host == merge->depth)
			host = next_loop(merge, MAX(next, lower_bound(merge, address)));
		if (host == merge->depth && merge->is_whole) {
			merge->guessed = true;
			host = call ? last : merge->first_machinery;
		}
		merge->hosts[call] = last = host;
		next = host + 1;
	}
}

/* A guess matters only if a frame that is not machinery could belong elsewhere. */
static bool order_is_doubtful(const struct merge *merge)
{
	bool passed_own = false;

	if (!merge->guessed)
		return false;
	for (uint32_t i = merge->first_machinery; i < merge->depth; i++) {
		if (passed_own && merge->roles[i] == NATIVE_LOOP)
			return true;
		passed_own |= merge->roles[i] == NATIVE_OWN;
	}
	return merge->first_machinery == merge->depth;
}

static bool lacks_calls(const struct merge *merge)
{
	return merge->script->may_lack_calls && merge->loop_count > merge->script->call_count;
}

/* The depth counts frames beyond the limit too. */
static inline void append(struct stack *stack, struct frame frame)
{
	if (stack->depth < stack->limit)
		stack->frames[stack->depth] = frame;
	stack->depth++;
}

static void interleave(const struct merge *merge, bool fold, struct stack *stack)
{
	const struct script_stack *script = merge->script;
	uint32_t native = 0;

	stack->depth = 0;
	for (uint32_t call = 0, next = 0; call < script->call_count && next < script->depth;
	     call++) {
		for (; native < merge->hosts[call]; native++)
			if (!fold || merge->roles[native] == NATIVE_OWN)
				append(stack, merge->frames[native]);
		for (; next < script->calls[call].end; next++)
			append(stack, script->frames[next]);
	}
	/* The native frames further out did not call the last frame of a walk that ended early. */
	if (script->end != WALKER_COMPLETE)
		return;
	if (fold && native < merge->depth && merge->roles[native] != NATIVE_OWN)
		native++;
	for (; native < merge->depth; native++)
		append(stack, merge->frames[native]);
}

/* No flag or package gives such code unwind tables, so it is told from other code without them. */
static bool ends_in_generated_code(const struct merge *merge, enum unwind_end end)
{
	return (end == UNWIND_NO_CFI || end == UNWIND_NO_FRAME_POINTER) && merge->depth &&
	       merge->frames[merge->depth - 1].module->kind == MODULE_ANONYMOUS &&
	       merge->roles[merge->depth - 1] != NATIVE_OWN;
}

static void mark(enum unwind_end *end, enum unwind_end reason)
{
	if (*end == UNWIND_COMPLETE)
		*end = reason;
}

void script_merge(const struct script_stack *script, struct native_frames native, bool fold,
		  struct stack *stack, enum unwind_end *end)
{
	uint32_t hosts[WALKER_MAX_FRAMES];
	struct frame frames[stack->depth];
	struct merge merge = {
		.script = script,
		.frames = memcpy(frames, stack->frames, sizeof(frames)),
		.roles = native.roles,
		.pointers = native.pointers,
		.depth = stack->depth,
		.is_whole = *end == UNWIND_COMPLETE || *end == UNWIND_CALLER_SKIPPED,
		.hosts = hosts,
	};

	survey_frames(&merge);
	if (!script->depth) {
		if ((script->end != WALKER_COMPLETE && merge.loop_count) || lacks_calls(&merge))
			mark(end, UNWIND_SCRIPT_UNREAD);
		return;
	}
	find_hosts(&merge);
	interleave(&merge, fold, stack);
	if (stack->depth + (script->end == WALKER_CUT) > stack->limit)
		*end = UNWIND_FRAME_LIMIT;
	else if (script->end == WALKER_CUT)
		*end = UNWIND_SCRIPT_CUT;
	else if (script->end != WALKER_COMPLETE || lacks_calls(&merge) || order_is_doubtful(&merge))
		mark(end, UNWIND_SCRIPT_UNREAD);
	if (script->end == WALKER_COMPLETE && ends_in_generated_code(&merge, *end))
		*end = UNWIND_SCRIPT_JIT;
	stack->depth = MIN(stack->depth, stack->limit);
}
