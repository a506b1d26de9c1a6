#include "live/track/tasks.h"

#include <unistd.h>

#include "live/store/epoch.h"
#include "mmap_ring/sampled_event.h"
#include "mmap_ring/sys/cpus.h"

/* Twice the default vm.max_map_count. No record reports munmap(), so dead mappings pile up. */
#define REGIONS_MAX (1 << 17)

#define ERRNO_MAX 4095

/* An mremap() between its entry and its exit. Another thread may map the old range meanwhile. */
struct mremap_call {
	struct region_move move;
	struct address_space *before;
};

static void mremap_call_free(struct mremap_call *call)
{
	if (call)
		address_space_unref(call->before);
	g_free(call);
}

static void identity_clear(void *identity)
{
	identity_release(((struct thread_identity *)identity)->inherited);
	lifetime_unref(((struct thread_identity *)identity)->lifetime);
}

void identity_release(struct thread_identity *identity)
{
	if (identity)
		g_rc_box_release_full(identity, identity_clear);
}

static void identity_set_comm(struct thread_identity *identity, const char *comm)
{
	g_strlcpy(identity->comm, comm, sizeof(identity->comm));
	identity->named = true;
	if (identity->lifetime && identity->tid == identity->pid)
		lifetime_rename(identity->lifetime, comm);
}

static struct thread_identity *identity_new(int32_t pid, int32_t tid,
					    struct process_lifetime *lifetime, const char *comm)
{
	struct thread_identity *identity = g_rc_box_new0(struct thread_identity);

	identity->pid = pid;
	identity->tid = tid;
	identity->lifetime = lifetime_ref(lifetime);
	if (comm)
		identity_set_comm(identity, comm);
	return identity;
}

static void thread_rename(struct thread *thread, const char *comm)
{
	struct thread_identity *old = thread->identity;

	thread->identity = identity_new(old->pid, old->tid, old->lifetime, comm);
	identity_release(old);
}

static void thread_free(void *data)
{
	struct thread *thread = data;

	mremap_call_free(thread->mremap);
	identity_release(thread->identity);
	g_free(thread);
}

static void process_free(void *data)
{
	struct process *process = data;

	address_space_unref(process->space);
	address_space_unref(process->data);
	snapshot_release(process->snapshot);
	module_unref(process->anonymous);
	lifetime_unref(process->lifetime);
	g_free(process);
}

void tasks_init(struct tasks *tasks, bool local)
{
	bool global_pids = !local || machine_has_global_pids();

	*tasks = (struct tasks){
		.local = local,
		.threads = g_hash_table_new_full(NULL, NULL, NULL, thread_free),
		.processes = g_hash_table_new_full(NULL, NULL, NULL, process_free),
		.modules = module_set_new(),
		.nobody.identity = identity_new(0, 0, NULL, global_pids ? "swapper" : COMM_OUTSIDE),
		.reaped.identity = identity_new(-1, -1, NULL, "[exited]"),
	};
}

void tasks_clear(struct tasks *tasks)
{
	identity_release(tasks->reaped.identity);
	identity_release(tasks->nobody.identity);
	g_hash_table_unref(tasks->threads);
	g_hash_table_unref(tasks->processes);
	module_set_free(tasks->modules);
	g_clear_pointer(&tasks->regions, g_hash_table_unref);
}

void tasks_follow_data(struct tasks *tasks)
{
	tasks->regions = regions_new();
}

struct process *tasks_find_process(const struct tasks *tasks, int32_t pid)
{
	return g_hash_table_lookup(tasks->processes, GINT_TO_POINTER(pid));
}

static struct thread *find_thread(const struct tasks *tasks, int32_t pid, int32_t tid)
{
	struct thread *thread = g_hash_table_lookup(tasks->threads, GINT_TO_POINTER(tid));

	return thread && thread->identity->pid == pid ? thread : NULL;
}

static void end_thread(struct tasks *tasks, struct thread *thread, uint64_t time)
{
	g_queue_unlink(&thread->process->threads, &thread->link);
	g_queue_push_tail_link(&tasks->exited, &thread->link);
	thread->process = NULL;
	thread->changed_at = time;
}

