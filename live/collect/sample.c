#include "live/collect/sample.h"

#include <linux/perf_event.h>

#include "live/collect/callchain.h"
#include "live/cputime/cpu_time.h"
#include "mmap_ring/sys/arch.h"
#include "symbols/core/image.h"
#include "symbols/core/symbolize.h"
#include "symbols/runtime/runtime.h"

#define PARKED_BYTES_MAX (32 << 20)
#define ROUTINE_PARKED_BYTES (PARKED_BYTES_MAX / 16)

/* After this, samples stop waiting for a worker's answer, and a failed request may be repeated. */
#define LOADER_TIMEOUT NSEC_PER_SEC

struct parked {
	GList link;
	struct sample_ctx ctx;
	size_t bytes;
	struct record record;
	uint64_t payload[];
};

void pipeline_init(struct sample_pipeline *pipeline, const struct stack_settings *stacks,
		   struct tasks *tasks, struct load_requests *requests)
{
	*pipeline = (struct sample_pipeline){
		.tasks = tasks,
		.requests = requests,
		.kernel = kernel_tracker_new(requests, tasks->local),
		.runtimes = requests_new_runtimes(requests, tasks),
	};
	pipeline->callchain = callchain_new(stacks, pipeline->kernel);
	interner_init(&pipeline->interner);
	cgroups_init(&pipeline->cgroups, requests);
}

static void release_owner(const struct sample_ctx *ctx)
{
	if (ctx->ops->release)
		ctx->ops->release(ctx->owner);
}

static void unpark(struct sample_pipeline *pipeline, struct parked *parked)
{
	g_queue_unlink(&pipeline->parked, &parked->link);
	pipeline->parked_bytes -= parked->bytes;
	parked->ctx.draft->parked--;
	identity_release(parked->ctx.identity);
	address_space_unref(parked->ctx.space);
	address_space_unref(parked->ctx.data);
	snapshot_release(parked->ctx.snapshot);
	release_owner(&parked->ctx);
	g_free(parked);
}

void pipeline_clear(struct sample_pipeline *pipeline)
{
	while (pipeline->parked.head)
		unpark(pipeline, pipeline->parked.head->data);
	cpu_time_free(pipeline->cpu_time);
	cgroups_clear(&pipeline->cgroups);
	interner_clear(&pipeline->interner);
	callchain_free(pipeline->callchain);
	runtimes_free(pipeline->runtimes);
	kernel_tracker_free(pipeline->kernel);
}

static const void *copy_part(uint8_t **next, const void *data, size_t size)
{
	if (!data)
		return NULL;
	*next = mempcpy(*next, data, size);
	return *next - size;
}

static size_t registers_size(const struct sample_record *sample)
{
	uint64_t mask = sample->frame_registers ? arch_frame_register_mask() : arch_register_mask();

	return __builtin_popcountll(mask) * sizeof(uint64_t);
}

size_t sample_data_size(const struct sample_record *sample)
{
	return (sample->kernel_chain.count + sample->user_chain.count + 1) * sizeof(uint64_t) +
	       registers_size(sample) + sample->branch_count * sizeof(struct perf_branch_entry) +
	       sample->bpf_output_size + sample->raw_size + sample->stack_size;
}

void sample_move_data(struct sample_record *sample, uint64_t *room)
{
	struct address_chain *kernel = &sample->kernel_chain, *user = &sample->user_chain;
	uint8_t *next = (uint8_t *)room;

	kernel->addresses = copy_part(&next, kernel->addresses, kernel->count * sizeof(uint64_t));
	user->addresses = copy_part(&next, user->addresses, user->count * sizeof(uint64_t));
	sample->registers = copy_part(&next, sample->registers, registers_size(sample));
	sample->branches = copy_part(&next, sample->branches,
				     sample->branch_count * sizeof(struct perf_branch_entry));
	sample->bpf_output = copy_part(&next, sample->bpf_output, sample->bpf_output_size);
	sample->raw = copy_part(&next, sample->raw, sample->raw_size);
	next += -sample->raw_size % sizeof(uint64_t);
	sample->stack = copy_part(&next, sample->stack, sample->stack_size);
}

