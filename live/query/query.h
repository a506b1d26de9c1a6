/*
 * A query asks the history one question: a time range, a filter and sort keys give a table or a
 * call tree. Every view and every format draws or prints such a result.
 *
 * With the filter's `ignore_callees`, a stack ends at its outermost function that matches, in every
 * kind of result: what that function calls counts as its self.
 *
 * Names in results are interned GRefStrings, so equal names are equal pointers, and a result
 * outlives the history that it came from. They are raw bytes from other programs: whoever shows one
 * must escape it. Display thread.
 */
#pragma once

#include "config/settings.h"
#include "live/store/location.h"
#include "live/store/qualifiers.h"

/* Stands for what was too light to keep apart within a bound on memory. */
#define NAME_RARE "[rare]"

/* In a tree, it stands for the callers that a partial stack may lack. */
#define NAME_PARTIAL "[partial]"

/* As the dso to zoom into, it stands for modules and BPF programs too. */
#define ZOOM_ALL_KERNEL "[kernel]"

struct history;

struct query {
	uint64_t from; /* slices that end after this */
	uint64_t to;   /* and no later than this */
	unsigned int event;
	struct row_filter filter; /* its lists must not change while the history lives */
	/* Only this task, CPU, cgroup or dso, by key. Each is NULL or an interned GRefString. */
	const char *zoom[SORT_KEY_COUNT];
	struct sort_order sort;
	size_t limit;	   /* on a table's rows; 0 for none */
	bool children;	   /* callers get rows too */
	bool drop_inlined; /* inlined functions count as the function that they are in */
	/* A wait's stack ends at the application's frame, unless the query picks other code. */
	bool by_application;
};

static inline bool query_needs_lines(const struct query *query)
{
	return sort_order_has(&query->sort, SORT_SRCLINE) ||
	       sort_order_has(&query->sort, SORT_SRCFILE);
}

enum stack_end {
	STACK_COMPLETE,
	STACK_TRUNCATED, /* cut by the size of the dump or a limit on frames */
	STACK_BROKEN,	 /* the way to the next caller is unknown */
	STACK_PARTIAL,	 /* from /proc, of a thread that was asleep at the start */
	STACK_END_COUNT,
};

/* The word for it in json and tsv. */
const char *stack_end_name(enum stack_end end);

/* The frame that stands for a stack's missing callers, or NULL. */
const char *stack_end_mark(enum stack_end end);

/* The whole range, whatever the filter hides. Shares are weights divided by `weight`. */
struct totals {
	uint64_t span;	   /* nanoseconds that the slices cover */
	int64_t wall_time; /* of the range's end, in microseconds since 1970 */
	uint64_t samples;
	uint64_t weight;
	uint64_t cpu_time;
	/* The same weight, in samples of the starting rate; with waits, in microseconds. */
	uint64_t ticks;
	uint64_t lost;
	uint64_t dropped; /* of the lost; see struct event_counts */
	uint64_t throttled;
	uint64_t unwatched;	 /* nanoseconds with a probe disabled, so counts are estimates */
	uint64_t thinned;	 /* of the samples: waits whose stacks were not taken */
	uint64_t lost_tracking;	 /* records of mappings, names, forks and exits */
	uint64_t exits;		 /* of threads */
	uint64_t command_starts; /* see struct slice */
	uint64_t command_ends;
	uint64_t stacks[STACK_END_COUNT];
	uint64_t partial; /* the weight with partial stacks; a long wait is a sample only once */
	uint64_t idle;	  /* nanoseconds of hidden idle waits, of the tasks that pass the filter */
	uint64_t idle_unrecorded; /* and of those, of any task, that an input has left out */
	double busy;		  /* of all CPUs, 0 to 1, from /proc/stat */
	double own_cpu;		  /* ktop's own, 1 for one core */
};

/* A figure in a baseline, and now. Those of several rows add up. */
struct change {
	double before;
	double now;
};

static inline double change_size(struct change change)
{
	return change.now > change.before ? change.now - change.before : change.before - change.now;
}

struct row {
	const char *values[SORT_KEY_COUNT]; /* by key; NULL for a key that is not in the query */
	enum frame_kind kind;
	bool children_fell; /* in a delta, where `self` and `children` are sizes of changes */
	uint64_t samples;
	uint64_t self;
	uint64_t cpu_time;	  /* of its self */
	uint64_t children;	  /* includes self; a stack counts once however often it recurses */
	struct change change;	  /* of its self; set by diff_tables() */
	struct call_times *times; /* with --latency, or NULL; held and released with the values */
};

/* By their values, for a GHashTable. */
guint row_hash(const void *key);
gboolean row_equal(const void *left, const void *right);

/*
 * Gives the rows that are the keys of such a table the names that their functions have now.
 * `version` is that of the qualifiers at the last call.
 */
void rows_update_names(GHashTable *rows, struct qualifiers *qualifiers, unsigned int *version);

/* The value of a numeric key: an interned GRefString for the caller to release. */
char *row_number(int32_t number);

void row_acquire_values(const struct row *row);
void row_release_values(const struct row *row);

/* For a row that is allocated, and holds references to its values. */
void row_free(void *row);

struct omitted_rows {
	size_t count;
	uint64_t self;
};

/*
 * Rows come by the time of their timed calls, then by self, then by children, then by their values.
 */
struct table {
	struct totals totals;
	struct row *rows;
	size_t count;
	struct omitted_rows omitted; /* by the query's limit */
};

struct table *query_table(struct history *history, const struct query *query);
void table_free(struct table *table);
