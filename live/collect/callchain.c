#include "live/collect/callchain.h"

#include <linux/perf_event.h>

#include "mmap_ring/sys/arch.h"
#include "symbols/core/symbolize.h"
#include "symbols/kernel/leaf_caller.h"

#define WAIT_SEARCH_FRAMES 32

struct callchain_builder {
	const struct stack_settings *settings;
	struct unwinder *unwinder;
	struct kernel_tracker *kernel;
	struct module *guest;
	struct module *unknown;
	struct stack stack;
	struct stack_pointers *pointers;
	struct frame_stepper *stepper; /* of the sample at hand, until the unwinder has had it */
};

struct callchain_builder *callchain_new(const struct stack_settings *settings,
					struct kernel_tracker *kernel)
{
	struct callchain_builder *builder = g_new(struct callchain_builder, 1);

	*builder = (struct callchain_builder){
		.settings = settings,
		.unwinder = unwinder_new(settings->unwinder),
		.kernel = kernel,
		.guest = module_new(MODULE_UNKNOWN, "[guest]"),
		.unknown = module_new(MODULE_UNKNOWN, NAME_UNKNOWN),
		.stack = { g_new(struct frame, settings->max_frames), 0, settings->max_frames },
		.pointers = g_malloc0(sizeof(struct stack_pointers) +
				      settings->max_frames * sizeof(uint64_t)),
	};
	builder->unknown->reason = NAME_NO_MAPPING;
	return builder;
}

void callchain_free(struct callchain_builder *builder)
{
	g_free(builder->pointers);
	g_free(builder->stack.frames);
	module_unref(builder->unknown);
	module_unref(builder->guest);
	unwinder_free(builder->unwinder);
	g_free(builder);
}

struct frame callchain_frame(const struct callchain_builder *builder,
			     const struct address_space *space, uint64_t address, bool kernel,
			     uint64_t time)
{
	struct mapping mapping;

	if (kernel)
		return kernel_tracker_frame(builder->kernel, address, time);
	if (address_space_find(space, address, &mapping))
		return mapping_frame(&mapping, address);
	return (struct frame){ builder->unknown, 0 };
}

static struct frame innermost_frame(const struct callchain_builder *builder,
				    const struct record *record, const struct address_space *space)
{
	const struct sample_record *sample = &record->sample;

	if (sample->mode == SAMPLE_GUEST)
		return (struct frame){ builder->guest, 0 };
	return callchain_frame(builder, space, sample->ip, sample->mode == SAMPLE_KERNEL,
			       record->time);
}

/* For a kernel sample without a user callchain, only the target of the last LBR call is known. */
static uint64_t user_pc(const struct sample_record *sample)
{
	if (sample->mode == SAMPLE_USER)
		return sample->ip;
	if (sample->user_chain.count)
		return sample->user_chain.addresses[0];
	return sample->branch_count ? sample->branches[0].to : 0;
}

/*
 * For a recording from arm64, whose chain skips the caller of a function without a frame record.
 * That caller is in the link register. `leaf` is the index of the innermost user frame.
 */
static enum unwind_end add_foreign_leaf_caller(struct stack *stack, uint32_t leaf,
					       const struct sample_record *sample,
					       const struct address_space *space,
					       enum unwind_end end)
{
	const struct address_chain *chain = &sample->user_chain;
	struct mapping mapping;
	struct frame caller;
	enum leaf_link verdict;

	if (end == UNWIND_TABLE_PENDING || stack->depth <= leaf || leaf + 1 == stack->limit ||
	    (chain->count > 1 && sample->link == chain->addresses[1]) ||
	    sample->link % sizeof(uint32_t) ||
	    !address_space_find(space, sample->link - 1, &mapping))
		return end;
	caller = mapping_frame(&mapping, sample->link - 1);
	verdict = caller.module == stack->frames[leaf].module
			  ? leaf_caller_check(stack->frames[leaf], caller)
			  : LEAF_LINK_CALLER;
	if (verdict != LEAF_LINK_CALLER)
		return verdict == LEAF_LINK_OWN ? end : unwind_end_skipped(end);
	if (stack->depth == stack->limit)
		end = UNWIND_FRAME_LIMIT;
	else
		stack->depth++;
	memmove(&stack->frames[leaf + 2], &stack->frames[leaf + 1],
		(stack->depth - leaf - 2) * sizeof(caller));
	stack->frames[leaf + 1] = caller;
	return end;
}

