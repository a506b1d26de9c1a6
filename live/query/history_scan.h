/*
 * A scan is the one walk over the history that every query is made from. It picks the range, leaves
 * out the idle loop and idle waits, adds up the totals, and calls a visitor with each entry whose
 * task passes the filter. Display thread.
 */
#pragma once

#include "live/events/event_decoders.h"
#include "live/history/history.h"
#include "live/query/query.h"

struct time_steps;

struct sample_totals {
	uint64_t samples;
	uint64_t weight;
	uint64_t cpu_time;
	uint64_t ticks;
	uint64_t stacks[STACK_END_COUNT];
	uint64_t partial;
	uint64_t idle;
};

struct scan {
	const struct query *query;
	struct totals *totals; /* added to */
	void (*visit)(struct scan *scan, const struct entry *entry);
	bool under_way; /* of timed calls it visits those under way, not those that have returned */

	/*
	 * These may be NULL. Entries come epoch by epoch, and the two are called before and after
	 * each epoch's. `whole` says that the range covers all of the history's samples of that
	 * epoch. If enter() returns false, it has counted the entries itself, in `counted` too, and
	 * leave() is not called.
	 */
	bool (*enter)(struct scan *scan, bool whole);
	void (*leave)(struct scan *scan, bool whole);

	struct time_steps *steps; /* get the totals too, and are open at each entry; or NULL */

	const struct event_decoders *decoders;
	const char *host;
	struct event_parts parts;
	bool has_idle_loop;
	struct sample_totals counted;	     /* of this epoch */
	struct epoch_symbols *symbols;	     /* of the entry being visited */
	const struct epoch_samples *samples; /* that hold it */
	struct index_map memo;		     /* for the visitor; emptied after each epoch */
};

void scan_run(struct scan *scan, struct history *history);

/* The last slice of the query's range, or NULL. */
const struct slice *scan_last_slice(const struct history *history, const struct query *query);

/* Whether --comms, which may be NULL, has the name of the thread or of its process. */
bool scan_comms_match(char **comms, const struct task *task);

/* For a task from the task stats, which is in no epoch and on no CPU. */
bool scan_task_passes(const struct scan *scan, const struct task *task);

static inline const char *scan_host_of(const struct scan *scan, const struct task *task)
{
	return task->host ?: scan->host;
}

/* A bit for each enum filter_part that hides the location. */
unsigned int scan_parts_hiding(const struct row_filter *filter, const struct location *location);

bool scan_location_passes(const struct scan *scan, const struct location *location);

/* If not, every location passes. */
bool scan_can_hide_locations(const struct query *query);

/*
 * The first field of folded stacks is both their command and their `outermost` node. A tree has it
 * once.
 */
bool scan_repeats_command(const struct scan *scan, const struct entry *entry, uint32_t outermost);

bool scan_is_idle_wait(const struct scan *scan, const struct entry *entry);
enum stack_end scan_stack_end(const struct entry *entry);
