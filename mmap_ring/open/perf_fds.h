/*
 * The perf_event descriptors of a run. There is one for each ring, each event and dump level that
 * writes to it and, unless the plan is CPU-wide, each target thread. The main thread opens them.
 * The collector enables, disables and reads them.
 */
#pragma once

#include "mmap_ring/open/cpu_rings.h"
#include "mmap_ring/open/reserved_events.h"
#include "mmap_ring/open/target_threads.h"

struct perf_fd {
	int fd;
	int leader; /* see plan_open() */
	unsigned int level;
	unsigned int owner; /* identifies its target, since tids are reused; 0 for a CPU */
	const struct plan *plan;
	uint64_t lost; /* as last read, where events share a ring */
	bool supplement;
	bool was_enabled; /* by ktop, and not by an exec */
	bool only_tracks; /* its target is not sampled */

	/* For counter_times_read(): whether it may have run since the last call, and its times
	 * then. */
	bool in_use;
	uint64_t time_enabled;
	uint64_t time_running;
};

/* An event of a target that is polled: it gives POLLHUP when all that inherited it have exited. */
struct exit_watch {
	int fd;
	unsigned int owner;
};

struct perf_fds {
	const struct kernel *kernel;
	const struct cpu_rings *rings;
	struct reserved_events *reserved; /* opened along with each target; or NULL */
	struct dump_levels dump_levels;	  /* those that have events */
	GPtrArray *fds;			  /* for each ring, a GArray of struct perf_fd */
	const struct plan *refused;	  /* the last that would not open */
	bool waits_paused;		  /* the off-CPU event stays disabled at every level */
	bool wakings_paused;
	int cgroup;		 /* with -G, else -1 */
	uint64_t *former_losses; /* for each ring, the losses of closed events */
	uint64_t former_time;	 /* time running of closed events, on sampled CPUs */
	GArray *processes;	 /* pid_t; NULL if CPU-wide */
	GArray *exit_watches;
	unsigned int next_owner;
	unsigned int denied; /* threads left out at the start for lack of permission */
};

/* They start disabled. Close also after a failure. */
bool perf_fds_open(struct perf_fds *perf_fds, const struct cpu_rings *rings,
		   struct reserved_events *reserved, pid_t command, GError **error);

/* The same for on-demand stacks of tasks: it takes over the reserved events. */
bool perf_fds_adopt(struct perf_fds *perf_fds, const struct cpu_rings *rings,
		    struct reserved_events *reserved, GError **error);
void perf_fds_close(struct perf_fds *perf_fds);

/* Opens the events of one more target, disabled. Returns 0 or an errno. */
int perf_fds_add(struct perf_fds *perf_fds, const struct target *target, unsigned int owner);

/* Opens a thread's supplement and starts it: see program_events.h. Returns 0 or an errno. */
int perf_fds_add_supplement(struct perf_fds *perf_fds, pid_t tid, unsigned int owner,
			    unsigned int level);

/* Gives the ring's program to the events that are open already. */
void perf_fds_attach_program(const struct perf_fds *perf_fds, unsigned int ring);

/* The sum of what a ring's open events have counted. */
uint64_t perf_fds_count(const struct perf_fds *perf_fds, unsigned int ring);

/* Closes the events, reserved ones too, whose owners are from `first` to `last`. */
void perf_fds_remove(struct perf_fds *perf_fds, unsigned int first, unsigned int last);

/* Closes all events of a probe, reserved ones too. Their losses still count. */
void perf_fds_close_probe(struct perf_fds *perf_fds, uint16_t event);

/* Opens them again, disabled: on a thread, or with -1 on whole CPUs. Returns 0 or an errno. */
int perf_fds_reopen_probe(struct perf_fds *perf_fds, uint16_t event, pid_t tid);

/* Whether the ring's events are CPU-wide, and so stop for good when their CPU goes offline. */
bool perf_fds_are_on_cpu(const struct perf_fds *perf_fds, unsigned int ring);

/* Replaces such events with new ones, which start disabled. Returns 0 or an errno. */
int perf_fds_renew(struct perf_fds *perf_fds, unsigned int ring);

#define PERF_FDS_OFF DUMP_LEVELS_MAX

/*
 * Enables the events of one level, and disables all others of the role. Tracking events have only
 * level 0. This also reaches inherited events, except those of a fork that is in progress.
 */
void perf_fds_switch(const struct perf_fds *perf_fds, enum role role, unsigned int level);

/* The same for one event's ring group. Auxiliary events otherwise follow the tracking events. */
void perf_fds_switch_event(const struct perf_fds *perf_fds, uint16_t event, unsigned int level);

/* Brings one ring's events into the state of a run that samples at `level`. */
void perf_fds_resume(const struct perf_fds *perf_fds, unsigned int ring, unsigned int level);

/* The same for all rings, but only for the events whose owner is `first` or later. */
void perf_fds_start_from(const struct perf_fds *perf_fds, unsigned int first, unsigned int level);

/* Enables a level's events where they have rings of their own, and changes no other event. */
void perf_fds_overlap(const struct perf_fds *perf_fds, unsigned int level);

/* How long the tracked tasks have run on `cpus`, or with NULL on all. False for whole CPUs. */
bool perf_fds_time_running(const struct perf_fds *perf_fds, const GArray *cpus, uint64_t *time);

/* How many records have not fitted into a ring so far; 0 without PERF_FORMAT_LOST. */
uint64_t perf_fds_lost(const struct perf_fds *perf_fds, unsigned int ring);

/* The same for a shared ring: adds each event's losses since the last call to `added`. */
void perf_fds_lost_by_event(struct perf_fds *perf_fds, unsigned int ring, uint64_t *added);