/* Copies the sample out of the ring. False if too many bytes are parked already. */
static bool park(struct sample_pipeline *pipeline, const struct sample_ctx *ctx)
{
	size_t bytes = sizeof(struct parked) + sample_data_size(&ctx->record->sample);
	struct parked *parked;

	if (pipeline->parked_bytes + bytes > PARKED_BYTES_MAX)
		return false;
	parked = g_malloc(bytes);
	*parked = (struct parked){ { .data = parked }, *ctx, bytes, *ctx->record };
	sample_move_data(&parked->record.sample, parked->payload);

	parked->ctx.record = &parked->record;
	g_rc_box_acquire(ctx->identity);
	if (ctx->space)
		address_space_ref(ctx->space);
	if (ctx->data)
		address_space_ref(ctx->data);
	if (ctx->snapshot)
		g_rc_box_acquire(ctx->snapshot);
	ctx->draft->parked++;
	pipeline->parked_bytes += bytes;
	g_queue_push_tail_link(&pipeline->parked, &parked->link);
	/*
	 * Each sample of a virtual machine waits for a check, so that alone tells of nothing new.
	 */
	if (!ctx->stepped || !ctx->awaited_round || pipeline->parked_bytes > ROUTINE_PARKED_BYTES)
		pipeline->parked_at = ctx->record->time;
	return true;
}

uint64_t pipeline_changed_at(const struct sample_pipeline *pipeline)
{
	return MAX(pipeline->parked_at, runtimes_changed_at(pipeline->runtimes));
}

/* Where a worker can look for the file: through the sampled task, or else its ancestors. */
static struct mapping_hint hint_of(const struct sample_ctx *ctx, const struct module *module)
{
	const struct mapping *mapping = address_space_find_module(ctx->space, module);
	struct mapping_hint hint = { .tasks = { ctx->record->tid, ctx->record->pid } };

	if (mapping) {
		hint.start = mapping->start;
		hint.end = mapping->end;
	}
	if (!ctx->pipeline->tasks->local)
		return (struct mapping_hint){};
	hint.tasks[2] = ctx->parent_pid;
	for (size_t i = 3; i < MAPPING_HINT_TASKS; i++) {
		const struct process *child =
			tasks_find_process(ctx->pipeline->tasks, hint.tasks[i - 1]);

		hint.tasks[i] = child ? child->parent_pid : 0;
	}
	return hint;
}

static void request_module(const struct sample_ctx *ctx, struct module *module)
{
	enum module_state state = module->state;
	/* Its file system hung, and may have recovered. */
	bool overdue = state == MODULE_UNREADABLE && module->reason == NAME_LOADING &&
		       ctx->pipeline->now > module->requested_at + 5 * LOADER_TIMEOUT;
	struct mapping_hint hint;

	/* A file that was lost with one process may still be reachable through another. */
	if (state == MODULE_LOADING || state == MODULE_LOADED ||
	    (state == MODULE_UNREADABLE && !overdue &&
	     (!ctx->pipeline->tasks->local || module->requested_for == ctx->record->pid ||
	      ctx->pipeline->now < module->requested_at + LOADER_TIMEOUT / 10)))
		return;
	module->requested_at = ctx->pipeline->now;
	module->requested_for = ctx->record->pid;
	hint = hint_of(ctx, module);
	requests_load(ctx->pipeline->requests, module, &hint);
}

static void request_modules(const struct sample_ctx *ctx, const struct stack *stack)
{
	for (uint32_t i = 0; i < stack->depth; i++)
		if (stack->frames[i].module->state != MODULE_LOADED &&
		    stack->frames[i].module->kind != MODULE_KERNEL)
			request_module(ctx, stack->frames[i].module);
}

/* For a module that was loaded before stacks were started, and so without its unwind table. */
static void request_table(const struct sample_ctx *ctx, struct module *module)
{
	const struct image *image = module->image;
	struct mapping_hint hint;

	if (!image || image->claimed & IMAGE_UNWIND_TABLE)
		return;
	if (module->requested_at >= ctx->pipeline->stacks_since &&
	    (module->requested_for == ctx->record->pid ||
	     ctx->pipeline->now < module->requested_at + LOADER_TIMEOUT))
		return;
	module->requested_at = ctx->pipeline->now;
	module->requested_for = ctx->record->pid;
	hint = hint_of(ctx, module);
	requests_load_table(ctx->pipeline->requests, module, &hint);
}

void pipeline_request_snapshot(struct sample_pipeline *pipeline, struct proc_snapshot *snapshot)
{
	if (!snapshot || snapshot->state != SNAPSHOT_WANTED)
		return;
	snapshot->state = SNAPSHOT_REQUESTED;
	snapshot->requested_at = pipeline->now;
	requests_read(pipeline->requests, snapshot->pid);
}

