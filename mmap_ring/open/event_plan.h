/*
 * A plan holds the arguments of perf_event_open() for one event: its attributes, and the tasks or
 * CPUs to open it on. It is a plain value, so a fallback is tried on a copy. Main thread.
 */
#pragma once

#include "config/settings.h"
#include "mmap_ring/events/event.h"
#include "mmap_ring/open/dump_levels.h"
#include "mmap_ring/sampled_event.h"
#include "mmap_ring/sys/cpus.h"

/* Each role has its own ring on a CPU, so that an overflow tells which kind of record it cost. */
enum role {
	ROLE_TRACKING, /* mmap, comm, fork and exit */
	ROLE_SAMPLES,
	ROLE_COUNT,
};

enum scope {
	SCOPE_SYSTEM,
	SCOPE_CGROUP,
	SCOPE_TASKS, /* -p and -t */
	SCOPE_USER,
	SCOPE_OWN, /* all of the system that a user without privilege may see */
	SCOPE_COMMAND,
};

/* Which CPUs an event is opened on. */
enum cpu_choice {
	CPUS_SAMPLED,
	CPUS_OTHERS,
	CPUS_ALL, /* and for every task, whatever the run's scope */
};

struct plan {
	const struct settings *settings;
	const struct machine *machine;
	struct event event;
	uint16_t index;	    /* among the run's sampled events; EVENT_ANY if it takes no samples */
	const char *filter; /* or NULL */
	enum scope scope;
	enum cpu_choice on_cpus;
	bool stacks;   /* from the settings, or added on demand */
	bool named;    /* it is not the default event */
	bool filtered; /* its events are on whole CPUs, and records outside the scope are dropped */
	bool names_pmu;	  /* on a hybrid CPU, config must carry the PMU's type */
	bool follows;	  /* the first plan has decided the scope */
	bool later_level; /* not the first dump level, so no exec enables it */
	bool on_demand;	  /* it replaces the samples of a running plan, not its tracking */
	bool supplement;  /* it is for one running thread, and is not inherited */
	bool has_leader;  /* it samples in a group behind Intel's mem-loads-aux */
	unsigned int least_precision; /* no fallback goes below it */
	struct perf_event_attr attrs[ROLE_COUNT];
};

/* The plan for a kernel that refuses nothing. An error is in the domain G_OPTION_ERROR. */
bool plan_init(struct plan *plan, const struct settings *settings, const struct machine *machine,
	       const struct event *event, GError **error);

/* Turns a plan for tasks into one for whole CPUs, whose records ktop filters. */
bool plan_make_filtered(struct plan *plan, GError **error);

/* Turns a plan without stacks into the one for on-demand stacks. */
bool plan_add_stacks(struct plan *plan, GError **error);

/* The plan of an event that only reports the context switches in the scope of `first`. */
struct plan plan_switches(const struct plan *first);

/* Whether the event takes a sample for every occurrence, unless told otherwise. */
bool plan_samples_every_hit(const struct event *event);

bool plan_is_cpu_wide(const struct plan *plan);

/* Whether its samples only end the calls of --latency, and so need no stacks. */
bool plan_ends_calls(const struct plan *plan);

bool plan_begins_function_calls(const struct plan *plan);

/*
 * CPUs that were offline at the start count only in a CPU-wide plan. An event that is opened on a
 * task later would miss its existing children.
 */
static inline const struct cpu *plan_cpus_end(const struct plan *plan)
{
	return plan_is_cpu_wide(plan) ? machine_possible_end(plan->machine)
				      : machine_end(plan->machine);
}

/* Whether the event only helps --off-cpu or --mem, and is never shown. */
static inline bool plan_is_auxiliary(const struct plan *plan)
{
	return plan->index >= EVENT_MREMAP_EXIT && plan->index != EVENT_ANY;
}

/* Whether the event is sampled on `cpu`. */
bool plan_covers(const struct plan *plan, const struct cpu *cpu);

/* Whether every occurrence is a sample, so that none may be missed or doubled. */
bool plan_is_exact(const struct plan *plan);

/* Whether it takes no stacks, and has a second level with LEAF_DUMP_SIZE. */
bool plan_has_leaf_level(const struct plan *plan);

/* Whether it has an event for each dump level. If not, one event serves at all levels. */
bool plan_grows(const struct plan *plan);

/* All the dump levels that the settings allow. The first is the plan as it stands. */
struct dump_levels plan_dump_levels(const struct plan *plan);

/* The plan of one level's events. */
struct plan plan_on_level(const struct plan *plan, const struct dump_level *level);

/* The attributes to open on `cpu`. The event starts disabled. */
struct perf_event_attr plan_attr(const struct plan *plan, enum role role, const struct cpu *cpu);

/*
 * Opens the event, without or with its filter. Returns a descriptor or -errno. `*leader` becomes
 * that of its group's leader, or -1. Enable such an event with PERF_IOC_FLAG_GROUP.
 */
int plan_open_unfiltered(const struct plan *plan, enum role role, const struct cpu *cpu, pid_t pid,
			 unsigned long flags, int *leader);
int plan_open(const struct plan *plan, enum role role, const struct cpu *cpu, pid_t pid,
	      unsigned long flags, int *leader);
void plan_close(const struct kernel *kernel, int fd, int leader);

/* The attributes of an event that counts nothing and only holds a ring of `size` bytes. */
struct perf_event_attr plan_ring_attr(const struct plan *plan, uint64_t size);

/* Nanoseconds between two samples on a busy CPU; at the kernel's limit if the plan cannot tell. */
uint64_t plan_interval(const struct plan *plan);

/* Bytes in a sample whose chain has up to `frames` frames. */
uint64_t plan_sample_size(const struct plan *plan, uint32_t frames);

/* How many events the plan is opened as, at each dump level: a clock may be several timers. */
unsigned int plan_timer_count(const struct plan *plan);

/* Turns the plan of a level into that of one of its timers, if it has several. */
void plan_choose_timer(struct plan *plan, unsigned int timer);
