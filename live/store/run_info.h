/*
 * What queries and displays know of a run besides its samples. The source fills in the run and its
 * status, and the session the events. Display thread.
 */
#pragma once

#include "config/report_options.h"

enum session_state {
	SESSION_RUNNING,
	SESSION_TIME_UP,
	SESSION_TARGET_ENDED,
	SESSION_STOPPED,
};

/* One file can hold both sides of a comparison. */
enum input_sides {
	SIDES_ONE,
	SIDES_PAIR,  /* a before and an after */
	SIDES_DELTA, /* signed changes: those that fell stand for before, and the others for now */
};

/* What is fixed once the source is open. */
struct run_info {
	const struct settings *settings;
	struct report_options options; /* with what an input decides: its stacks, and its hosts */
	const char *host;
	unsigned int event_count;
	uint64_t start;	 /* on the clock that all times in a query use */
	bool has_probes; /* at least one event is a probe */
	bool cpu_wide;	 /* else the events are per task, and each task has its own period */
	unsigned int preexisting_children; /* of the processes of -p; they are not sampled */
	const char *command_log; /* the file that has the command's output on the screen, or NULL */
	pid_t command_pid;	 /* if the command is the target; else 0 */
	bool measured_busy;	 /* slices tell how busy the machine was */

	/* These are set only for profiles: pprof files, folded stacks and recorded folders. */
	bool resolved;	  /* frames come with their names */
	bool foreign;	  /* not written by ktop, so it does not say how stacks were taken */
	bool untimed;	  /* it has no duration, so every span is 0 */
	bool has_inlined; /* its stacks show inlined functions */
	bool several_hosts;
	enum input_sides sides; /* with two, the input is its own baseline */
};

/* What can change during a run, as of the last session_update(). */
struct run_status {
	unsigned int cpus;
	const char *shortfall; /* one line on what cannot be sampled and the cure, or NULL */

	/* When dwarf stacks get cut, ktop grows the stack dump and lowers the rate to match. */
	uint64_t frequency_now; /* 0 while each event has the frequency that it started with */
	uint32_t dump_size;	/* 0 without dwarf stacks */
	bool dump_can_grow;
	uint64_t dump_grown_at; /* later samples have all of dump_size */

	/* Stacks can start late. run_info.options only tells how the run began. */
	bool stacks;
	uint64_t stacks_since;	    /* slices from here on have stacks, no earlier one; or 0 */
	const char *stacks_refusal; /* why session_start_stacks() cannot work, and the cure */

	/* Progress through the files of a profile source. */
	const char
		*input_filter; /* the filters that those read so far were written with, or NULL */
	unsigned int percent_read;
	unsigned int skipped_files;
};

/* One event of a run. The session has them in one array, in order of `index`. */
struct event_info {
	const struct run_info *run;
	const struct run_status *status;
	unsigned int index;
	const char *name;
	const char *const *own_keys; /* sort keys that only this event has, up to a NULL */
	bool generic;
	bool from_wildcard;
	bool lower_bound;	/* a probe that cannot see every call that it should count */
	bool has_waits;		/* off-CPU time, or wall time */
	bool times_calls;	/* its rows have `times`; weights are still counts of calls */
	bool is_sum;		/* wall time, which is the sum of two other events */
	bool weighs_time;	/* weights are nanoseconds */
	bool tells_cpu_time;	/* a clock, or cycles at a frequency */
	bool cpu_time_measured; /* by the kernel; else it is estimated from the samples */
	uint64_t frequency;	/* at the start; 0 with a fixed period */
	uint64_t period;	/* 0 with a frequency */
	const char *unit;	/* of a profile's weights that are not sampled at a rate; or NULL */
};
