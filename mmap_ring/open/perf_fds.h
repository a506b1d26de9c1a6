/*
 * The counters are the open events of a run: one for each output, each event and rung that it is
 * for and, unless the plan is CPU-wide, each target. The main thread opens them; the collector
 * switches and reads them.
 */
#pragma once

#include "mmap_ring/open/cpu_rings.h"
#include "mmap_ring/open/reserved_events.h"
#include "mmap_ring/open/target_threads.h"

struct perf_fd {
	int fd;
	unsigned int level;
	unsigned int owner; /* a number for its target, since a tid can come again; 0 for a CPU */
	const struct plan *plan;
	uint64_t lost; /* as last read, where events share an output */
};

/* One event of a sampled target. It hangs up after the last heir. */
struct exit_watch {
	int fd;
	unsigned int owner;
};

struct perf_fds {
	const struct kernel *kernel;
	const struct cpu_rings *rings;
	struct reserved_events *reserved; /* opened along with each target; or NULL */
	struct dump_levels dump_levels;	  /* the rungs that have events */
	GPtrArray *fds;		    /* for each output, a GArray of the counters that write to it */
	const struct plan *refused; /* the last that would not open */
	bool waits_paused;	    /* the event for waits stays off, on any rung */
	bool wakings_paused;
	int cgroup;		 /* with -G, else -1 */
	uint64_t *former_losses; /* for each output, those of events that were replaced */
	uint64_t former_time;	 /* that the tasks of closed events had run on sampled CPUs */
	GArray *processes;	 /* pid_t; NULL if CPU-wide */
	GArray *exit_watches;
	unsigned int next_owner;
	unsigned int
		denied; /* threads that were left out at the start, as they may not be traced */
};

/* They start disabled. Close also after a failure. */
bool perf_fds_open(struct perf_fds *perf_fds, const struct cpu_rings *rings,
		   struct reserved_events *reserved, pid_t command, GError **error);

/* The same for a standby plan of tasks, out of its spares. */
bool perf_fds_adopt(struct perf_fds *perf_fds, const struct cpu_rings *rings,
		    struct reserved_events *reserved, GError **error);
void perf_fds_close(struct perf_fds *perf_fds);

/* Opens the events of one more target, disabled. Returns 0 or an errno. */
int perf_fds_add(struct perf_fds *perf_fds, const struct target *target, unsigned int owner);

/* Closes the events and spares whose owners are from `first` to `last`. */
void perf_fds_remove(struct perf_fds *perf_fds, unsigned int first, unsigned int last);

/* Closes all counters and spares of a probe. Their losses still count. */
void perf_fds_close_probe(struct perf_fds *perf_fds, uint16_t event);

/* Opens them again, disabled: on a thread, or with -1 on whole CPUs. Returns 0 or an errno. */
int perf_fds_reopen_probe(struct perf_fds *perf_fds, uint16_t event, pid_t tid);

/* Whether the output's events are on its CPU rather than on tasks, and so die with the CPU. */
bool perf_fds_are_on_cpu(const struct perf_fds *perf_fds, unsigned int ring);

/* Replaces such events with new ones, which start disabled. Returns 0 or an errno. */
int perf_fds_renew(struct perf_fds *perf_fds, unsigned int ring);

#define PERF_FDS_OFF DUMP_LEVELS_MAX

/*
 * Enables the events of one rung, and disables all others of the role. Tracking has only rung 0.
 * Reaches the events that children have inherited, too, but for a fork that is under way.
 */
void perf_fds_switch(const struct perf_fds *perf_fds, enum role role, unsigned int level);

/* The same for one event, and those in its lane. The escort is otherwise switched with tracking. */
void perf_fds_switch_event(const struct perf_fds *perf_fds, uint16_t event, unsigned int level);

/* Brings one output's events into the state of a run that samples on `rung`. */
void perf_fds_resume(const struct perf_fds *perf_fds, unsigned int ring, unsigned int level);

/* The same for all outputs, but only for the events whose owner is `first` or later. */
void perf_fds_start_from(const struct perf_fds *perf_fds, unsigned int first, unsigned int level);

/* Enables a rung's events where they have rings of their own, and leaves the others as they are. */
void perf_fds_overlap(const struct perf_fds *perf_fds, unsigned int level);

/* For an event that is about to be closed, so that its time and its losses still count. */
void perf_fds_keep_totals(struct perf_fds *perf_fds, unsigned int ring,
			  const struct perf_fd *entry);

/* How long the tracked tasks have run on `cpus`, or with NULL on all. False for whole CPUs. */
bool perf_fds_time_running(const struct perf_fds *perf_fds, const GArray *cpus, uint64_t *time);

/* How many records have not fitted into an output so far; 0 if the kernel does not tell. */
uint64_t perf_fds_lost(const struct perf_fds *perf_fds, unsigned int ring);

/* The same for an output that events share: adds what is new to `news`, by event. */
void perf_fds_lost_by_event(struct perf_fds *perf_fds, unsigned int ring, uint64_t *added);
