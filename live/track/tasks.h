/*
 * The threads and processes of the machine, as of the record being handled. Collector thread.
 *
 * Records tell everything about a process from its exec on. What happened before ktop started is
 * learnt from a snapshot of /proc, which fills in the lower layer of the address space and the
 * names of threads. Both are shared by reference, so a child that was forked meanwhile and a parked
 * sample get the result too.
 */
#pragma once

#include "config/settings.h"
#include "live/store/process_lifetime.h"
#include "live/track/proc_reading.h"
#include "mmap_ring/record.h"
#include "symbols/core/data_regions.h"

/* A thread under one name; a rename makes a new identity. A GRcBox. */
struct thread_identity {
	int32_t pid;
	int32_t tid;
	char comm[COMM_SIZE];
	bool named;
	struct process_lifetime *lifetime; /* NULL without a process */
	struct thread_identity *inherited; /* from a parent whose name was not known yet */

	/* Caches its index in the current epoch. */
	uint64_t epoch_serial;
	const char *interned_comm;
	unsigned int interned_renames;
	uint32_t task;
};

/* A GRcBox. */
struct proc_snapshot {
	int32_t pid;
	enum {
		SNAPSHOT_WANTED,
		SNAPSHOT_REQUESTED,
		SNAPSHOT_DONE,
		SNAPSHOT_FAILED
	} state;
	uint64_t requested_at;
	struct address_space *space;
	struct address_space *data;
};

struct process {
	int32_t pid;
	int32_t parent_pid;
	struct process_lifetime *lifetime;
	uint64_t program;
	uint64_t invalidated_at; /* when what was known of it was last thrown away */
	uint64_t uid_changed_at; /* so it was a target for only a part of the time; or 0 */
	bool root_unknown;	 /* it has called exec since requests_learn_roots() */
	struct address_space *space;
	struct address_space *data;	/* data mappings; NULL unless they are tracked */
	struct proc_snapshot *snapshot; /* NULL once an exec has been seen */
	uint64_t data_changed_at;	/* by a record */
	uint64_t data_checked_at;	/* when /proc was last read to check `data` */
	struct module *anonymous;
	GQueue threads;
};

struct thread {
	struct thread_identity *identity;
	struct process *process;    /* NULL after its exit; it can still run for a while */
	uint64_t changed_at;	    /* by its birth, a new name or its exit */
	uint64_t forked_at;	    /* 0 if no FORK record told of it */
	bool detached;		    /* its exit record came from an exec */
	struct mremap_call *mremap; /* or NULL */
	GList link;		    /* in its process, or among the exited */
};

struct tasks {
	bool local; /* they run on this machine now, so /proc describes them */

	GHashTable *threads;   /* by tid */
	GHashTable *processes; /* by pid */
	GQueue exited;
	bool roots_unknown; /* of some process */
	bool traces_mremap;
	struct module_set *modules;
	GHashTable *regions;  /* NULL unless data mappings are followed */
	struct thread nobody; /* pid 0 */
	struct thread reaped; /* pid -1 */
};

void tasks_init(struct tasks *tasks, bool local);
void tasks_clear(struct tasks *tasks);

/* Before the first record, for data addresses. */
void tasks_follow_data(struct tasks *tasks);

/* Takes a record of kind MMAP, COMM, FORK, EXIT, ATTACH or UID. */
void tasks_follow(struct tasks *tasks, const struct record *record);

/*
 * For an EXIT record that has yet to be followed: the name of the program, if it comes from the
 * middle of an exec; else NULL. That is where the kernel takes its per-task events from a task that
 * is no longer dumpable, as with a setuid program. The task goes on.
 */
const char *tasks_detached_comm(const struct tasks *tasks, const struct record *record);

/* Takes a sample of EVENT_MREMAP_ENTRY or EVENT_MREMAP_EXIT. */
void tasks_follow_mremap(struct tasks *tasks, const struct record *record);

/* What an MMAP record says of its file. */
struct mapped_file tasks_mapped_file(const struct record *record);

/* An unknown thread is added. If its process is unknown too, that gets a snapshot. */
struct thread *tasks_thread(struct tasks *tasks, int32_t pid, int32_t tid, uint64_t time);
struct process *tasks_find_process(const struct tasks *tasks, int32_t pid);

/* Forgets the threads that exited long enough ago, and the data regions that nothing maps. */
void tasks_forget_exited(struct tasks *tasks, uint64_t now);

/* Discards what is known of the process's mappings, and starts a new snapshot. */
void tasks_invalidate(struct tasks *tasks, struct process *process, uint64_t time);

/* The same for its data mappings alone. */
void tasks_invalidate_data(struct tasks *tasks, struct process *process, uint64_t time);

/* After lost records: every process, and its threads' names too. */
void tasks_invalidate_all(struct tasks *tasks, uint64_t time);

/* Call it once the records up to reading->ended have been followed. */
void tasks_apply_reading(struct tasks *tasks, const struct proc_reading *reading, uint64_t now);

void identity_release(struct thread_identity *identity);
void snapshot_release(struct proc_snapshot *snapshot);

static inline bool snapshot_is_open(const struct proc_snapshot *snapshot)
{
	return snapshot && snapshot->state < SNAPSHOT_DONE;
}

/* NULL while its name is unknown. */
static inline const char *identity_comm(const struct thread_identity *identity)
{
	if (identity->inherited && !identity->named)
		identity = identity->inherited;
	return identity->named ? identity->comm : NULL;
}

/* Samples go on after a thread's EXIT record, while it frees its memory. */
#define EXITED_KEPT (5 * NSEC_PER_SEC)
