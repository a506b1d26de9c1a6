/*
 * A session is one run: the sampler, the collector and loader threads, the command if there is
 * one, and the history that they fill. This header is all that a display sees of them.
 *
 * Time is cut into intervals of one refresh, counted from the start. The session ends by itself
 * after --duration or --iterations, or when its target has gone. Display thread.
 */
#pragma once

#include "config/settings.h"
#include "live/query/query.h"

/* There is one for each event, in an array. They differ only in what describes the event. */
struct session_info {
	const struct settings *settings; /* with what a recording decides, such as its stacks */
	const char *host;
	unsigned int cpus;
	unsigned int event_index;
	unsigned int event_count;
	const char *event;
	const char *const *own_keys; /* sort keys that only it has, up to a NULL */
	bool generic;
	bool from_wildcard;
	bool has_probes;	/* some event of the run is one */
	bool lower_bound;	/* it is a probe that cannot see all that it is to count */
	bool has_waits;		/* it is off-CPU time, or wall time */
	bool is_sum;		/* the latter */
	bool weighs_time;	/* weights are nanoseconds */
	bool tells_cpu_time;	/* it is a clock, or cycles at a frequency */
	bool cpu_time_measured; /* by the kernel; else samples give an estimate of it */
	bool cpu_wide;		/* else each task has a period of its own to fill */
	uint64_t frequency;	/* at the start; 0 with a fixed period */
	uint64_t period;	/* 0 with a frequency */
	const char *shortfall;	/* one line on what cannot be seen and its cure, or NULL */
	unsigned int preexisting_children; /* of the processes of -p; they are not sampled */
	const char *command_log; /* the file that has the command's output on the screen, or NULL */
	uint64_t start;		 /* on the clock of every time in a query */

	/* Of pprof files, folded stacks and recorded folders. */
	bool resolved; /* the input is one of these */
	bool foreign;  /* it is not ktop's, so it does not say how stacks were taken */
	bool untimed;  /* nor how long that took: every span is 0 */
	bool measured_busy;
	bool several_hosts;
	const char *unit;	  /* of weights that stand for no rate of sampling; or NULL */
	const char *input_filter; /* what limited the files that were read so far, or NULL */
	unsigned int percent_read;
	unsigned int skipped_files;

	/* As of the last session_update(): ktop may grow the dump, and lower the rate to match. */
	uint64_t frequency_now;
	uint32_t dump_size; /* 0 without dwarf stacks */
	bool dump_can_grow;
	uint64_t dump_grown_at; /* later samples have all of dump_size */

	/* Likewise. Read these, not settings->stacks.enabled, which is what the run began with. */
	bool stacks;
	uint64_t stacks_since;	    /* slices from here on have stacks, no earlier one; or 0 */
	const char *stacks_refusal; /* why session_start_stacks() is of no use, and the cure */
};

enum session_state {
	SESSION_RUNNING,
	SESSION_TIME_UP,
	SESSION_TARGET_ENDED,
	SESSION_STOPPED,
};

struct session;

/* The signals that the display takes by signalfd must be blocked before this starts threads. */
struct session *session_start(const struct settings *settings, GError **error);

/* Stops a command that still runs. Returns the status of command_destroy(), or 0 without one. */
int session_destroy(struct session *session);

/* That of the first event. */
const struct session_info *session_info(const struct session *session);
struct history *session_history(struct session *session);

/* Readable when session_update() has something to take: a slice, names, or the end. */
int session_fd(const struct session *session);
void session_update(struct session *session);

/*
 * Asks for stacks from now on, and returns at once. `stacks` or `stacks_refusal` of the info is set
 * on return or by a later session_update(). Asking again does nothing.
 */
void session_start_stacks(struct session *session);

/* Ends sampling now. On return the part interval is in the history. */
void session_stop(struct session *session);

/* Once it is not SESSION_RUNNING, the history has the last slice. */
enum session_state session_state(const struct session *session);

/* The latest refresh; before the first and after the last, where the newest slice ends. */
uint64_t session_newest(const struct session *session);

struct interval {
	uint64_t from;
	uint64_t to;
	bool whole; /* else it is a piece of a large interval, and more pieces follow */
};

/*
 * For reports. Gives the oldest interval that is over and not yet reported; after the end, also
 * the part interval. The history keeps it until session_interval_done().
 */
bool session_next_interval(const struct session *session, struct interval *interval);
void session_interval_done(struct session *session, const struct interval *interval);

/* For a second reader of the history. The range of the first slice that ends after `time`. */
bool session_next_slice(const struct session *session, uint64_t time, struct interval *slice);

/* session_interval_done() is to leave the slices that end after `time`. */
void session_keep(struct session *session, uint64_t time);

/* Whether the range still waits for names or accounts. session_fd() tells when to ask again. */
bool session_names_pending(struct session *session, uint64_t from, uint64_t to);
