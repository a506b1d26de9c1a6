/* How a sample that has all that it needs is put into its slice. */
#include <linux/perf_event.h>

#include "live/collect/arrival.h"
#include "live/collect/stacker.h"
#include "live/topic/topics.h"
#include "live/wait/site.h"
#include "symbols/core/symbolize.h"

static uint32_t intern_task(struct interner *interner, struct label *label)
{
	const char *comm = label_comm(label);
	const struct process_lifetime *lifetime = label->lifetime;
	unsigned int renames = lifetime ? lifetime->renames : 0;

	if (label->epoch_serial != interner->serial || label->interned_comm != comm ||
	    label->interned_renames != renames) {
		struct task task = { label->pid, label->tid, (char *)(comm ?: NAME_UNKNOWN),
				     .lifetime = label->lifetime };

		if (renames && label->tid != label->pid && strcmp(lifetime->comm, task.comm))
			task.process_comm = label->lifetime->comm;
		label->epoch_serial = interner->serial;
		label->interned_comm = comm;
		label->interned_renames = renames;
		label->task = interner_add_task(interner, &task);
	}
	return label->task;
}

uint32_t intake_intern_task(struct intake *intake, struct label *label, uint64_t cgroup,
			    uint64_t time)
{
	uint32_t task = intern_task(&intake->interner, label);
	const char *path;

	if (!cgroup)
		return task;
	path = cgroups_path(&intake->cgroups,
			    &(struct record){ .time = time, .sample.cgroup = cgroup });
	return path ? interner_task_in_cgroup(&intake->interner, task, cgroup, path) : task;
}

struct frame occasion_frame(const struct occasion *occasion, uint64_t address, bool kernel)
{
	struct frame frame = stacker_frame(occasion->intake->stacker, occasion->space, address,
					   kernel, occasion->record->time);
	struct stack alone = { &frame, 1, 1 };

	arrival_request_modules(occasion->intake, occasion->arrival, &alone);
	arrival_settle_jit_frames(occasion->intake, occasion->arrival, &alone, false);
	return frame;
}

static void log_sample(const struct occasion *occasion, const struct entry *entry)
{
	const struct sample_record *sample = &occasion->record->sample;
	const struct perf_branch_entry *branch = occasion->branch;
	const struct trace_event traced = {
		.time = occasion->record->time,
		.address = branch ? branch->from : sample->ip,
		.target = branch ? branch->to : sample->address,
		.stack = entry->stack,
		.task = entry->task,
		.cpu = entry->cpu,
		.payload = entry->payload,
		.end = entry->end,
		.kind = branch ? TRACE_EVENT_BRANCH : TRACE_EVENT_SAMPLE,
	};

	open_slice_log(occasion->arrival->draft, occasion->intake->interner.epoch, traced);
}

void arrival_log_switch(struct intake *intake, const struct arrival *arrival)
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
	interner_make_room(&intake->interner, &(struct stack){});
	traced.task = intern_task(&intake->interner, arrival->label);
	open_slice_log(arrival->draft, intake->interner.epoch, traced);
}

void occasion_count(const struct occasion *occasion, struct payload *payload,
		    const struct stack *stack, uint64_t weight)
{
	const struct record *record = occasion->record;
	struct open_slice *draft = occasion->arrival->draft;
	struct interner *interner = &occasion->intake->interner;
	struct event_counts *counts = slice_counts(draft->slice, record->event);
	struct entry entry = {
		.weight = weight,
		.samples = 1 + record->sample.unseen,
		.cpu = record->cpu,
		.end = occasion->end,
		.ticks = record->sample.ticks,
	};

	interner_make_room(interner, stack);
	entry.stack = interner_add_stack(interner, stack);
	entry.task = intake_intern_task(occasion->intake, occasion->arrival->label,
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
		log_sample(occasion, &entry);
}

void arrival_count(struct intake *intake, const struct arrival *arrival, const struct stack *stack,
		   enum unwind_end end)
{
	const struct occasion occasion = {
		arrival->record, arrival->space, stack, intake, arrival, end, NULL, arrival->data
	};

	intake->user_stacks += !arrival->draft->flat &&
			       stack->frames[stack->depth - 1].module->kind != MODULE_KERNEL;
	intake->cut_by_dump += end == UNWIND_DUMP_FULL;
	if (arrival->site)
		site_resolve(arrival->site, &occasion);
	else
		topics_take(intake->topics, &occasion);
}