static bool awaits_snapshot(struct sample_pipeline *pipeline, struct proc_snapshot *snapshot)
{
	if (!snapshot_is_open(snapshot) || !pipeline->tasks->local)
		return false;
	pipeline_request_snapshot(pipeline, snapshot);
	return pipeline->now < snapshot->requested_at + LOADER_TIMEOUT;
}

static bool awaits_table(const struct sample_ctx *ctx)
{
	struct module *module = ctx->awaited;

	if (!module || !unwind_is_pending(module))
		return false;
	if (ctx->pipeline->stacks_since)
		request_table(ctx, module);
	return ctx->pipeline->now < module->requested_at + LOADER_TIMEOUT;
}

static bool awaits_cgroup(struct sample_pipeline *pipeline, const struct record *record)
{
	return record->sample.cgroup && !cgroups_path(&pipeline->cgroups, record);
}

static bool find_generated_cfi(void *context, uint64_t address, struct cfi_entry *entry)
{
	const struct sample_ctx *ctx = context;
	const struct runtime_sample sample = { .pid = ctx->record->pid,
					       .program = ctx->program,
					       .time = ctx->record->time };

	return runtimes_find_cfi(ctx->pipeline->runtimes, &sample, address, entry);
}

static bool begin_runtimes(struct sample_ctx *ctx, bool may_wait, struct frame_stepper **stepper)
{
	struct runtimes *runtimes = ctx->pipeline->runtimes;

	return !runtimes_may_step(runtimes) ||
	       runtimes_begin(runtimes,
			      &(struct runtime_sample){ .pid = ctx->record->pid,
							.program = ctx->program,
							.time = ctx->record->time,
							.space = ctx->space,
							.now = ctx->pipeline->now,
							.may_wait = may_wait,
							.awaited_round = &ctx->awaited_round },
			      stepper);
}

/* Unwinds into `callers`, or with NULL the whole stack. Returns NULL if the sample should park. */
static struct stack *unwind(struct sample_ctx *ctx, struct stack *callers, enum unwind_end *end,
			    bool may_wait)
{
	struct callchain_builder *builder = ctx->pipeline->callchain;
	struct stack *stack = callers;

	unwinder_set_cfi_finder(callchain_unwinder(builder), find_generated_cfi, ctx);
	do {
		struct frame_stepper *stepper = NULL;

		if (!begin_runtimes(ctx, may_wait, &stepper))
			return NULL;
		ctx->stepped = stepper;
		if (callers)
			*end = callchain_callers(builder, &ctx->record->sample, ctx->space, stepper,
						 callers);
		else
			stack = callchain_build(builder, ctx->record, ctx->space, ctx->draft->flat,
						stepper, end);
		ctx->deep_in_vm = stepper && stepper->depth > ctx->pipeline->smaller_dump;
		request_modules(ctx, stack);
		if (*end != UNWIND_TABLE_PENDING)
			break;
		ctx->awaited = stack->frames[stack->depth - 1].module;
		if (awaits_table(ctx) && may_wait)
			return NULL;
	} while (!unwind_is_pending(ctx->awaited));
	return stack;
}

static void request_for_runtime(const void *ctx, struct module *module)
{
	request_module(ctx, module);
}

static const struct walker_record *walk_of(const struct record *record)
{
	const struct walker_record *walk = record->sample.bpf_output;
	size_t size = record->sample.bpf_output_size;

	if (size < sizeof(*walk) || size - sizeof(*walk) < walk->size ||
	    walk->tid != (uint32_t)record->tid)
		return NULL;
	return walk;
}

/* Lets each runtime rewrite the frames that are its own. False if the sample should park. */
static bool run_frame_passes(const struct sample_ctx *ctx, struct stack *stack,
			     enum unwind_end *end, bool may_wait)
{
	const struct runtime_sample sample = {
		.pid = ctx->record->pid,
		.tid = ctx->record->tid,
		.parent_pid = ctx->parent_pid,
		.program = ctx->program,
		.time = ctx->record->time,
		.space = ctx->space,
		.now = ctx->pipeline->now,
		.may_wait = may_wait,
		.walk = walk_of(ctx->record),
		.flat = ctx->draft->flat,
		.aside = end != &ctx->end,
		.waits = ctx->ops->waits,
		.prepares = ctx->ops->prepares,
		.can_be_walked = !ctx->record->sample.raw,
		.pointers = callchain_pointers(ctx->pipeline->callchain),
		.awaited_round = (uint64_t *)&ctx->awaited_round,
		.request_module = request_for_runtime,
		.context = ctx,
	};