static void end_process(struct tasks *tasks, struct process *process, uint64_t time)
{
	while (process->threads.head)
		end_thread(tasks, process->threads.head->data, time);
	/* From now on, /proc would describe another program. */
	if (snapshot_is_open(process->snapshot) && process->snapshot->pid == process->pid)
		process->snapshot->state = SNAPSHOT_FAILED;
	module_set_end_program(tasks->modules, process->program);
	g_hash_table_remove(tasks->processes, GINT_TO_POINTER(process->pid));
}

static struct process *add_process(struct tasks *tasks, int32_t pid)
{
	struct process *process = g_new0(struct process, 1);

	process->pid = pid;
	process->lifetime = g_atomic_rc_box_new0(struct process_lifetime);
	process->program = module_set_begin_program(tasks->modules);
	g_hash_table_insert(tasks->processes, GINT_TO_POINTER(pid), process);
	return process;
}

static struct process *replace_process(struct tasks *tasks, int32_t pid, uint64_t time)
{
	struct process *old = tasks_find_process(tasks, pid);

	if (old)
		end_process(tasks, old, time);
	return add_process(tasks, pid);
}

static struct thread *add_thread(struct tasks *tasks, struct process *process, int32_t tid,
				 uint64_t time)
{
	struct thread *old = g_hash_table_lookup(tasks->threads, GINT_TO_POINTER(tid));
	struct thread *thread = g_new0(struct thread, 1);

	if (old)
		g_queue_unlink(old->process ? &old->process->threads : &tasks->exited, &old->link);
	thread->identity = identity_new(process->pid, tid, process->lifetime, NULL);
	thread->process = process;
	thread->changed_at = time;
	thread->link.data = thread;
	g_queue_push_tail_link(&process->threads, &thread->link);
	g_hash_table_insert(tasks->threads, GINT_TO_POINTER(tid), thread);
	return thread;
}

static struct process *get_process(struct tasks *tasks, int32_t pid, uint64_t time)
{
	struct process *process = tasks_find_process(tasks, pid);

	if (!process) {
		process = add_process(tasks, pid);
		tasks_invalidate(tasks, process, time);
	}
	return process;
}

struct thread *tasks_thread(struct tasks *tasks, int32_t pid, int32_t tid, uint64_t time)
{
	struct thread *thread;

	if (pid <= 0 || tid <= 0)
		return pid ? &tasks->reaped : &tasks->nobody;
	thread = find_thread(tasks, pid, tid);
	return thread ? thread : add_thread(tasks, get_process(tasks, pid, time), tid, time);
}

static struct mapping make_mapping(struct tasks *tasks, struct process *process,
				   const struct mapped_file *file, uint64_t end, uint64_t offset)
{
	struct mapped_file part = *file;
	struct module *module;

	if (part.identity.inode && !part.identity.build_id_size)
		part.identity.mapped_offset = offset;
	module = module_set_get(tasks->modules, &part, process->program);
	if (module)
		return (struct mapping){ file->address, end, offset, module };
	if (!process->anonymous)
		process->anonymous = module_new(MODULE_ANONYMOUS, "[anon]");
	return (struct mapping){ file->address, end, file->address, process->anonymous };
}

struct mapped_file tasks_mapped_file(const struct record *record)
{
	const struct mmap_record *mmap = &record->mmap;
	struct mapped_file file = { mmap->path, {}, mmap->start, record->time };

	if (mmap->build_id_size) {
		file.identity.build_id_size = MIN(mmap->build_id_size, BUILD_ID_MAX);
		memcpy(file.identity.build_id, mmap->build_id, file.identity.build_id_size);
	} else {
		file.identity.device = mmap->device;
		file.identity.inode = mmap->inode;
		file.identity.inode_generation = mmap->inode_generation;
	}
	return file;
}

/* A process that has just called exec. `lifetime` is that of the former program, or NULL. */
static struct thread *begin_program(struct tasks *tasks, const struct record *record,
				    struct process_lifetime *lifetime)
{
	struct process *process;

	lifetime_ref(lifetime);
	process = replace_process(tasks, record->pid, record->time);
	if (lifetime) {
		lifetime_unref(process->lifetime);
		process->lifetime = lifetime;
	}
	process->root_unknown = tasks->roots_unknown = true;
	process->space = address_space_new(NULL);
	process->data = tasks->regions ? address_space_new(NULL) : NULL;
	return add_thread(tasks, process, record->tid, record->time);
}

