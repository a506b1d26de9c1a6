/*
 * Gaps are what a profile lacks: samples without a name or a line, stacks that end early, and
 * samples that never arrived, each summed by its reason and by the file or program concerned.
 *
 * Names are raw bytes from other programs, as in any answer. Display thread.
 */
#pragma once

#include "live/session.h"

enum gap_reason {
	GAP_NONE,

	/* No name. */
	GAP_NAME_LOADING,
	GAP_NAME_LATE, /* the same, in a report that is printed and cannot change */
	GAP_STRIPPED,
	GAP_VDSO,
	GAP_FILE_GONE,
	GAP_FILE_DENIED,
	GAP_NO_MAPPING,
	GAP_NO_JIT_MAP,
	GAP_JIT_MAP_REFUSED,
	GAP_NOT_IN_JIT_MAP,
	GAP_KERNEL_HIDDEN,
	GAP_NOT_IN_KERNEL,
	GAP_OTHER_KERNEL,
	GAP_RECORDED_JIT,
	GAP_OUT_OF_REACH,
	GAP_NAME_NOT_GIVEN,

	/* No source line. */
	GAP_NO_DWARF,
	GAP_NOT_IN_DWARF,
	GAP_ZSTD_DWARF,
	GAP_NO_DWZ_FILE,
	GAP_BAD_DWARF,
	GAP_KERNEL_LINES,
	GAP_GENERATED_LINES,
	GAP_LINES_NOT_GIVEN,

	/* Truncated. */
	GAP_MAX_STACK,
	GAP_KERNEL_MAX_STACK,
	GAP_DUMP_GROWING,
	GAP_DUMP_FULL,
	GAP_DUMP_LARGEST,
	GAP_DUMP_RECORDED,
	GAP_STACK_UNREAD,
	GAP_STACK_NOT_TAKEN,
	GAP_CALLS_DROPPED,

	/* Broken. */
	GAP_NO_FRAME_POINTER,
	GAP_COMPAT_FRAME_POINTER, /* where dwarf was asked for, and cannot serve */
	GAP_JIT_FRAME_POINTER,
	GAP_NO_CFI,
	GAP_BAD_CFI,
	GAP_STRAY_CALLER,
	GAP_CALLER_SKIPPED,
	GAP_TABLE_LOADING,

	/* Not taken. */
	GAP_LOST,
	GAP_THROTTLED,
	GAP_THINNED,
	GAP_UNWATCHED,	    /* its share is of the time */
	GAP_SHORT_TASKS,    /* an estimate */
	GAP_LOST_TRACKING,  /* its samples are records */
	GAP_ELDER_CHILDREN, /* and these processes */

	GAP_REASON_COUNT,
};

struct gap {
	enum gap_reason reason;
	bool in_caller;	     /* the frame without a name is one of the sample's callers */
	bool of_time;	     /* its share is of waits, which are measured rather than sampled */
	const char *subject; /* an interned GRefString: a dso, a comm, or "" */
	char *path;	     /* if the subject is a file */
	int32_t pid;	     /* if it is one process */
	uint64_t samples;
	uint64_t weight;
	double share; /* 0 to 1: of the weight, or for samples not taken, of all that were due */
};

struct gaps {
	struct totals totals;
	GPtrArray *list; /* largest first, and those in callers after the rest */
	GHashTable *known;
};

struct gaps *gaps_new(void);
void gaps_free(struct gaps *gaps);

/* Adds the query's range. Callers are looked at only if the query has children. */
void gaps_add(struct gaps *gaps, struct history *history, const struct query *query,
	      const struct session_info *info);
