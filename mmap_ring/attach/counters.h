/*
 * The counters are the open events of a run: one for each output, each event and rung that it is
 * for and, unless the plan is CPU-wide, each target. The main thread opens them; the collector
 * switches and reads them.
 */
#pragma once

#include "mmap_ring/attach/outputs.h"
#include "mmap_ring/attach/spares.h"

struct counter {
	int fd;
	unsigned int rung;
	const struct plan *plan;
	uint64_t lost; /* as last read, where events share an output */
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
	GArray *processes;	 /* pid_t; NULL if CPU-wide */
	GArray *lifelines; /* an fd for each sampled target; it hangs up after the last heir */
};

/* They start disabled. Close also after a failure. */
bool counters_open(struct counters *counters, const struct outputs *outputs, struct spares *spares,
		   pid_t command, GError **error);

/* The same for a standby plan of tasks, out of its spares. */
bool counters_adopt(struct counters *counters, const struct outputs *outputs, struct spares *spares,
		    GError **error);
void counters_close(struct counters *counters);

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

/* The same for one event alone. The escort is otherwise switched with tracking. */
void counters_switch_event(const struct counters *counters, uint16_t event, unsigned int rung);

/* Brings one output's events into the state of a run that samples on `rung`. */
void counters_resume(const struct counters *counters, unsigned int output, unsigned int rung);

/* Enables a rung's events where they have rings of their own, and leaves the others as they are. */
void counters_overlap(const struct counters *counters, unsigned int rung);

/* How long the tracked tasks have run on `cpus`, or with NULL on all. False for whole CPUs. */
bool counters_time_running(const struct counters *counters, const GArray *cpus, uint64_t *time);

/* How many records have not fitted into an output so far; 0 if the kernel does not tell. */
uint64_t counters_lost(const struct counters *counters, unsigned int output);

/* The same for an output that events share: adds what is new to `news`, by event. */
void counters_lost_by_event(struct counters *counters, unsigned int output, uint64_t *news);