	return runtimes_rewrite(ctx->pipeline->runtimes, &sample, stack, end);
}

static bool ends_in_kernel(const struct stack *stack)
{
	return stack->frames[stack->depth - 1].module->kind == MODULE_KERNEL;
}

bool sample_unwind(struct sample_ctx *ctx, bool may_wait)
{
	struct stack *stack = unwind(ctx, NULL, &ctx->end, may_wait);

	if (!stack)
		return false;
	/* Inside an exec, the old program's registers point at nothing in the new address space. */
	if (ctx->end == UNWIND_NO_MAPPING && !ctx->snapshot && ends_in_kernel(stack))
		ctx->end = UNWIND_COMPLETE;
	if (!run_frame_passes(ctx, stack, &ctx->end, may_wait))
		return false;
	ctx->stack = stack;
	ctx->pipeline->user_stacks += !ctx->draft->flat && !ends_in_kernel(stack);
	ctx->pipeline->cut_by_dump += ctx->end == UNWIND_DUMP_FULL;
	ctx->pipeline->cut_in_vm += ctx->end == UNWIND_DUMP_FULL && ctx->stepped;
	ctx->pipeline->deep_in_vm += ctx->deep_in_vm;
	return true;
}

bool sample_unwind_callers(struct sample_ctx *ctx, struct stack *callers, bool may_wait)
{
	enum unwind_end end;

	return unwind(ctx, callers, &end, may_wait) &&
	       run_frame_passes(ctx, callers, &end, may_wait);
}

struct frame sample_frame_at(const struct sample_ctx *ctx, uint64_t address, bool kernel)
{
	struct frame frame = callchain_frame(ctx->pipeline->callchain, ctx->space, address, kernel,
					     ctx->record->time);
	struct stack alone = { &frame, 1, 1 };
	enum unwind_end end = UNWIND_COMPLETE;

	request_modules(ctx, &alone);
	run_frame_passes(ctx, &alone, &end, false);
	return frame;
}

static uint32_t intern_task(struct interner *interner, struct thread_identity *identity)
{
	const char *comm = identity_comm(identity);
	const struct process_lifetime *lifetime = identity->lifetime;
	unsigned int renames = lifetime ? lifetime->renames : 0;

	if (identity->epoch_serial != interner->serial || identity->interned_comm != comm ||
	    identity->interned_renames != renames) {
		struct task task = { identity->pid, identity->tid, (char *)(comm ?: NAME_UNKNOWN),
				     .lifetime = identity->lifetime };

		if (renames && identity->tid != identity->pid && strcmp(lifetime->comm, task.comm))
			task.process_comm = identity->lifetime->comm;
		identity->epoch_serial = interner->serial;
		identity->interned_comm = comm;
		identity->interned_renames = renames;
		identity->task = interner_add_task(interner, &task);
	}
	return identity->task;
}

uint32_t pipeline_intern_task(struct sample_pipeline *pipeline, struct thread_identity *identity,
			      uint64_t cgroup, uint64_t time)
{
	uint32_t task = intern_task(&pipeline->interner, identity);
	const char *path;

	if (!cgroup)
		return task;
	path = cgroups_path(&pipeline->cgroups,
			    &(struct record){ .time = time, .sample.cgroup = cgroup });
	return path ? interner_task_in_cgroup(&pipeline->interner, task, cgroup, path) : task;
}

static void log_sample(const struct sample_ctx *ctx, const struct entry *entry)
{
	const struct sample_record *sample = &ctx->record->sample;
	const struct perf_branch_entry *branch = ctx->branch;
	const struct trace_event traced = {
		.time = ctx->record->time,
		.address = branch ? branch->from : sample->ip,
		.target = branch ? branch->to : sample->address,
		.stack = entry->stack,
		.task = entry->task,
		.cpu = entry->cpu,
		.payload = entry->payload,
		.end = entry->end,
		.kind = branch ? TRACE_EVENT_BRANCH : TRACE_EVENT_SAMPLE,
	};

	open_slice_log(ctx->draft, ctx->pipeline->interner.epoch, traced);
}

