/*
 * A trace reads the slices' logs in order of time, and gives names to each event that passes the
 * filter. Names are raw bytes from other programs: whoever shows one must escape it. Display
 * thread.
 */
#pragma once

#include "live/history/history.h"
#include "live/query/query.h"
#include "live/store/run_info.h"
#include "live/store/trace_event.h"

/* Where a sample was taken, or one end of a branch. */
struct trace_address {
	uint64_t address;
	const char *symbol;
	const char *path; /* of the file, or a word in brackets for code without one */
};

struct trace_line {
	enum trace_event_kind kind;
	uint64_t wall_time; /* nanoseconds since 1970 */
	const char *event;  /* NULL for a loss that may have been of any */
	uint64_t count;	    /* of a loss, which has none of the rest */

	int32_t cpu; /* -1 if a recording does not tell */
	int32_t pid;
	int32_t tid;
	const char *comm;
	const char *text; /* what else the event tells; may be empty */
	struct trace_address addresses[2];
	unsigned int address_count;	      /* 0 for a switch, 2 for a branch */
	const struct location *const *frames; /* innermost first */
	size_t depth;			      /* 0 without stacks */
	enum stack_end end;
};

struct trace;

/* `info` is the first of the run's events. */
struct trace *trace_new(struct history *history, const struct event_info *info);
void trace_free(struct trace *trace);

/* The oldest stretch whose lines can be given. `running` says that more slices will come. */
bool trace_next_interval(struct trace *trace, bool running, struct interval *interval);

/* Like session_names_pending(), for the names that only a trace has. */
bool trace_names_pending(const struct trace *trace);

/*
 * Calls `visit` with the interval's next lines for as long as it returns true. A line holds only
 * meanwhile. Returns whether there may be more. The session may be updated between calls.
 */
bool trace_read(struct trace *trace, const struct interval *interval,
		bool (*visit)(void *context, const struct trace_line *line), void *context);
