#include "live/track/tasks.h"

static void snapshot_clear(void *snapshot)
{
	address_space_unref(((struct proc_snapshot *)snapshot)->space);
	address_space_unref(((struct proc_snapshot *)snapshot)->data);
}

void snapshot_release(struct proc_snapshot *snapshot)
{
	if (snapshot)
		g_rc_box_release_full(snapshot, snapshot_clear);
}

static bool has_own_open_snapshot(const struct process *process)
{
	return snapshot_is_open(process->snapshot) && process->snapshot->pid == process->pid;
}

static void renew_snapshot(struct tasks *tasks, struct process *process, uint64_t time)
{
	struct proc_snapshot *snapshot = g_rc_box_new0(struct proc_snapshot);

	*snapshot = (struct proc_snapshot){ process->pid, SNAPSHOT_WANTED, 0,
					    address_space_new(NULL), NULL };
	if (process->space)
		process->invalidated_at = time;
	if (has_own_open_snapshot(process))
		process->snapshot->state = SNAPSHOT_FAILED;
	snapshot_release(process->snapshot);
	process->snapshot = snapshot;
	if (tasks->regions) {
		snapshot->data = address_space_new(NULL);
		address_space_unref(process->data);
		process->data = address_space_new(snapshot->data);
	}
}

void tasks_invalidate(struct tasks *tasks, struct process *process, uint64_t time)
{
	renew_snapshot(tasks, process, time);
	address_space_unref(process->space);
	process->space = address_space_new(process->snapshot->space);
	/* It may have called exec unseen, and so can no longer vouch for its mapped files. */
	module_set_end_program(tasks->modules, process->program);
	process->program = module_set_begin_program(tasks->modules);
}

void tasks_invalidate_data(struct tasks *tasks, struct process *process, uint64_t time)
{
	/* The code may be waiting for the survey that is about to be given up. */
	if (has_own_open_snapshot(process))
		tasks_invalidate(tasks, process, time);
	else
		renew_snapshot(tasks, process, time);
}

void tasks_invalidate_all(struct tasks *tasks, uint64_t time)
{
	GHashTableIter iterator;
	struct process *process;

	g_hash_table_iter_init(&iterator, tasks->processes);
	while (g_hash_table_iter_next(&iterator, NULL, (void **)&process)) {
		tasks_invalidate(tasks, process, time);
		for (GList *link = process->threads.head; link; link = link->next)
			thread_rename(link->data, NULL);
	}
}

static void apply_thread(struct tasks *tasks, struct process *process,
			 const struct proc_reading *reading, const struct read_thread *read)
{
	struct thread *thread = g_hash_table_lookup(tasks->threads, GINT_TO_POINTER(read->tid));

	/* Records from after the reading began are newer than it is. */
	if (thread && thread->process != process && thread->changed_at >= reading->began)
		return;
	if (!thread || thread->process != process)
		thread = tasks_add_thread(tasks, process, read->tid, reading->began);

	if (!thread->identity->named)
		identity_set_comm(thread->identity, read->comm);
	else if (thread->changed_at < reading->began)
		thread_rename(thread, read->comm);
	thread->changed_at = MAX(thread->changed_at, reading->began);
}

static void apply_threads(struct tasks *tasks, struct process *process,
			  const struct proc_reading *reading)
{
	for (size_t i = 0; i < reading->threads->len; i++)
		apply_thread(tasks, process, reading,
			     &g_array_index(reading->threads, struct read_thread, i));

	for (GList *link = process->threads.head, *next; link; link = next) {
		next = link->next;
		if (((struct thread *)link->data)->changed_at < reading->began)
			tasks_end_thread(tasks, link->data, reading->ended);
	}
}

/* Neighbours merge in /proc, so a record may have told of only a part. The rest is older. */
static void apply_region(struct tasks *tasks, struct process *process, const char *path,
			 struct mapping whole)
{
	struct mapping known;

	whole = regions_mapping(tasks->regions, process->data, path, whole);
	for (uint64_t at = whole.start; at < whole.end; at = known.end)
		if (!address_space_find_or_hole(process->data, at, &known))
			address_space_fill(process->snapshot->data,
					   &(struct mapping){ at, MIN(known.end, whole.end),
							      mapping_frame(&whole, at).offset,
							      whole.module });
}

static void apply_mappings(struct tasks *tasks, struct process *process,
			   const struct proc_reading *reading)
{
	for (size_t i = 0; i < reading->mappings->len; i++) {
		const struct read_mapping *read =
			&g_array_index(reading->mappings, struct read_mapping, i);
		struct mapping mapping = { read->file.address, read->end, read->offset, NULL };

		/* If a record told of this one, the samples from before that ran something else. */
		if (!read->data &&
		    !address_space_overlaps(process->space, mapping.start, mapping.end)) {
			mapping =
				tasks_mapping(tasks, process, &read->file, read->end, read->offset);
			address_space_fill(process->snapshot->space, &mapping);
		}
		if (process->data)
			apply_region(tasks, process, read->file.path, mapping);
	}
}

void tasks_apply_reading(struct tasks *tasks, const struct proc_reading *reading, uint64_t now)
{
	struct process *process = tasks_find_process(tasks, reading->pid);

	if (process && !has_own_open_snapshot(process)) {
		if (process->data_checked_at && process->data_checked_at <= reading->began)
			tasks_correct_data(tasks, process, reading);
		return;
	}
	/* The exits or the losses since then are not known, so ask again. */
	if (reading->began + EXITED_KEPT < now ||
	    (process && process->invalidated_at > reading->began)) {
		if (process)
			process->snapshot->state = SNAPSHOT_WANTED;
		return;
	}
	if (!process) {
		process = tasks_add_process(tasks, reading->pid);
		tasks_invalidate(tasks, process, reading->began);
	}
	process->parent_pid = reading->parent_pid;
	apply_threads(tasks, process, reading);
	/* A main thread that has exited still gives the process its name. */
	if (!process->lifetime->renames && *reading->comm)
		lifetime_rename(process->lifetime, reading->comm);
	if (!process->threads.length) {
		tasks_end_process(tasks, process, reading->ended);
		return;
	}
	apply_mappings(tasks, process, reading);
	process->snapshot->state = SNAPSHOT_DONE;
}