void sample_add_entry(const struct sample_ctx *ctx, struct payload *payload,
		      const struct stack *stack, uint64_t weight)
{
	const struct record *record = ctx->record;
	struct open_slice *draft = ctx->draft;
	struct interner *interner = &ctx->pipeline->interner;
	struct event_counts *counts = slice_counts(draft->slice, record->event);
	struct entry entry = {
		.weight = weight,
		.samples = 1 + record->sample.unseen,
		.cpu = record->cpu,
		.end = ctx->end,
		.ticks = record->sample.ticks,
	};

	interner_make_room(interner, stack);
	entry.stack = interner_add_stack(interner, stack);
	entry.task = pipeline_intern_task(ctx->pipeline, ctx->identity, record->sample.cgroup,
					  record->time);
	if (payload) {
		payload->event = record->event;
		entry.payload = interner_add_payload(interner, payload);
	} else if (record->event) {
		entry.payload =
			interner_add_payload(interner, &(struct payload){ .event = record->event });
	}
	counts->samples += entry.samples;
	if (record->pid || record->sample.mode != SAMPLE_KERNEL) {
		counts->task_weight += weight;
		counts->task_ticks += (uint64_t)entry.samples * entry.ticks;
	}
	open_slice_add(draft, interner->epoch, &entry);
	if (draft->slice->log)
		log_sample(ctx, &entry);
}

/* Some changes leave no record: mremap(), or anything done by a thread that has no event. */
static bool is_stale(const struct thread *thread, const struct record *record)
{
	const struct process *process = thread->process;
	struct mapping mapping;

	if (snapshot_is_open(process->snapshot) ||
	    record->time < process->invalidated_at + LOADER_TIMEOUT)
		return false;
	return !identity_comm(thread->identity) ||
	       (process->snapshot && process->snapshot->state == SNAPSHOT_FAILED) ||
	       (record->sample.mode == SAMPLE_USER &&
		!address_space_find(process->space, record->sample.ip, &mapping));
}

/*
 * The same for a data address. A young process is left alone: it would exit before /proc is read,
 * and lose what is known of it.
 */
static bool is_data_stale(const struct process *process, const struct record *record)
{
	uint64_t address = record->sample.address;

	return process->data && address && !address_is_kernel(address) &&
	       !snapshot_is_open(process->snapshot) &&
	       record->time >= MAX(process->invalidated_at, process->lifetime->start_time) +
				       LOADER_TIMEOUT &&
	       !regions_find(process->data, address);
}

/* Without its tracepoints, an mremap() onto a range that seems mapped shows only in /proc. */
static void check_data(struct sample_pipeline *pipeline, struct process *process, uint64_t time)
{
	if (pipeline->tasks->traces_mremap || !process->data ||
	    snapshot_is_open(process->snapshot) || time < process->data_checked_at + LOADER_TIMEOUT)
		return;
	process->data_checked_at = time;
	requests_read(pipeline->requests, process->pid);
}

/* Has /proc read again if the sample shows that what is known of its process is out of date. */
static void check_process(struct sample_pipeline *pipeline, const struct thread *thread,
			  const struct record *record)
{
	if (is_stale(thread, record))
		tasks_invalidate(pipeline->tasks, thread->process, record->time);
	if (is_data_stale(thread->process, record))
		tasks_invalidate_data(pipeline->tasks, thread->process, record->time);
	check_data(pipeline, thread->process, record->time);
}

/* Returns false, having counted nothing, if the sample should wait and `may_wait` is set. */
static bool try_finish(struct sample_ctx *ctx, bool may_wait)
{
	if (may_wait && (awaits_snapshot(ctx->pipeline, ctx->snapshot) || awaits_table(ctx) ||
			 awaits_cgroup(ctx->pipeline, ctx->record)))
		return false;
	return ctx->ops->finish(ctx, may_wait);
}

/* `ctx` has the fields down to `owner`. */
static void submit(struct sample_ctx *ctx, const struct thread *thread)
{
	const struct process *process = thread->process;

	ctx->identity = thread->identity;
	if (process) {
		if (ctx->pipeline->tasks->local)
			check_process(ctx->pipeline, thread, ctx->record);
		ctx->space = process->space;
		ctx->data = process->data;
		ctx->snapshot = process->snapshot;
		ctx->parent_pid = process->parent_pid;
		ctx->program = process->program;
	}
	if (!try_finish(ctx, true)) {
		if (park(ctx->pipeline, ctx))
			return;
		try_finish(ctx, false);
	}
	release_owner(ctx);
}

