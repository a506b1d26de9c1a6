#include "live/collect/stacker.h"

#include <linux/perf_event.h>

#include "live/wait/wait_detail.h"
#include "mmap_ring/arch.h"
#include "symbols/core/symbolize.h"
#include "symbols/kernel/leaf_caller.h"

struct stacker {
	const struct stack_settings *settings;
	struct unwinder *unwinder;
	struct kernel_watch *kernel;
	struct module *guest;
	struct module *unknown;
	struct stack stack;
	struct stack callers;
	struct frame caller_frames[WAIT_CALLERS_MAX];
};

struct stacker *stacker_new(const struct stack_settings *settings, struct kernel_watch *kernel)
{
	struct stacker *stacker = g_new(struct stacker, 1);

	*stacker = (struct stacker){
		.settings = settings,
		.unwinder = unwinder_new(settings->unwinder),
		.kernel = kernel,
		.guest = module_new(MODULE_UNKNOWN, "[guest]"),
		.unknown = module_new(MODULE_UNKNOWN, NAME_UNKNOWN),
		.stack = { g_new(struct frame, settings->max_frames), 0, settings->max_frames },
	};
	stacker->unknown->gap = NAME_NO_MAPPING;
	return stacker;
}

void stacker_free(struct stacker *stacker)
{
	g_free(stacker->stack.frames);
	module_unref(stacker->unknown);
	module_unref(stacker->guest);
	unwinder_free(stacker->unwinder);
	g_free(stacker);
}

struct frame stacker_frame(const struct stacker *stacker, const struct address_space *space,
			   uint64_t address, bool kernel, uint64_t time)
{
	struct mapping mapping;

	if (kernel)
		return kernel_watch_frame(stacker->kernel, address, time);
	if (address_space_find(space, address, &mapping))
		return mapping_frame(&mapping, address);
	return (struct frame){ stacker->unknown, 0 };
}

static struct frame innermost_frame(const struct stacker *stacker, const struct record *record,
				    const struct address_space *space)
{
	const struct sample_record *sample = &record->sample;

	if (sample->mode == SAMPLE_GUEST)
		return (struct frame){ stacker->guest, 0 };
	return stacker_frame(stacker, space, sample->ip, sample->mode == SAMPLE_KERNEL,
			     record->time);
}

/* From the kernel, and without a user chain, the last call's target is all that is known. */
static uint64_t user_pc(const struct sample_record *sample)
{
	if (sample->mode == SAMPLE_USER)
		return sample->ip;
	if (sample->user_chain.count)
		return sample->user_chain.addresses[0];
	return sample->branch_count ? sample->branches[0].to : 0;
}

static enum unwind_end add_user_frames(struct stacker *stacker, const struct sample_record *sample,
				       const struct address_space *space)
{
	struct thread_state state;

	if (stacker->settings->method == STACKS_LBR)
		return unwind_lbr(space, user_pc(sample), sample->branches, sample->branch_count,
				  &stacker->stack);
	state.chain = (struct fp_chain){ sample->user_chain.addresses, sample->user_chain.count,
					 sample->chain_cut, NULL };
	/* The kernel takes a 32-bit Arm task's frames to have a layout that compilers have left. */
	if (ARCH_HAS_LINK_REGISTER && sample->compat)
		state.chain = (struct fp_chain){ state.chain.addresses, !!state.chain.count, false,
						 NULL };
	else if (ARCH_HAS_LINK_REGISTER && sample->registers)
		state.chain.registers = state.registers;
	state.stack = sample->stack;
	state.stack_size = sample->registers ? sample->stack_size : 0;
	state.dump_full = sample->stack_size == sample->stack_room;
	state.compat = sample->compat;
	state.probed = sample->raw && sample->mode == SAMPLE_USER;
	if (sample->frame_registers)
		arch_dwarf_frame_registers(sample->registers, state.registers);
	else if (sample->registers)
		arch_dwarf_registers(sample->registers, state.registers);
	if (stacker->settings->method == STACKS_FP || sample->compat || !sample->registers ||
	    sample->frame_registers)
		return unwind_fp(space, &state, &stacker->stack);
	if (!state.registers[ARCH_PC])
		return UNWIND_COMPLETE;
	return unwind_dwarf(stacker->unwinder, space, &state, &stacker->stack);
}

