#include "live/track/tasks.h"

#include "live/store/outside.h"
#include "mmap_ring/sys/cpus.h"

/* Twice what the kernel allows by default. No record tells of munmap, so dead ones pile up. */
#define REGIONS_MAX (1 << 17)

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

void identity_set_comm(struct thread_identity *identity, const char *comm)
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

void thread_rename(struct thread *thread, const char *comm)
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
	regions_free(tasks->regions);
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

void tasks_end_thread(struct tasks *tasks, struct thread *thread, uint64_t time)
{
	g_queue_unlink(&thread->process->threads, &thread->link);
	g_queue_push_tail_link(&tasks->exited, &thread->link);
	thread->process = NULL;
	thread->changed_at = time;
}

void tasks_end_process(struct tasks *tasks, struct process *process, uint64_t time)
{
	while (process->threads.head)
		tasks_end_thread(tasks, process->threads.head->data, time);
	/* From now on, /proc would describe another program. */
	if (snapshot_is_open(process->snapshot) && process->snapshot->pid == process->pid)
		process->snapshot->state = SNAPSHOT_FAILED;
	module_set_end_program(tasks->modules, process->program);
	g_hash_table_remove(tasks->processes, GINT_TO_POINTER(process->pid));
}

struct process *tasks_add_process(struct tasks *tasks, int32_t pid)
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
		tasks_end_process(tasks, old, time);
	return tasks_add_process(tasks, pid);
}

struct thread *tasks_add_thread(struct tasks *tasks, struct process *process, int32_t tid,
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
		process = tasks_add_process(tasks, pid);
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
	return thread ? thread : tasks_add_thread(tasks, get_process(tasks, pid, time), tid, time);
}

struct mapping tasks_mapping(struct tasks *tasks, struct process *process,
			     const struct mapped_file *file, uint64_t end, uint64_t offset)
{
	struct module *module = module_set_get(tasks->modules, file, process->program);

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

/* A process that has just called exec. `life` is that of the former program, or NULL. */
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
	return tasks_add_thread(tasks, process, record->tid, record->time);
}

/* Events on whole CPUs go on to report what a detached task maps. */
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
		mapping = tasks_mapping(tasks, process, &file, mapping.end, mapping.offset);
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

	/* An exec ends all other threads, and gives the caller the leader's tid unrecorded. */
	if (record->comm.exec) {
		const struct process *old = tasks_find_process(tasks, record->pid);
		int32_t parent_pid = old ? old->parent_pid : 0;

		thread = begin_program(tasks, record, old ? old->lifetime : NULL);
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
	child = tasks_add_thread(tasks, process, record->tid, record->time);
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
	tasks_end_thread(tasks, thread, record->time);
	if (process->threads.length)
		return;
	process->lifetime->short_lived =
		!thread->detached && process->lifetime->start_time &&
		record->time < process->lifetime->start_time + SHORT_LIFETIME;
	tasks_end_process(tasks, process, record->time);
}

static void follow_attach(struct tasks *tasks, const struct record *record)
{
	const struct thread *thread = find_thread(tasks, record->pid, record->tid);

	if (!thread || !thread->process)
		tasks_add_thread(tasks, get_process(tasks, record->pid, record->time), record->tid,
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
