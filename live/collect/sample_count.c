/* How a sample that has all that it needs is put into its slice. */
#include <linux/perf_event.h>

#include "live/collect/arrival.h"
#include "live/collect/callchain.h"
#include "live/events/event_decoders.h"
#include "live/offcpu/wait_stack.h"
#include "symbols/core/symbolize.h"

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

struct frame sample_frame_at(const struct sample_ctx *ctx, uint64_t address, bool kernel)
{
	struct frame frame = callchain_frame(ctx->pipeline->callchain, ctx->space, address, kernel,
					     ctx->record->time);
	struct stack alone = { &frame, 1, 1 };

	arrival_request_modules(ctx->pipeline, ctx->arrival, &alone);
	arrival_rewrite_frames(ctx->pipeline, ctx->arrival, &alone,
			       &(enum unwind_end){ UNWIND_COMPLETE }, false);
	return frame;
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

	open_slice_log(ctx->arrival->draft, ctx->pipeline->interner.epoch, traced);
}

void arrival_log_switch(struct sample_pipeline *pipeline, const struct arrival *arrival)
{
	const struct switch_record *switched = &arrival->record->switched;
	struct trace_event traced = {
		.time = arrival->record->time,
		.other_pid = switched->other_pid,
		.other_tid = switched->other_tid,
		.cpu = arrival->record->cpu,
		.kind = TRACE_EVENT_SWITCH_IN,
	};

	if (switched->out)
		traced.kind = switched->preempted ? TRACE_EVENT_PREEMPTED : TRACE_EVENT_SWITCH_OUT;
	interner_make_room(&pipeline->interner, &(struct stack){});
	traced.task = intern_task(&pipeline->interner, arrival->identity);
	open_slice_log(arrival->draft, pipeline->interner.epoch, traced);
}

void sample_add_entry(const struct sample_ctx *ctx, struct payload *payload,
		      const struct stack *stack, uint64_t weight)
{
	const struct record *record = ctx->record;
	struct open_slice *draft = ctx->arrival->draft;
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
	entry.task = pipeline_intern_task(ctx->pipeline, ctx->arrival->identity,
					  record->sample.cgroup, record->time);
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

void arrival_count(struct sample_pipeline *pipeline, const struct arrival *arrival,
		   const struct stack *stack, enum unwind_end end)
{
	const struct sample_ctx ctx = {
		arrival->record, arrival->space, stack, pipeline, arrival, end, NULL, arrival->data
	};

	pipeline->user_stacks += !arrival->draft->flat &&
				 stack->frames[stack->depth - 1].module->kind != MODULE_KERNEL;
	pipeline->cut_by_dump += end == UNWIND_DUMP_FULL;
	if (arrival->wait_stack)
		wait_stack_resolve(arrival->wait_stack, &ctx);
	else
		event_decoders_take(pipeline->decoders, &ctx);
}