/* CPU-wide events keep reporting the mmaps of a task whose per-task events were detached. */
static struct process *find_mapper(struct tasks *tasks, const struct record *record)
{
	struct thread *thread = tasks_thread(tasks, record->pid, record->tid, record->time);
	struct thread_identity *identity;

	if (!thread->detached)
		return thread->process;
	identity = g_rc_box_acquire(thread->identity);
	thread = begin_program(tasks, record, identity->lifetime);
	thread_rename(thread, identity->comm);
	identity_release(identity);
	return thread->process;
}

static void follow_mmap(struct tasks *tasks, const struct record *record)
{
	const struct mmap_record *mmap = &record->mmap;
	struct process *process = find_mapper(tasks, record);
	struct mapped_file file = tasks_mapped_file(record);
	struct mapping mapping = { mmap->start, mmap->start + mmap->length, mmap->offset, NULL };

	if (!process)
		return;
	if (!mmap->data) {
		mapping = make_mapping(tasks, process, &file, mapping.end, mapping.offset);
		address_space_map(&process->space, &mapping);
	}
	if (!process->data)
		return;
	if (address_space_count(process->data) >= REGIONS_MAX)
		tasks_invalidate_data(tasks, process, record->time);
	if (!process->snapshot)
		file.path = regions_true_path(process->data, file.path, mapping.start);
	mapping = regions_mapping(tasks->regions, process->data, file.path, mapping);
	address_space_map(&process->data, &mapping);
	process->data_changed_at = record->time;
}

static void follow_comm(struct tasks *tasks, const struct record *record)
{
	struct thread *thread;

	/*
	 * An exec ends all other threads, and gives the caller the leader's tid without a record.
	 */
	if (record->comm.exec) {
		const struct process *old = tasks_find_process(tasks, record->pid);
		int32_t parent_pid = old ? old->parent_pid : 0;
		const struct thread *before =
			g_hash_table_lookup(tasks->threads, GINT_TO_POINTER(record->tid));
		uint64_t forked_at = before && before->process ? before->forked_at : 0;

		thread = begin_program(tasks, record, old ? old->lifetime : NULL);
		thread->forked_at = forked_at;
		thread->process->parent_pid = parent_pid;
	}
	thread = tasks_thread(tasks, record->pid, record->tid, record->time);
	thread_rename(thread, record->comm.name);
	if (thread->process)
		thread->changed_at = record->time;
}

static void inherit_name(struct thread *child, struct thread_identity *parent)
{
	const char *comm = identity_comm(parent);

	if (comm)
		thread_rename(child, comm);
	else
		child->identity->inherited =
			g_rc_box_acquire(parent->inherited ? parent->inherited : parent);
}

static void follow_fork(struct tasks *tasks, const struct record *record)
{
	const struct fork_record *fork = &record->fork;
	const struct thread *parent =
		tasks_thread(tasks, fork->parent_pid, fork->parent_tid, record->time);
	struct thread_identity *identity = g_rc_box_acquire(parent->identity);
	struct process *process = parent->process;
	struct thread *child;

	if (!process) {
		process = replace_process(tasks, record->pid, record->time);
		tasks_invalidate(tasks, process, record->time);
	} else if (record->pid != fork->parent_pid) {
		const struct process *original = process;

		process = replace_process(tasks, record->pid, record->time);
		process->parent_pid = fork->parent_pid;
		process->space = address_space_ref(original->space);
		process->data = original->data ? address_space_ref(original->data) : NULL;
		process->snapshot =
			original->snapshot ? g_rc_box_acquire(original->snapshot) : NULL;
	}
	if (record->pid == record->tid)
		process->lifetime->start_time = record->time;
	child = add_thread(tasks, process, record->tid, record->time);
	child->forked_at = record->time;
	if (identity->pid > 0)
		inherit_name(child, identity);
	identity_release(identity);
}

const char *tasks_detached_comm(const struct tasks *tasks, const struct record *record)
{
	const struct thread *thread = find_thread(tasks, record->pid, record->tid);
	const struct process *process = thread ? thread->process : NULL;

	return process && !process->snapshot && !address_space_count(process->space)
		       ? identity_comm(thread->identity)
		       : NULL;
}

