/*
 * The counters are the open events of a run: one for each output and, unless the plan is CPU-wide,
 * each target. The main thread opens them; the collector switches and reads them.
 */
#pragma once

#include "mmap_ring/attach/outputs.h"

struct counters {
	const struct outputs *outputs;
	GPtrArray *fds;	   /* for each output, a GArray of the descriptors that write to it */
	GArray *processes; /* pid_t; NULL if CPU-wide */
	GArray *lifelines; /* a descriptor for each sampled target: it hangs up after the last heir
			    */
};

/* They start disabled. Close also after a failure. */
bool counters_open(struct counters *counters, const struct outputs *outputs, pid_t command,
		   GError **error);
void counters_close(struct counters *counters);

/* Reaches the events that children have inherited, too. */
void counters_switch(const struct counters *counters, enum role role, bool on);

/* How many records have not fitted into an output so far; 0 if the kernel does not tell. */
uint64_t counters_lost(const struct counters *counters, unsigned int output);

/* Raises the limit on open files, if `count` more would leave too few for the rest of ktop. */
void counters_make_room(const struct kernel *kernel, uint64_t count);
