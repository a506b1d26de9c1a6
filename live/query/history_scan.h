/*
 * A scan is the one walk over the history that every answer is made from. It picks the range,
 * leaves out the idle loop and idle waits, adds up the totals, and hands on each entry whose task
 * passes the filter. Display thread.
 */
#pragma once

#include "live/events/event_decoders.h"
#include "live/history/history.h"
#include "live/query/query.h"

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

	/*
	 * These may be NULL. Entries come epoch by epoch, and the two frame each epoch's. `whole`
	 * says that the range has all that the history has of it. If enter() returns false, it has
	 * accounted for the entries itself, in `counted` too, and leave() is not called.
	 */
	bool (*enter)(struct scan *scan, bool whole);
	void (*leave)(struct scan *scan, bool whole);

	const struct event_decoders *decoders;
	const char *host;
	struct event_parts parts;
	bool has_idle_loop;
	struct sample_totals counted;  /* of this epoch */
	struct epoch_symbols *symbols; /* of the entry being visited */
	struct index_map memo;	       /* for the visitor; emptied whenever the legend changes */
};

void scan_run(struct scan *scan, struct history *history);

/*
 * For a visitor that copies stacks into a tree of its own. Returns the tree's node for `stack`
 * below `root`. add() makes a child, and is called only for the frames that this epoch has not yet
 * had there. The memo's keys that have `root` as their upper half are this function's.
 */
static inline uint32_t
scan_copy_stack(struct scan *scan, uint32_t root, uint32_t stack, uint32_t unseen[MAX_STACK_LIMIT],
		uint32_t (*add)(struct scan *scan, uint32_t parent, uint32_t node))
{
	const uint64_t tree = (uint64_t)root << 32;
	uint32_t copy = root, count = 0;

	for (uint32_t node = stack; node != NODE_ROOT; node = node_caller(scan->symbols, node)) {
		uint32_t known = *index_map_at(&scan->memo, tree | node);

		if (known != INDEX_NONE) {
			copy = known;
			break;
		}
		unseen[count++] = node;
	}
	while (count--) {
		copy = add(scan, copy, unseen[count]);
		*index_map_at(&scan->memo, tree | unseen[count]) = copy;
	}
	return copy;
}

/* Whether --comms, which may be NULL, has the name of the thread or of its process. */
bool scan_comms_match(char **comms, const struct task *task);

/* For a task that is of no epoch, and so on no CPU. */
bool scan_task_passes(const struct scan *scan, const struct task *task);

static inline const char *scan_host_of(const struct scan *scan, const struct task *task)
{
	return task->host ?: scan->host;
}

/* A bit for each enum filter_part that hides the place. */
unsigned int scan_parts_hiding(const struct row_filter *filter, const struct location *location);

bool scan_location_passes(const struct scan *scan, const struct location *location);
bool scan_is_idle_wait(const struct scan *scan, const struct entry *entry);
enum stack_end scan_stack_end(const struct entry *entry);
