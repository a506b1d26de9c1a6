#include "live/collect/sample.h"

#include <linux/perf_event.h>

#include "live/collect/arrival.h"
#include "live/collect/callchain.h"
#include "live/cputime/cpu_time.h"
#include "live/offcpu/wait_stack.h"
#include "mmap_ring/sys/arch.h"

#define PARKED_BYTES_MAX (32 << 20)

struct parked {
	GList link;
	struct arrival arrival;
	size_t bytes;
	struct record record;
	uint64_t payload[];
};

void pipeline_init(struct sample_pipeline *pipeline, const struct settings *settings,
		   struct tasks *tasks, struct load_requests *requests)
{
	*pipeline = (struct sample_pipeline){
		.recorded = settings->input,
		.tasks = tasks,
		.requests = requests,
		.kernel = kernel_tracker_new(requests),
		.runtimes = requests_new_runtimes(requests, tasks),
	};
	if (settings->event.memory)
		tasks_follow_data(tasks);
	pipeline->callchain = callchain_new(&settings->stacks, pipeline->kernel);
	interner_init(&pipeline->interner);
	cgroups_init(&pipeline->cgroups, requests);
}

static void unpark(struct sample_pipeline *pipeline, struct parked *parked)
{
	g_queue_unlink(&pipeline->parked, &parked->link);
	pipeline->parked_bytes -= parked->bytes;
	parked->arrival.draft->parked--;
	identity_release(parked->arrival.identity);
	address_space_unref(parked->arrival.space);
	address_space_unref(parked->arrival.data);
	snapshot_release(parked->arrival.snapshot);
	wait_stack_unref(parked->arrival.wait_stack);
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

static const void *keep(uint8_t **next, const void *data, size_t size)
{
	if (!data)
		return NULL;
	*next = mempcpy(*next, data, size);
	return *next - size;
}

static bool park(struct sample_pipeline *pipeline, const struct arrival *arrival)
{
	const struct sample_record *original = &arrival->record->sample;
	size_t kernel = original->kernel_chain.count * sizeof(uint64_t);
	size_t user = original->user_chain.count * sizeof(uint64_t);
	uint64_t mask =
		original->frame_registers ? arch_frame_register_mask() : arch_register_mask();
	size_t registers = __builtin_popcountll(mask) * sizeof(uint64_t);
	size_t branches = original->branch_count * sizeof(struct perf_branch_entry);
	size_t bytes = sizeof(struct parked) + kernel + user + registers + branches +
		       original->raw_size + original->stack_size + sizeof(uint64_t);
	struct sample_record *sample;
	struct parked *parked;
	uint8_t *next;

	if (pipeline->parked_bytes + bytes > PARKED_BYTES_MAX)
		return false;
	parked = g_malloc(bytes);
	*parked = (struct parked){ { .data = parked }, *arrival, bytes, *arrival->record };
	sample = &parked->record.sample;
	next = (uint8_t *)parked->payload;
	sample->kernel_chain.addresses = keep(&next, sample->kernel_chain.addresses, kernel);
	sample->user_chain.addresses = keep(&next, sample->user_chain.addresses, user);
	sample->registers = keep(&next, sample->registers, registers);
	sample->branches = keep(&next, sample->branches, branches);
	sample->raw = keep(&next, sample->raw, sample->raw_size);
	next += -sample->raw_size % sizeof(uint64_t);
	sample->stack = keep(&next, sample->stack, sample->stack_size);

	parked->arrival.record = &parked->record;
	g_rc_box_acquire(arrival->identity);
	if (arrival->space)
		address_space_ref(arrival->space);
	if (arrival->data)
		address_space_ref(arrival->data);
	if (arrival->snapshot)
		g_rc_box_acquire(arrival->snapshot);
	wait_stack_ref(arrival->wait_stack);
	arrival->draft->parked++;
	pipeline->parked_bytes += bytes;
	g_queue_push_tail_link(&pipeline->parked, &parked->link);
	return true;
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
	if (!snapshot_is_open(snapshot) || pipeline->recorded)
		return false;
	pipeline_request_snapshot(pipeline, snapshot);
	return pipeline->now < snapshot->requested_at + LOADER_TIMEOUT;
}

static bool awaits_table(struct sample_pipeline *pipeline, const struct arrival *arrival)
{
	struct module *module = arrival->awaited;

	if (!module || !unwind_is_pending(module))
		return false;
	if (pipeline->stacks_since)
		arrival_request_table(pipeline, arrival, module);
	return pipeline->now < module->requested_at + LOADER_TIMEOUT;
}

static bool awaits_cgroup(struct sample_pipeline *pipeline, const struct record *record)
{
	return record->sample.cgroup && !cgroups_path(&pipeline->cgroups, record);
}

/* The old program's registers lead nowhere in the new one's space, which has no user side yet. */
static bool is_inside_exec(const struct arrival *arrival, const struct stack *stack,
			   enum unwind_end end)
{
	return end == UNWIND_NO_MAPPING && !arrival->snapshot &&
	       stack->frames[stack->depth - 1].module->kind == MODULE_KERNEL;
}

/* Returns false if the wait's sample had better be parked, and may. */
static bool find_callers(struct sample_pipeline *pipeline, struct arrival *arrival, bool may_wait)
{
	struct stack *callers;
	enum unwind_end end;

	do {
		callers = callchain_callers(pipeline->callchain, &arrival->record->sample,
					    arrival->space, &end);
		arrival_request_modules(pipeline, arrival, callers);
		if (end != UNWIND_TABLE_PENDING)
			break;
		arrival->awaited = callers->frames[callers->depth - 1].module;
		if (awaits_table(pipeline, arrival) && may_wait)
			return false;
	} while (!unwind_is_pending(arrival->awaited));
	arrival->callers = callers;
	return arrival_rewrite_frames(pipeline, arrival, callers, &end, may_wait);
}

/* Returns false, having counted nothing, if the sample had better wait and `may_wait` is set. */
static bool take(struct sample_pipeline *pipeline, struct arrival *arrival, bool may_wait)
{
	struct stack *stack;
	enum unwind_end end;

	if (may_wait &&
	    (awaits_snapshot(pipeline, arrival->snapshot) || awaits_table(pipeline, arrival) ||
	     awaits_cgroup(pipeline, arrival->record)))
		return false;
	if (arrival->record->kind == RECORD_SWITCH) {
		arrival_log_switch(pipeline, arrival);
		return true;
	}
	if (arrival->wait_stack && arrival->wait_stack->blank) {
		wait_stack_resolve(arrival->wait_stack,
				   &(struct sample_ctx){ .pipeline = pipeline });
		return true;
	}
	if (arrival->wait_stack && !find_callers(pipeline, arrival, may_wait))
		return false;
	for (;;) {
		stack = callchain_build(pipeline->callchain, arrival->record, arrival->space,
					arrival->draft->flat, &end);
		arrival_request_modules(pipeline, arrival, stack);
		if (end != UNWIND_TABLE_PENDING)
			break;
		arrival->awaited = stack->frames[stack->depth - 1].module;
		if (awaits_table(pipeline, arrival) && may_wait)
			return false;
		if (unwind_is_pending(arrival->awaited))
			break;
	}
	if (is_inside_exec(arrival, stack, end))
		end = UNWIND_COMPLETE;
	if (!arrival_rewrite_frames(pipeline, arrival, stack, &end, may_wait))
		return false;
	arrival_count(pipeline, arrival, stack, end);
	return true;
}

/* Some changes leave no record: an mremap, or what a thread does that is not being followed. */
static bool is_unaccounted(const struct thread *thread, const struct record *record)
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

/* An mremap again. A young process would be gone before /proc is read, and lose what is known. */
static bool is_data_unaccounted(const struct process *process, const struct record *record)
{
	uint64_t address = record->sample.address;

	return process->data && address && !address_is_kernel(address) &&
	       !snapshot_is_open(process->snapshot) &&
	       record->time >= MAX(process->invalidated_at, process->lifetime->start_time) +
				       LOADER_TIMEOUT &&
	       !regions_find(process->data, address);
}

/* An mremap into a place that is taken to be mapped shows only in /proc, unless it is traced. */
static void check_data(struct sample_pipeline *pipeline, struct process *process, uint64_t time)
{
	if (pipeline->tasks->traces_mremap || !process->data ||
	    snapshot_is_open(process->snapshot) || time < process->data_checked_at + LOADER_TIMEOUT)
		return;
	process->data_checked_at = time;
	requests_read(pipeline->requests, process->pid);
}

void pipeline_wait_stack(struct sample_pipeline *pipeline, const struct record *record,
			 struct open_slice *draft, struct wait_stack *wait_stack)
{
	struct thread *thread =
		tasks_thread(pipeline->tasks, record->pid, record->tid, record->time);
	struct arrival arrival = { .record = record,
				   .identity = thread->identity,
				   .draft = draft,
				   .wait_stack = wait_stack };

	if (pipeline->cpu_time && record->kind == RECORD_SAMPLE)
		cpu_time_add_sample(pipeline->cpu_time, record, thread->identity, draft->slice);
	if (thread->process) {
		if (!pipeline->recorded && is_unaccounted(thread, record))
			tasks_invalidate(pipeline->tasks, thread->process, record->time);
		if (!pipeline->recorded && is_data_unaccounted(thread->process, record))
			tasks_invalidate_data(pipeline->tasks, thread->process, record->time);
		if (!pipeline->recorded)
			check_data(pipeline, thread->process, record->time);
		arrival.data = thread->process->data;
		arrival.program = thread->process->program;
		arrival.parent_pid = thread->process->parent_pid;
		arrival.space = thread->process->space;
		arrival.snapshot = thread->process->snapshot;
	}
	if (!take(pipeline, &arrival, true) && !park(pipeline, &arrival))
		take(pipeline, &arrival, false);
}

void pipeline_sample(struct sample_pipeline *pipeline, const struct record *record,
		     struct open_slice *draft)
{
	pipeline_wait_stack(pipeline, record, draft, NULL);
}

/* It may have to wait for its task's name, so it goes the way of a sample without a payload. */
void pipeline_switch(struct sample_pipeline *pipeline, const struct record *record,
		     struct open_slice *draft)
{
	struct record bare = *record;

	bare.sample = (struct sample_record){ .mode = SAMPLE_KERNEL };
	bare.switched = record->switched;
	pipeline_sample(pipeline, &bare, draft);
}

void pipeline_retry(struct sample_pipeline *pipeline, const struct open_slice *overdue)
{
	for (GList *link = pipeline->parked.head, *next; link; link = next) {
		struct parked *parked = link->data;

		next = link->next;
		if (take(pipeline, &parked->arrival, parked->arrival.draft != overdue))
			unpark(pipeline, parked);
	}
}
