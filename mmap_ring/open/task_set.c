#include "mmap_ring/open/task_set.h"

void task_set_init(struct task_set *set, bool inherits)
{
	*set = (struct task_set){
		.processes = g_hash_table_new_full(NULL, NULL, NULL, g_free),
		.threads = g_hash_table_new_full(NULL, NULL, NULL, g_free),
		.inherits = inherits,
	};
}

void task_set_clear(struct task_set *set)
{
	g_clear_pointer(&set->threads, g_hash_table_unref);
	g_clear_pointer(&set->processes, g_hash_table_unref);
}

static struct member_thread *find_tid(const struct task_set *set, pid_t tid)
{
	return g_hash_table_lookup(set->threads, GINT_TO_POINTER(tid));
}

struct member_thread *task_set_thread(const struct task_set *set, pid_t pid, pid_t tid)
{
	struct member_thread *thread = find_tid(set, tid);

	return thread && thread->process->pid == pid ? thread : NULL;
}

void task_set_remove(struct task_set *set, struct member_thread *thread)
{
	struct member_process *process = thread->process;

	set->sampled -= thread->sampled;
	g_queue_unlink(&process->threads, &thread->link);
	g_hash_table_remove(set->threads, GINT_TO_POINTER(thread->tid));
	if (!process->threads.length)
		g_hash_table_remove(set->processes, GINT_TO_POINTER(process->pid));
}

static void remove_process(struct task_set *set, pid_t pid)
{
	for (struct member_process *process; (process = task_set_process(set, pid));)
		task_set_remove(set, process->threads.head->data);
}

bool task_set_add(struct task_set *set, const struct target *target, uint64_t time)
{
	struct member_thread *thread = find_tid(set, target->tid);
	struct member_process *process;

	if (thread && thread->process->pid == target->pid)
		return false;
	if (thread)
		task_set_remove(set, thread);
	process = task_set_process(set, target->pid);
	if (!process) {
		process = g_new(struct member_process, 1);
		*process = (struct member_process){ target->pid, .whole = set->inherits,
						    .since = time };
		g_hash_table_insert(set->processes, GINT_TO_POINTER(target->pid), process);
	}
	thread = g_new(struct member_thread, 1);
	*thread = (struct member_thread){ target->tid, target->sampled, .process = process,
					  .link.data = thread };
	g_hash_table_insert(set->threads, GINT_TO_POINTER(target->tid), thread);
	g_queue_push_tail_link(&process->threads, &thread->link);
	process->whole &= target->sampled;
	set->sampled += target->sampled;
	return true;
}

static bool follow_fork(struct task_set *set, const struct record *record)
{
	const struct fork_record *fork = &record->fork;
	const struct member_process *known = task_set_process(set, record->pid);
	struct target child = { record->tid, record->pid,
				set->inherits &&
					task_set_samples(set, fork->parent_pid, fork->parent_tid) };

	/* Its pid has gone to another process, unless it was found in /proc after this record. */
	if (known && record->pid == record->tid && known->since < record->time) {
		remove_process(set, record->pid);
		known = NULL;
	}
	if (known || child.sampled)
		task_set_add(set, &child, record->time);
	return known || child.sampled;
}

/* The other threads have exited by now, and the caller has taken the leader's tid unrecorded. */
static void follow_exec(struct task_set *set, const struct member_process *process)
{
	struct target leader = { process->pid, process->pid, false };
	uint64_t since = process->since;

	for (const GList *link = process->threads.head; link; link = link->next)
		leader.sampled |= ((const struct member_thread *)link->data)->sampled;
	remove_process(set, leader.pid);
	task_set_add(set, &leader, since);
	task_set_process(set, leader.pid)->in_exec = true;
}

bool task_set_follow(struct task_set *set, const struct record *record)
{
	struct member_process *process = task_set_process(set, record->pid);
	struct member_thread *thread;

	if (record->kind == RECORD_FORK)
		return record->pid > 0 && follow_fork(set, record);
	if (!process)
		return false;
	if (record->kind == RECORD_MMAP)
		process->in_exec = false;
	else if (record->kind == RECORD_COMM && record->comm.exec)
		follow_exec(set, process);
	else if (record->kind == RECORD_EXIT &&
		 (thread = task_set_thread(set, record->pid, record->tid)))
		task_set_remove(set, thread);
	return true;
}

void task_set_report(enum record_kind kind, pid_t pid, pid_t tid, uint64_t time,
		     record_handler *handle, void *context)
{
	handle(context, &(struct record){ .kind = kind, .time = time, .pid = pid, .tid = tid });
}