static void follow_exit(struct tasks *tasks, const struct record *record)
{
	struct thread *thread = tasks_thread(tasks, record->pid, record->tid, record->time);
	struct process *process = thread->process;

	if (!process)
		return;
	thread->detached = tasks_detached_comm(tasks, record);
	end_thread(tasks, thread, record->time);
	if (process->threads.length)
		return;
	process->lifetime->short_lived =
		!thread->detached && process->lifetime->start_time &&
		record->time < process->lifetime->start_time + SHORT_LIFETIME;
	end_process(tasks, process, record->time);
}

static void follow_attach(struct tasks *tasks, const struct record *record)
{
	const struct thread *thread = find_thread(tasks, record->pid, record->tid);

	if (!thread || !thread->process)
		add_thread(tasks, get_process(tasks, record->pid, record->time), record->tid,
			   record->time);
}

static void follow_uid(struct tasks *tasks, const struct record *record)
{
	get_process(tasks, record->pid, record->time)->uid_changed_at = record->time;
}

void tasks_follow(struct tasks *tasks, const struct record *record)
{
	static void (*const followers[])(struct tasks *, const struct record *) = {
		[RECORD_MMAP] = follow_mmap,	 [RECORD_COMM] = follow_comm,
		[RECORD_FORK] = follow_fork,	 [RECORD_EXIT] = follow_exit,
		[RECORD_ATTACH] = follow_attach, [RECORD_UID] = follow_uid,
	};

	if (record->pid > 0 && record->tid > 0)
		followers[record->kind](tasks, record);
}

void tasks_forget_exited(struct tasks *tasks, uint64_t now)
{
	const struct thread *oldest;

	if (tasks->regions)
		regions_sweep(tasks->regions);
	while ((oldest = g_queue_peek_head(&tasks->exited)) &&
	       oldest->changed_at + EXITED_KEPT < now) {
		g_queue_pop_head_link(&tasks->exited);
		g_hash_table_remove(tasks->threads, GINT_TO_POINTER(oldest->identity->tid));
	}
}

static uint64_t whole_pages(uint64_t size)
{
	uint64_t mask = sysconf(_SC_PAGESIZE) - 1;

	return (size + mask) & ~mask;
}

static void follow_mremap_entry(struct thread *thread, const uint64_t *arguments)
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

static void follow_mremap_exit(struct tasks *tasks, struct thread *thread, uint64_t result,
			       uint64_t time)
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

/* Memory that mremap() moves or grows is followed by its tracepoints, or else by reading /proc. */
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
		follow_mremap_entry(thread, values);
	else if (thread->process)
		follow_mremap_exit(tasks, thread, values[0], record->time);
}

static void correct_data(struct tasks *tasks, struct process *process,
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
	/*
	 * It may have called exec unseen, so its inodes no longer identify the files that it
	 * mapped.
	 */
	module_set_end_program(tasks->modules, process->program);
	process->program = module_set_begin_program(tasks->modules);
}

void tasks_invalidate_data(struct tasks *tasks, struct process *process, uint64_t time)
{
	/* Its code mappings may be waiting for the snapshot that is about to be replaced. */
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
		thread = add_thread(tasks, process, read->tid, reading->began);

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
			end_thread(tasks, link->data, reading->ended);
	}
}

/* Adjacent mappings merge in /proc, so a record may cover only a part. The rest is older. */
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

		/* If a record reported this mapping, the samples from before it ran other code. */
		if (!read->data &&
		    !address_space_overlaps(process->space, mapping.start, mapping.end)) {
			mapping =
				make_mapping(tasks, process, &read->file, read->end, read->offset);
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
			correct_data(tasks, process, reading);
		return;
	}
	/* The reading is too old to be checked against later exits or losses, so read again. */
	if (reading->began + EXITED_KEPT < now ||
	    (process && process->invalidated_at > reading->began)) {
		if (process)
			process->snapshot->state = SNAPSHOT_WANTED;
		return;
	}
	if (!process) {
		process = add_process(tasks, reading->pid);
		tasks_invalidate(tasks, process, reading->began);
	}
	process->parent_pid = reading->parent_pid;
	apply_threads(tasks, process, reading);
	/* A main thread that has exited still gives the process its name. */
	if (!process->lifetime->renames && *reading->comm)
		lifetime_rename(process->lifetime, reading->comm);
	if (!process->threads.length) {
		end_process(tasks, process, reading->ended);
		return;
	}
	apply_mappings(tasks, process, reading);
	process->snapshot->state = SNAPSHOT_DONE;
}