/* False if the innermost kernel function may have a caller that stays unknown. */
static bool add_leaf_caller(struct stacker *stacker, const struct record *record)
{
	const struct sample_record *sample = &record->sample;
	const struct address_chain *chain = &sample->kernel_chain;
	uint64_t link = leaf_caller_address(sample->link, sample->ip);
	struct stack *stack = &stacker->stack;
	struct frame caller;
	enum leaf_link verdict;

	if (!link || (chain->count > 1 && link == chain->addresses[1]))
		return true;
	caller = kernel_watch_frame(stacker->kernel, link - 1, record->time);
	verdict = leaf_caller_check(kernel_watch_frame(stacker->kernel, sample->ip, record->time),
				    caller);
	if (verdict == LEAF_LINK_CALLER && stack->depth < stack->limit)
		stack->frames[stack->depth++] = caller;
	return verdict != LEAF_LINK_UNKNOWN;
}

static enum unwind_end add_kernel_callers(struct stacker *stacker, const struct record *record,
					  const struct address_space *space)
{
	const struct sample_record *sample = &record->sample;
	const struct address_chain *user = &sample->user_chain;
	struct stack *stack = &stacker->stack;

	for (uint32_t i = 1; i < sample->kernel_chain.count; i++) {
		if (stack->depth == stack->limit)
			return UNWIND_FRAME_LIMIT;
		stack->frames[stack->depth++] = kernel_watch_frame(
			stacker->kernel, sample->kernel_chain.addresses[i] - 1, record->time);
	}
	if (sample->chain_cut && !user->count)
		return UNWIND_FRAME_LIMIT;
	if (space && stacker->settings->method == STACKS_LBR && user_pc(sample))
		return add_user_frames(stacker, sample, space);
	/* Kernel threads, io_uring's workers and exited threads have no user side. */
	if (!space || (user->count ? !user->addresses[0] : !sample->registers))
		return UNWIND_COMPLETE;
	return add_user_frames(stacker, sample, space);
}

/* The chain is taken at the interrupt, by when the thread may be in another function. */
static bool has_skidded_out(const struct stacker *stacker, const struct sample_record *sample,
			    const struct address_space *space)
{
	const struct address_chain *chain = &sample->user_chain;

	return chain->count && chain->addresses[0] != sample->ip &&
	       stacker->settings->method != STACKS_LBR &&
	       !unwind_same_function(space, sample->ip, chain->addresses[0]);
}

struct stack *stacker_run(struct stacker *stacker, const struct record *record,
			  const struct address_space *space, bool flat, enum unwind_end *end)
{
	const struct sample_record *sample = &record->sample;
	struct frame innermost = innermost_frame(stacker, record, space);
	struct stack *stack = &stacker->stack;

	stack->depth = sample->mode == SAMPLE_KERNEL;
	if (flat)
		*end = UNWIND_COMPLETE;
	else if (ARCH_HAS_LINK_REGISTER && sample->mode == SAMPLE_KERNEL &&
		 !add_leaf_caller(stacker, record))
		*end = unwind_end_skipped(add_kernel_callers(stacker, record, space));
	else if (sample->mode == SAMPLE_KERNEL)
		*end = add_kernel_callers(stacker, record, space);
	else if (innermost.module == stacker->unknown || innermost.module == stacker->guest)
		*end = UNWIND_NO_MAPPING;
	else
		*end = add_user_frames(stacker, sample, space);

	/* A precise event's address can differ from the registers, and is the better of the two. */
	if (!flat && sample->mode == SAMPLE_USER && has_skidded_out(stacker, sample, space))
		*end = unwind_end_skipped(*end);
	if (*end != UNWIND_TABLE_PENDING || sample->mode == SAMPLE_KERNEL)
		stack->frames[0] = innermost;
	stack->depth = MAX(stack->depth, 1);
	return stack;
}

struct stack *stacker_callers(struct stacker *stacker, const struct sample_record *sample,
			      const struct address_space *space, enum unwind_end *end)
{
	const struct address_chain *user = &sample->user_chain;
	struct thread_state state = {
		.stack = sample->stack,
		.stack_size = sample->stack_size,
		.dump_full = sample->stack_size == sample->stack_room,
		.chain = { .addresses = user->addresses, .count = user->count },
	};

	stacker->callers = (struct stack){ stacker->caller_frames, 0, WAIT_CALLERS_MAX };
	*end = UNWIND_COMPLETE;
	if (!space || !user->count || !user->addresses[0] || !sample->registers || sample->compat ||
	    sample->frame_registers)
		return &stacker->callers;
	if (ARCH_HAS_LINK_REGISTER)
		state.chain.registers = sample->registers;
	arch_dwarf_registers(sample->registers, state.registers);
	*end = unwind_dwarf(stacker->unwinder, space, &state, &stacker->callers);
	return &stacker->callers;
}