static enum unwind_end add_user_frames(struct callchain_builder *builder,
				       const struct sample_record *sample,
				       const struct address_space *space)
{
	uint32_t leaf = builder->stack.depth;
	struct thread_state state;

	if (builder->settings->method == STACKS_LBR)
		return unwind_lbr(space, user_pc(sample), sample->branches, sample->branch_count,
				  &builder->stack);
	state.chain = (struct fp_chain){ sample->user_chain.addresses, sample->user_chain.count,
					 sample->chain_cut, NULL };
	/* The kernel assumes a frame layout for 32-bit Arm tasks that compilers no longer use. */
	if (ARCH_HAS_LINK_REGISTER && sample->compat)
		state.chain = (struct fp_chain){ state.chain.addresses, !!state.chain.count, false,
						 NULL };
	else if (ARCH_HAS_LINK_REGISTER && sample->registers)
		state.chain.registers = state.registers;
	state.stack = sample->stack;
	state.stack_size = sample->registers ? sample->stack_size : 0;
	state.dump_full = sample->stack_size == sample->stack_room;
	state.pointers = builder->pointers;
	state.stepper = NULL;
	state.calls = sample->branches;
	state.call_count = sample->partial ? sample->branch_count : 0;
	state.in_script = sample->bpf_output;
	state.compat = sample->compat;
	state.probed = sample->raw && sample->mode == SAMPLE_USER;
	if (sample->frame_registers)
		arch_dwarf_frame_registers(sample->registers, state.registers);
	else if (sample->registers)
		arch_dwarf_registers(sample->registers, state.registers);
	if (!ARCH_HAS_LINK_REGISTER && sample->link)
		return add_foreign_leaf_caller(&builder->stack, leaf, sample, space,
					       unwind_fp(space, &state, &builder->stack));
	if (builder->settings->method == STACKS_FP || sample->compat || !sample->registers ||
	    sample->frame_registers)
		return unwind_fp(space, &state, &builder->stack);
	if (!state.registers[ARCH_PC])
		return UNWIND_COMPLETE;
	state.stepper = g_steal_pointer(&builder->stepper);
	return unwind_dwarf(builder->unwinder, space, &state, &builder->stack);
}

/* False if the innermost kernel function may have a caller that stays unknown. */
static bool add_leaf_caller(struct callchain_builder *builder, const struct record *record)
{
	const struct sample_record *sample = &record->sample;
	const struct address_chain *chain = &sample->kernel_chain;
	uint64_t link = leaf_caller_address(sample->link, sample->ip);
	struct stack *stack = &builder->stack;
	struct frame caller;
	enum leaf_link verdict;

	if (!link || (chain->count > 1 && link == chain->addresses[1]))
		return true;
	caller = kernel_tracker_frame(builder->kernel, link - 1, record->time);
	verdict = leaf_caller_check(kernel_tracker_frame(builder->kernel, sample->ip, record->time),
				    caller);
	if (verdict == LEAF_LINK_CALLER && stack->depth < stack->limit)
		stack->frames[stack->depth++] = caller;
	return verdict != LEAF_LINK_UNKNOWN;
}

static enum unwind_end add_kernel_callers(struct callchain_builder *builder,
					  const struct record *record,
					  const struct address_space *space)
{
	const struct sample_record *sample = &record->sample;
	const struct address_chain *user = &sample->user_chain;
	struct stack *stack = &builder->stack;

	for (uint32_t i = 1; i < sample->kernel_chain.count; i++) {
		if (stack->depth == stack->limit)
			return UNWIND_FRAME_LIMIT;
		stack->frames[stack->depth++] = kernel_tracker_frame(
			builder->kernel, sample->kernel_chain.addresses[i] - 1, record->time);
	}
	if (sample->chain_cut && !user->count)
		return UNWIND_FRAME_LIMIT;
	if (space && builder->settings->method == STACKS_LBR && user_pc(sample))
		return add_user_frames(builder, sample, space);
	/* Kernel threads, io_uring's workers and exited threads have no user side. */
	if (!space || (user->count ? !user->addresses[0] : !sample->registers))
		return UNWIND_COMPLETE;
	return add_user_frames(builder, sample, space);
}

/* The callchain is taken at the interrupt, by when the thread may be in another function. */
static bool has_skidded_out(const struct callchain_builder *builder,
			    const struct sample_record *sample, const struct address_space *space)
{
	const struct address_chain *chain = &sample->user_chain;

	return chain->count && chain->addresses[0] != sample->ip &&
	       builder->settings->method != STACKS_LBR &&
	       !unwind_same_function(space, sample->ip, chain->addresses[0]);
}

