/* Follows memory that mremap() moves or grows: by its tracepoints, or else by reading /proc. */
#include <unistd.h>

#include "live/track/tasks.h"
#include "mmap_ring/sampled_event.h"

#define ERRNO_MAX 4095

void mremap_call_free(struct mremap_call *call)
{
	if (call)
		address_space_unref(call->before);
	g_free(call);
}

static uint64_t whole_pages(uint64_t size)
{
	uint64_t mask = sysconf(_SC_PAGESIZE) - 1;

	return (size + mask) & ~mask;
}

static void follow_entry(struct thread *thread, const uint64_t *arguments)
{
	const struct mremap_call call = {
		.move = { .from = arguments[0],
			  .old_size = whole_pages(arguments[1]),
			  .new_size = whole_pages(arguments[2]) },
		.before = address_space_ref(thread->process->data),
	};

	mremap_call_free(thread->mremap);
	thread->mremap = g_memdup2(&call, sizeof(call));
}

static void follow_exit(struct tasks *tasks, struct thread *thread, uint64_t result, uint64_t time)
{
	struct mremap_call *call = g_steal_pointer(&thread->mremap);
	struct process *process = thread->process;

	if (result < (uint64_t)-ERRNO_MAX) {
		if (call)
			call->move.to = result;
		if (!call || !regions_move(tasks->regions, &process->data,
					   g_steal_pointer(&call->before), &call->move))
			tasks_invalidate_data(tasks, process, time);
		process->data_changed_at = time;
	}
	mremap_call_free(call);
}

void tasks_follow_mremap(struct tasks *tasks, const struct record *record)
{
	const struct process *process = tasks_find_process(tasks, record->pid);
	const struct sample_record *sample = &record->sample;
	bool entry = record->event == EVENT_MREMAP_ENTRY;
	uint64_t values[3];
	size_t size = entry ? sizeof(values) : sizeof(*values);
	struct thread *thread;

	if (!process || !process->data || sample->raw_size < SYSCALL_VALUES_OFFSET + size)
		return;
	thread = tasks_thread(tasks, record->pid, record->tid, record->time);
	memcpy(values, sample->raw + SYSCALL_VALUES_OFFSET, size);
	if (thread->process && entry)
		follow_entry(thread, values);
	else if (thread->process)
		follow_exit(tasks, thread, values[0], record->time);
}

void tasks_correct_data(struct tasks *tasks, struct process *process,
			const struct proc_reading *reading)
{
	/* The reading may be older than that record. */
	if (process->data_changed_at >= reading->began)
		return;
	for (size_t i = 0; i < reading->mappings->len; i++) {
		const struct read_mapping *read =
			&g_array_index(reading->mappings, struct read_mapping, i);

		if (read->data)
			regions_correct(tasks->regions, &process->data, read->file.path,
					(struct mapping){ read->file.address, read->end,
							  read->offset, NULL });
	}
}
