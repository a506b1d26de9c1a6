/*
 * The evidence is all that is known of a range, summed up for weighing: by group, by thread and by
 * activity. A group is the processes of one name in one cgroup. Display thread.
 */
#pragma once

#include "live/query/resource_table.h"
#include "live/why/activity.h"
#include "live/why/findings.h"
#include "live/why/peers.h"

struct thread_times {
	int32_t pid;
	int32_t tid;
	bool is_kernel_thread;
	uint64_t times[ACTIVITY_COUNT]; /* nanoseconds */
	uint32_t waits[ACTIVITY_COUNT]; /* with one that was under way at the start */
	struct socket_peer peer;	/* looked up only if it waits long on a socket */
};

/* The time of one thread in one activity and function. The names are interned, or NULL. */
struct place {
	const struct thread_times *thread;
	enum activity activity;
	char *function; /* the application's own if the stack names one, else the innermost */
	char *callee;	/* what the application's function called */
	bool in_application;
	uint64_t time;
};

struct cpu_times {
	uint64_t ran;
	uint64_t queued;
};

struct group {
	char *comm;   /* interned, like the next */
	char *cgroup; /* or NULL */
	GPtrArray *threads;
	GArray *places;
	GArray *cpus;	      /* struct cpu_times, by CPU */
	GPtrArray *processes; /* its struct process_row */
};

struct evidence {
	GPtrArray *groups;
	struct resource_table *resources;
	uint64_t span; /* that the threads' times are of */
	unsigned int cpus;
	double own_cores; /* that ktop used */
	bool has_waits;
	bool sees_kernel;
	bool chosen; /* the user named the processes, so even their quiet waits are of interest */
	const struct pressure *pressure; /* of the target; NULL if none is the target's */
};

struct evidence *evidence_gather(struct history *history, const struct event_info *events,
				 const struct query *query, enum findings_depth depth);
void evidence_free(struct evidence *evidence);

/* The parts of that. It takes over the resources. */
struct evidence *evidence_new(struct resource_table *resources);
struct group *evidence_add_group(struct evidence *evidence, const char *comm, const char *cgroup);
struct cpu_times *group_cpu_times(struct group *group, uint16_t cpu);

/* `activities` is a set. */
uint64_t thread_time(const struct thread_times *thread, unsigned int activities);
uint32_t thread_waits(const struct thread_times *thread, unsigned int activities);

/* Whether it has come back to them, rather than spent the range in one wait. */
static inline bool thread_repeats(const struct thread_times *thread, unsigned int activities)
{
	return thread_waits(thread, activities) > 1;
}

/*
 * Takes away its time in the queue if the waking of idle CPUs can explain it. `busy` is the share
 * of the machine's time in which they were not idle.
 */
void thread_discount_wake_ups(struct thread_times *thread, double busy);

/* The mean number of its threads in those activities. */
double group_load(const struct evidence *evidence, const struct group *group,
		  unsigned int activities);

/* Of its processes together, for each second; or with a sum of nanoseconds, in those. */
double group_rate(const struct evidence *evidence, const struct group *group, enum process_sum sum);

/* The CPU time that it used. */
double group_cores(const struct evidence *evidence, const struct group *group);

/* The busiest of its processes that the limit binds, or NULL. */
const struct process_row *group_find_limited(const struct group *group,
					     const struct cgroup_limit *limit);
