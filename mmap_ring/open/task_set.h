/*
 * The processes and threads that are targets. Fork, exec and exit records update the set by the
 * rules that the kernel uses for attr.inherit. Main thread, then the collector.
 */
#pragma once

#include "mmap_ring/open/target_threads.h"
#include "mmap_ring/record.h"

struct member_thread {
	pid_t tid;
	bool sampled;	  /* if not, it only shares its mappings with one that is */
	uint64_t gone_at; /* when it was first missed in /proc; or 0 */
	struct member_process *process;
	GList link;
};

struct member_process {
	pid_t pid;
	bool whole;	/* all its threads are sampled, and later ones will be */
	bool in_exec;	/* it has called exec, and mapped nothing since */
	bool other_uid; /* with -u: it has another user id now, so it is only tracked */
	uint64_t since; /* when it was added */
	GQueue threads;
};

struct task_set {
	GHashTable *processes; /* by pid */
	GHashTable *threads;   /* by tid */
	unsigned int sampled;  /* threads */
	bool inherits;
};

void task_set_init(struct task_set *set, bool inherits);
void task_set_clear(struct task_set *set);

static inline struct member_process *task_set_process(const struct task_set *set, pid_t pid)
{
	return g_hash_table_lookup(set->processes, GINT_TO_POINTER(pid));
}

struct member_thread *task_set_thread(const struct task_set *set, pid_t pid, pid_t tid);

static inline bool task_set_samples(const struct task_set *set, pid_t pid, pid_t tid)
{
	const struct member_process *process = task_set_process(set, pid);
	const struct member_thread *thread;

	/* A thread that has been reaped has a tid of -1. */
	if (!process || process->whole)
		return process && tid > 0;
	thread = task_set_thread(set, pid, tid);
	return thread && thread->sampled;
}

/* False if it is there already. */
bool task_set_add(struct task_set *set, const struct target *target, uint64_t time);

/* A process goes with its last thread. */
void task_set_remove(struct task_set *set, struct member_thread *thread);

/* Takes a record of kind MMAP, COMM, FORK or EXIT. Returns whether it is about a member. */
bool task_set_follow(struct task_set *set, const struct record *record);

/* Reports that a thread has become a target, or has ceased to be one, with no record to say so. */
void task_set_report(enum record_kind kind, pid_t pid, pid_t tid, uint64_t time,
		     record_handler *handle, void *context);