/* False unless the sample has all registers. */
static bool read_state(const struct sample_record *sample, struct thread_state *state)
{
	const struct address_chain *user = &sample->user_chain;

	if (!sample->registers || sample->compat || sample->frame_registers)
		return false;
	*state = (struct thread_state){
		.stack = sample->stack,
		.stack_size = sample->stack_size,
		.dump_full = sample->stack_size == sample->stack_room,
		.chain = { .addresses = user->addresses, .count = user->count },
		.calls = sample->branches,
		.call_count = sample->partial ? sample->branch_count : 0,
	};
	if (ARCH_HAS_LINK_REGISTER)
		state->chain.registers = sample->registers;
	arch_dwarf_registers(sample->registers, state->registers);
	return true;
}

/* Without stacks, a wait shows under the innermost managed function that its dump reaches. */
static void name_wait(struct callchain_builder *builder, const struct address_space *space,
		      struct thread_state *state)
{
	struct frame frames[WAIT_SEARCH_FRAMES];
	struct stack callers = { frames, 0, G_N_ELEMENTS(frames) };

	state->stepper = builder->stepper;
	unwind_dwarf(builder->unwinder, space, state, &callers);
	for (uint32_t i = callers.depth; i--;)
		if (frames[i].module->kind == MODULE_MANAGED)
			builder->stack.frames[0] = frames[i];
}

/* For a stack that was made without the stepper. */
static void name_runtime_frames(struct callchain_builder *builder,
				const struct sample_record *sample,
				const struct address_space *space, bool flat, enum unwind_end *end)
{
	struct stack *stack = &builder->stack;
	struct thread_state state;
	bool has_state = read_state(sample, &state);

	if (flat && has_state && sample->user_chain.count)
		name_wait(builder, space, &state);
	else
		builder->stepper->rename(builder->stepper, has_state ? &state : NULL, stack, end);
	if (flat) {
		stack->depth = 1;
		*end = UNWIND_COMPLETE;
	}
}

struct stack *callchain_build(struct callchain_builder *builder, const struct record *record,
			      const struct address_space *space, bool flat,
			      struct frame_stepper *stepper, enum unwind_end *end)
{
	const struct sample_record *sample = &record->sample;
	struct frame innermost = innermost_frame(builder, record, space);
	struct stack *stack = &builder->stack;
	bool has_leaf;

	stack->depth = sample->mode == SAMPLE_KERNEL;
	builder->pointers->end = 0;
	builder->stepper = stepper;
	if (flat)
		*end = UNWIND_COMPLETE;
	else if (ARCH_HAS_LINK_REGISTER && sample->mode == SAMPLE_KERNEL &&
		 !add_leaf_caller(builder, record))
		*end = unwind_end_skipped(add_kernel_callers(builder, record, space));
	else if (sample->mode == SAMPLE_KERNEL)
		*end = add_kernel_callers(builder, record, space);
	else if (innermost.module == builder->unknown || innermost.module == builder->guest)
		*end = UNWIND_NO_MAPPING;
	else
		*end = add_user_frames(builder, sample, space);

	/* A precise event's address can differ from the registers, and is the better of the two. */
	has_leaf = stepper && stepper->took_leaf && stack->depth;
	if (!flat && sample->mode == SAMPLE_USER && !has_leaf &&
	    has_skidded_out(builder, sample, space))
		*end = unwind_end_skipped(*end);
	if ((*end != UNWIND_TABLE_PENDING && !has_leaf) || sample->mode == SAMPLE_KERNEL)
		stack->frames[0] = innermost;
	stack->depth = MAX(stack->depth, 1);
	if (builder->stepper && *end != UNWIND_TABLE_PENDING)
		name_runtime_frames(builder, sample, space, flat, end);
	if (stepper && stepper->skipped && !flat)
		*end = unwind_end_skipped(*end);
	return stack;
}

struct unwinder *callchain_unwinder(const struct callchain_builder *builder)
{
	return builder->unwinder;
}

const struct stack_pointers *callchain_pointers(const struct callchain_builder *builder)
{
	return builder->pointers;
}

enum unwind_end callchain_callers(struct callchain_builder *builder,
				  const struct sample_record *sample,
				  const struct address_space *space, struct frame_stepper *stepper,
				  struct stack *callers)
{
	const struct address_chain *user = &sample->user_chain;
	struct thread_state state;

	callers->depth = 0;
	if (!space || !user->count || !user->addresses[0] || !read_state(sample, &state))
		return UNWIND_COMPLETE;
	state.stepper = stepper;
	return unwind_dwarf(builder->unwinder, space, &state, callers);
}
