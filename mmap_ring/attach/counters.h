/*
 * The counters are the open events of a run: one for each output, each event and rung that it is
 * for and, unless the plan is CPU-wide, each target. The main thread opens them; the collector
 * switches and reads them.
 */
#pragma once

#include "mmap_ring/attach/outputs.h"
#include "mmap_ring/attach/spares.h"
#include "mmap_ring/attach/targets.h"

struct counter {
	int fd;
	unsigned int rung;
	unsigned int owner; /* a number for its target, since a tid can come again; 0 for a CPU */
	const struct plan *plan;
	uint64_t lost; /* as last read, where events share an output */
};

/* One event of a sampled target. It hangs up after the last heir. */
struct lifeline {
	int fd;
	unsigned int owner;
};

struct counters {
	const struct kernel *kernel;
	const struct outputs *outputs;
	struct spares *spares;	    /* opened along with each target; or NULL */
	struct ladder ladder;	    /* the rungs that have events */
	GPtrArray *fds;		    /* for each output, a GArray of the counters that write to it */
	const struct plan *refused; /* the last that would not open */
	bool waits_rest;	    /* the event for waits stays off, on any rung */
	bool wakings_rest;
	int cgroup;		 /* with -G, else -1 */
	uint64_t *former_losses; /* for each output, those of events that were replaced */
	uint64_t former_time;	 /* that the tasks of closed events had run on sampled CPUs */
	GArray *processes;	 /* pid_t; NULL if CPU-wide */
	GArray *lifelines;
	unsigned int next_owner;
	unsigned int
		denied; /* threads that were left out at the start, as they may not be traced */
};

/* They start disabled. Close also after a failure. */
bool counters_open(struct counters *counters, const struct outputs *outputs, struct spares *spares,
		   pid_t command, GError **error);

/* The same for a standby plan of tasks, out of its spares. */
bool counters_adopt(struct counters *counters, const struct outputs *outputs, struct spares *spares,
		    GError **error);
void counters_close(struct counters *counters);

/* Opens the events of one more target, disabled. Returns 0 or an errno. */
int counters_add(struct counters *counters, const struct target *target, unsigned int owner);

/* Closes the events and spares whose owners are from `first` to `last`. */
void counters_remove(struct counters *counters, unsigned int first, unsigned int last);

/* Closes all counters and spares of a probe. Their losses still count. */
void counters_close_probe(struct counters *counters, uint16_t event);

/* Opens them again, disabled: on a thread, or with -1 on whole CPUs. Returns 0 or an errno. */
int counters_reopen_probe(struct counters *counters, uint16_t event, pid_t tid);

/* Whether the output's events are on its CPU rather than on tasks, and so die with the CPU. */
bool counters_are_on_cpu(const struct counters *counters, unsigned int output);

/* Replaces such events with new ones, which start disabled. Returns 0 or an errno. */
int counters_renew(struct counters *counters, unsigned int output);

#define COUNTERS_OFF LADDER_MAX_RUNGS

/*
 * Enables the events of one rung, and disables all others of the role. Tracking has only rung 0.
 * Reaches the events that children have inherited, too, but for a fork that is under way.
 */
void counters_switch(const struct counters *counters, enum role role, unsigned int rung);

/* The same for one event, and those in its lane. The escort is otherwise switched with tracking. */
void counters_switch_event(const struct counters *counters, uint16_t event, unsigned int rung);

/* Brings one output's events into the state of a run that samples on `rung`. */
void counters_resume(const struct counters *counters, unsigned int output, unsigned int rung);

/* The same for all outputs, but only for the events whose owner is `first` or later. */
void counters_start_from(const struct counters *counters, unsigned int first, unsigned int rung);

/* Enables a rung's events where they have rings of their own, and leaves the others as they are. */
void counters_overlap(const struct counters *counters, unsigned int rung);

/* For an event that is about to be closed, so that its time and its losses still count. */
void counters_keep_totals(struct counters *counters, unsigned int output,
			  const struct counter *counter);

/* How long the tracked tasks have run on `cpus`, or with NULL on all. False for whole CPUs. */
bool counters_time_running(const struct counters *counters, const GArray *cpus, uint64_t *time);

/* How many records have not fitted into an output so far; 0 if the kernel does not tell. */
uint64_t counters_lost(const struct counters *counters, unsigned int output);

/* The same for an output that events share: adds what is new to `news`, by event. */
void counters_lost_by_event(struct counters *counters, unsigned int output, uint64_t *news);