void pipeline_submit(struct sample_pipeline *pipeline, const struct record *record,
		     struct open_slice *draft, const struct sample_ops *ops, void *owner)
{
	submit(&(struct sample_ctx){ record, pipeline, draft, .ops = ops, .owner = owner },
	       tasks_thread(pipeline->tasks, record->pid, record->tid, record->time));
}

static bool count_sample(struct sample_ctx *ctx, bool may_wait)
{
	if (!sample_unwind(ctx, may_wait))
		return false;
	if (ctx->pipeline->decode)
		ctx->pipeline->decode(ctx->pipeline->decoders, ctx);
	else
		sample_add_entry(ctx, NULL, ctx->stack, ctx->record->sample.weight);
	return true;
}

void pipeline_sample(struct sample_pipeline *pipeline, const struct record *record,
		     struct open_slice *draft)
{
	static const struct sample_ops ops = { .finish = count_sample };
	static const struct sample_ctx blank = { .ops = &ops }; /* see decode_sample() */
	struct sample_ctx ctx;
	const struct thread *thread =
		tasks_thread(pipeline->tasks, record->pid, record->tid, record->time);

	if (pipeline->cpu_time)
		cpu_time_add_sample(pipeline->cpu_time, record, thread->identity, draft->slice);
	memcpy(&ctx, &blank, sizeof(ctx));
	ctx.record = record;
	ctx.pipeline = pipeline;
	ctx.draft = draft;
	submit(&ctx, thread);
}

static bool log_switch(struct sample_ctx *ctx, bool may_wait G_GNUC_UNUSED)
{
	const struct switch_record *switched = &ctx->record->switched;
	struct trace_event traced = {
		.time = ctx->record->time,
		.other_pid = switched->other_pid,
		.other_tid = switched->other_tid,
		.cpu = ctx->record->cpu,
		.kind = TRACE_EVENT_SWITCH_IN,
	};

	if (switched->out)
		traced.kind = switched->preempted ? TRACE_EVENT_PREEMPTED : TRACE_EVENT_SWITCH_OUT;
	interner_make_room(&ctx->pipeline->interner, &(struct stack){});
	traced.task = intern_task(&ctx->pipeline->interner, ctx->identity);
	open_slice_log(ctx->draft, ctx->pipeline->interner.epoch, traced);
	return true;
}

/* A switch may have to wait for its thread's name, so it is submitted as an empty sample. */
void pipeline_switch(struct sample_pipeline *pipeline, const struct record *record,
		     struct open_slice *draft)
{
	static const struct sample_ops ops = { .finish = log_switch };
	struct record bare = *record;

	bare.sample = (struct sample_record){ .mode = SAMPLE_KERNEL };
	bare.switched = record->switched;
	pipeline_submit(pipeline, &bare, draft, &ops, NULL);
}

static bool prepare_runtimes(struct sample_ctx *ctx, bool may_wait)
{
	struct frame none;

	return run_frame_passes(ctx, &(struct stack){ &none, 0, MAX_STACK_LIMIT }, &ctx->end,
				may_wait);
}

void pipeline_prepare(struct sample_pipeline *pipeline, int32_t pid, struct open_slice *draft)
{
	static const struct sample_ops ops = { .finish = prepare_runtimes, .prepares = true };
	const struct record made_up = {
		.kind = RECORD_SAMPLE,
		.time = pipeline->now,
		.pid = pid,
		.tid = pid,
		.sample.mode = SAMPLE_KERNEL,
	};

	pipeline_submit(pipeline, &made_up, draft, &ops, NULL);
}

void pipeline_retry(struct sample_pipeline *pipeline, const struct open_slice *overdue)
{
	/* First, so that what a worker publishes is either seen below or announced. */
	pipeline->requests->awaited = pipeline->parked.length;
	for (GList *link = pipeline->parked.head, *next; link; link = next) {
		struct parked *parked = link->data;

		next = link->next;
		if (try_finish(&parked->ctx, parked->ctx.draft != overdue))
			unpark(pipeline, parked);
	}
	pipeline->requests->awaited = pipeline->parked.length;
	runtimes_flush(pipeline->runtimes, pipeline->now);
}
