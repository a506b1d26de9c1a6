/*
 * Sums up a range of wall time for one answer: first what only the archive has, in a background
 * task, and then the history, in short steps on the display thread.
 */
#pragma once

#include "display/export/http/archive.h"
#include "live/query/diagnostics.h"
#include "live/query/long_report.h"
#include "live/query/time_steps.h"

/* The session that is served, as of one moment. Any thread may read it. */
struct served_run {
	struct run_info run;
	struct run_status status;
	bool has_archive;
	struct event_info events[];
};

/* For g_free(). */
struct served_run *served_run_copy(const struct session *session, bool has_archive);

/* What pages ask of a history, for that event. The range is left open. */
struct query served_query(const struct event_info *info);

/* Adds a piece of the session's history to a page's timeline. */
void served_steps_add(struct time_steps *steps, struct session *session,
		      const struct event_info *info, const struct interval *piece);

enum range_step {
	RANGE_BUSY,	     /* call again */
	RANGE_NEEDS_ARCHIVE, /* call range_sum_read_archive(), and then again */
	RANGE_NEEDS_PRUNING, /* likewise range_sum_prune() */
	RANGE_DONE,
};

struct range_sum {
	/* The caller sets these, and zeroes the rest. */
	struct served_run *served;
	struct wall_range wanted; /* ALL_TIME: a live run's last minute, or a whole input */
	bool as_pprof;
	bool with_names; /* for a comparison with another run */
	bool drop_inlined;

	/* The results, after range_sum_finish(). */
	GError *failure;
	const struct event_info *info;
	bool has_slices;
	struct wall_range covered;
	unsigned int skipped_files;
	struct pprof_builder *builder;
	struct call_tree *stacks;
	struct diagnostics *gaps;
	const struct table *names;
	struct time_steps *timeline; /* if all of an input had to be read again; else NULL */

	/* The rest is private. */
	struct session *archive;    /* if `info` is its event */
	struct wall_range to_read;  /* of the archive */
	unsigned int archive_reads; /* so far */
	bool archive_has_all;	    /* the history has no part in the sum */
	bool in_history;	    /* `rest` is set */
	struct interval rest;	    /* of the history */
	struct call_tree *part;	    /* the stacks of the history being read */
	struct long_report *name_rows;
};

void range_sum_clear(struct range_sum *sum);

/* Display thread. Only slices that end by `taken` count. It stops soon after that clock_now(). */
enum range_step range_sum_advance(struct range_sum *sum, struct session *session, uint64_t taken,
				  uint64_t deadline);

/* These are for a background task. */
void range_sum_prune(struct range_sum *sum);
void range_sum_read_archive(struct range_sum *sum, const struct background_task *task);
void range_sum_finish(struct range_sum *sum);
