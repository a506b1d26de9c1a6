/*
 * Gives the samples under Go's runtime.morestack the frames of the goroutine that called it. Those
 * are on another stack, which is freed within microseconds, so a walker has to copy them. It runs
 * only in processes that are seen to grow stacks. Collector thread, except where noted.
 */
#include "symbols/runtime/go_morestack.h"

#include "config/base/clock.h"

#define PROCESSES_MAX (WALKER_MAX_PROCESSES / 4)
#define DEPTH_MAX 1024

/* Nearly every Go program grows a stack now and then, which is not worth loading BPF for. */
#define SAMPLES_BEFORE_WALKER 3

/* An ended process is kept for its parked samples. */
#define ENDED_KEPT (3 * NSEC_PER_SEC)

/* Tells these entries from the interpreters'. */
#define COOKIE_BIT (UINT64_C(1) << 63)

/* An atomic GRcBox. */
struct target {
	struct runtime_process process;
	struct walker_host walkers;
	struct walker_process entry;
	unsigned int samples;
	atomic_bool busy; /* a worker is adding the entry */
};

struct target_job {
	struct job job;
	struct target *target;
};

/* Worker thread. After a refusal, the stacks stay marked. */
static void job_run(struct job *job)
{
	struct target *target = ((struct target_job *)job)->target;

	target->walkers.add(target->walkers.context, target->process.pid, &target->entry);
	target->busy = false;
}

static void job_free(struct job *job)
{
	g_atomic_rc_box_release(((struct target_job *)job)->target);
	g_free(job);
}

static void start_walker(struct target *target, const struct runtime_sample *sample,
			 struct go_layout layout, const struct stack *stack)
{
	struct target_job job = { { job_run, job_free }, target };

	if (!address_space_address_of(sample->space, stack->frames[stack->depth - 1],
				      &layout.morestack_return))
		return;
	layout.morestack_return++;
	layout.max_depth = MIN(stack->limit, DEPTH_MAX);
	memcpy(target->entry.layout, &layout, sizeof(layout));
	target->busy = true;
	g_atomic_rc_box_acquire(target);
	worker_pool_submit(target->process.runtime->host->workers, g_memdup2(&job, sizeof(job)));
}

static enum unwind_end append_goroutine(const struct runtime_sample *sample, struct stack *stack)
{
	const struct walker_record *walk = sample->walk;
	uint64_t addresses[DEPTH_MAX];
	struct thread_state state = {};
	struct mapping mapping;
	size_t size = 0, count;

	for (const struct walker_frame *frame = NULL; (frame = walker_record_next(walk, frame));) {
		size_t part = MIN(frame->text_size, sizeof(addresses) - size);

		memcpy((char *)addresses + size, walker_frame_text(frame), part);
		size += part;
	}
	count = size / sizeof(*addresses);
	if (count < 2 || !address_space_find(sample->space, addresses[0] - 1, &mapping))
		return UNWIND_STACK_UNREAD;
	if (stack->depth == stack->limit)
		return UNWIND_FRAME_LIMIT;
	stack->frames[stack->depth++] = mapping_frame(&mapping, addresses[0] - 1);
	/* A chain starts with a PC, not a return address. */
	addresses[1]--;
	state.chain = (struct fp_chain){ addresses + 1, count - 1, walk->end == WALKER_CUT, NULL };
	return unwind_fp(sample->space, &state, stack);
}

static bool has_frame_in(const struct stack *stack, const struct module *module, uint64_t start,
			 uint64_t size)
{
	for (uint32_t i = 0; i < stack->depth; i++)
		if (stack->frames[i].module == module && stack->frames[i].offset - start < size)
			return true;
	return false;
}

static bool morestack_rewrite(struct runtime *runtime, const struct runtime_sample *sample,
			      struct stack *stack, enum unwind_end *end)
{
	const struct walker_host *walkers = &runtime->host->walkers;
	const struct go_morestack *go;
	struct target *target;
	struct frame last;

	if (*end != UNWIND_STACK_UNREAD || stack->depth < 2 || sample->aside || !sample->space)
		return true;
	last = stack->frames[stack->depth - 1];
	go = go_morestack_of(last.module);
	/* Until morestack has made its call, the goroutine's registers may not be saved. */
	if (!go || last.offset - go->start >= go->size ||
	    stack->frames[stack->depth - 2].module != last.module)
		return true;
	/* The goroutine was preempted, and the scheduler starts afresh, as it does under mcall. */
	if (has_frame_in(stack, last.module, go->schedule_start, go->schedule_size)) {
		*end = UNWIND_COMPLETE;
		return true;
	}
	/* A process has one walker, and an interpreter's is worth more. */
	if (!walkers->add || !go->layout.m_curg || !sample->can_be_walked || sample->waits ||
	    (sample->walk && sample->walk->language != WALKER_GO) ||
	    !(target = (struct target *)runtime_get_process(runtime, sample)))
		return true;
	if (target->samples < SAMPLES_BEFORE_WALKER && ++target->samples == SAMPLES_BEFORE_WALKER)
		start_walker(target, sample, go->layout, stack);
	if (!target->busy && target->samples == SAMPLES_BEFORE_WALKER &&
	    walkers->holds(walkers->context, sample->pid, target->entry.cookie))
		walkers->sampled(walkers->context, sample->now);
	if (sample->walk && sample->walk->cookie == target->entry.cookie)
		*end = append_goroutine(sample, stack);
	/*
	 * The frames that the walker copied are final: a module that they lack is not waited for.
	 */
	if (*end == UNWIND_TABLE_PENDING)
		*end = UNWIND_STACK_UNREAD;
	return true;
}

static struct runtime_process *morestack_attach(const struct runtime_process *process,
						const struct runtime_sample *sample)
{
	struct target *target = g_atomic_rc_box_new0(struct target);

	target->process = *process;
	target->walkers = process->runtime->host->walkers;
	target->entry = (struct walker_process){ .cookie = COOKIE_BIT | sample->program,
						 .language = WALKER_GO,
						 .max_frames = WALKER_MAX_FRAMES };
	return &target->process;
}

static void morestack_detach(struct runtime_process *process)
{
	g_atomic_rc_box_release(process);
}

static bool morestack_tick(struct runtime_process *process, uint64_t time)
{
	struct target *target = (struct target *)process;
	const struct walker_host *walkers = &target->walkers;

	runtime_check_end(process, time);
	if (target->busy || process->ended_at == RUNTIME_STILL_RUNNING)
		return true;
	/* After an exec, the pid's entry may be another program's. */
	if (walkers->holds(walkers->context, process->pid, target->entry.cookie))
		walkers->remove(walkers->context, process->pid);
	if (process->ended_at + ENDED_KEPT >= time)
		return true;
	morestack_detach(process);
	return false;
}

const struct runtime_ops go_morestack_runtime = {
	.attach = morestack_attach,
	.tick = morestack_tick,
	.detach = morestack_detach,
	.processes_max = PROCESSES_MAX,
	.reads_only_files = true, /* without walkers it still ends the scheduler's stacks */
	.rewrite = morestack_rewrite,
};
