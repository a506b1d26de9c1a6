/*
 * Tracks the kernel's count of CPU time for each sampled process, in the modes that one event can
 * see. Where only some threads of a process are sampled, each thread has an account of its own.
 * Collector thread.
 */
#pragma once

#include "live/store/slice.h"
#include "live/track/tasks.h"
#include "mmap_ring/sampled_event.h"

/*
 * Reads the kernel's own count of the CPU time of a process or thread. It needs no privilege. Any
 * thread.
 */

struct task_clock {
	uint64_t runtime; /* the scheduler's sum_exec_runtime */
	/* What timer ticks found, in nanoseconds. Only read where an event cannot see it all. */
	uint64_t user; /* guest time too */
	uint64_t system;
	uint64_t guest;
};

/* With a `tid` of 0, of the whole process. False if the task has gone; a zombie still answers. */
bool task_clock_read(struct task_clock *clock, int32_t pid, int32_t tid, struct cpu_modes modes);

/* The time between two readings that was spent in those modes. */
uint64_t task_clock_time_in(const struct task_clock *from, const struct task_clock *to,
			    struct cpu_modes modes);

/* Some samples of a CPU-time event, and the time that they stand for. */
struct sampled_time {
	uint64_t time;
	uint64_t weight;
	uint64_t ticks;
};

static inline void sampled_time_add(struct sampled_time *sum, const struct sampled_time *part)
{
	sum->time += part->time;
	sum->weight += part->weight;
	sum->ticks += part->ticks;
}

struct cpu_account {
	uintptr_t key;
	int32_t pid;
	int32_t tid; /* 0 for a whole process */
	struct process_lifetime
		*lifetime; /* NULL for the idle task and for tasks that were reaped */
	struct task_clock baseline;
	bool has_baseline;
	bool gone;
	uint64_t seen; /* since the baseline, as of the last reading */
	uint64_t read_at;
	struct sampled_time measured; /* all readings so far */
	uint64_t ahead;		      /* read, but of a time whose samples are yet to come */
	uint64_t excess;	      /* more than its slice had room or samples for */
	uint64_t round;		      /* the last round of readings that included it */
	unsigned int users;
	bool threaded; /* it can have more time than a slice is long */
	bool sampled;  /* since the last sweep */

	uint64_t recent_until;			 /* 0 unless it is read without samples */
	struct epoch_samples last_epoch_samples; /* of its heaviest entry in the last slice that had
						    any; or zeroed */
	struct entry last_entry;
};

struct cpu_accounts {
	const struct tasks *tasks;
	const GArray *cpus; /* the only ones that are sampled, or NULL */
	struct cpu_modes modes;
	bool by_thread;
	uint64_t start;
	unsigned int cpu_count;
	GHashTable *by_key;
	GArray *baselines; /* of the tasks that were there at the start, by id */
};

/* Reads the clocks of `processes`, which are pid_t. The fields down to `by_thread` must be set. */
void cpu_accounts_start(struct cpu_accounts *accounts, const GArray *processes);
void cpu_accounts_clear(struct cpu_accounts *accounts);

/* The key of a task's account. A pid alone will not do, since pids are reused. */
static inline uintptr_t cpu_accounts_key(const struct cpu_accounts *accounts, int32_t tid,
					 const struct process_lifetime *lifetime)
{
	return accounts->by_thread || !lifetime ? (uintptr_t)tid : (uintptr_t)lifetime;
}

struct cpu_account *cpu_accounts_get(struct cpu_accounts *accounts,
				     const struct thread_identity *identity);

/* The time since the last reading. False if the kernel cannot tell it. */
bool cpu_accounts_read(const struct cpu_accounts *accounts, struct cpu_account *account,
		       uint64_t now, uint64_t *time);

/* Forgets the tasks that have ended and have had no sample since the last call. */
void cpu_accounts_sweep(struct cpu_accounts *accounts);
