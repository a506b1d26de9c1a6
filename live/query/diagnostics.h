/*
 * Diagnostics tell what a profile lacks: samples without a name or a line, stacks that end early,
 * and samples that never arrived. Each is summed by its reason, and by the file or program
 * concerned.
 *
 * Names are raw bytes from other programs: whoever shows one must escape it. Display thread.
 */
#pragma once

#include "live/query/query.h"
#include "live/store/run_info.h"
#include "symbols/core/image.h"

/* Globs for the files that these runtimes map their generated code from. */
#define DOTNET_CODE_FILE "/memfd:doublemapper*"
#define ERLANG_CODE_FILE "/memfd:vmem*"

enum diagnostic_reason {
	DIAG_NONE,

	/* No name. */
	DIAG_NAME_LOADING,
	DIAG_NAME_LATE, /* the same, in a report that is printed and cannot change */
	DIAG_STRIPPED,
	DIAG_VDSO,
	DIAG_FILE_GONE,
	DIAG_FILE_DENIED,
	DIAG_NAMES_TOO_LARGE,
	DIAG_NAMES_MEMORY,
	DIAG_NO_MAPPING,
	DIAG_NO_JIT_MAP,
	DIAG_JIT_MAP_REFUSED,
	DIAG_NOT_IN_JIT_MAP,
	DIAG_KERNEL_HIDDEN,
	DIAG_NOT_IN_KERNEL,
	DIAG_OTHER_KERNEL,
	DIAG_RECORDED_JIT,
	DIAG_OUT_OF_REACH,
	DIAG_NAME_NOT_GIVEN,
	DIAG_INTERPRETER,
	DIAG_CODE_UNREAD,
	DIAG_INLINING_HIDDEN,

	/* An interpreter without its script. */
	DIAG_BPF_DENIED,
	DIAG_BPF_REFUSED,
	DIAG_RUNTIME_UNKNOWN,
	DIAG_MEMORY_DENIED,
	DIAG_RECORDED_SCRIPT,

	/* No source line. */
	DIAG_NO_DWARF,
	DIAG_NOT_IN_DWARF,
	DIAG_ZSTD_DWARF,
	DIAG_NO_DWZ_FILE,
	DIAG_NO_DWO_FILE,
	DIAG_BAD_DWARF,
	DIAG_DWARF_TOO_LARGE,
	DIAG_DWARF_MEMORY,
	DIAG_DWARF_CHANGED,
	DIAG_KERNEL_LINES,
	DIAG_GENERATED_LINES,
	DIAG_LINES_NOT_GIVEN,
	DIAG_INTERPRETER_LINES,
	DIAG_SCRIPT_LINES,

	/* Truncated. */
	DIAG_MAX_STACK,
	DIAG_KERNEL_MAX_STACK,
	DIAG_DUMP_GROWING,
	DIAG_DUMP_FULL,
	DIAG_DUMP_LARGEST,
	DIAG_DUMP_RECORDED,
	DIAG_STACK_UNREAD,
	DIAG_STACK_NOT_TAKEN,
	DIAG_SCRIPT_CUT,
	DIAG_FRAMES_ON_HEAP,
	DIAG_CALLS_DROPPED,

	/* Broken. */
	DIAG_NO_FRAME_POINTER,
	DIAG_COMPAT_FRAME_POINTER, /* where dwarf was asked for, and cannot serve */
	DIAG_JIT_FRAME_POINTER,
	DIAG_NO_CFI,
	DIAG_BAD_CFI,
	DIAG_STRAY_CALLER,
	DIAG_CALLER_SKIPPED,
	DIAG_SCRIPT_UNREAD,
	DIAG_SCRIPT_JIT,
	DIAG_TABLE_LOADING,

	/* Not taken. */
	DIAG_LOST,
	DIAG_DROPPED,
	DIAG_THROTTLED,
	DIAG_RATE_LIMITED,
	DIAG_UNWATCHED,		   /* its share is of the time */
	DIAG_MULTIPLEXED,	   /* likewise */
	DIAG_SHORT_TASKS,	   /* an estimate */
	DIAG_LOST_TRACKING,	   /* its samples are records */
	DIAG_PREEXISTING_CHILDREN, /* and these processes */

	DIAG_REASON_COUNT,
};

struct diagnostic {
	enum diagnostic_reason reason;
	bool in_caller;	     /* the frame without a name is one of the sample's callers */
	bool of_time;	     /* its share is of waits, which are measured rather than sampled */
	const char *subject; /* an interned GRefString: a dso, a comm, or "" */
	char *path;	     /* if the subject is a file */
	int32_t pid;	     /* if it is one process */
	uint64_t device;     /* these two are of the file at `path`, if it was read */
	uint64_t inode;
	enum toolchain toolchain; /* of the code concerned */
	uint64_t samples;
	uint64_t weight;
	double share; /* 0 to 1: of the weight, or for samples not taken, of all that were due */
	uint64_t last_visit; /* so that an entry counts once */
};

struct diagnostics {
	struct totals totals;
	GPtrArray *list; /* largest first, and those in callers after the rest */
	GHashTable *known;
	uint64_t visits; /* of entries */
};

/* Whether the time unwatched is that of an event without a counter, and not of a probe. */
bool totals_are_multiplexed(const struct totals *totals, const struct event_info *info);

struct diagnostics *diagnostics_new(void);
void diagnostics_free(struct diagnostics *diagnostics);

/* Adds the query's range. Callers are looked at only if the query has children. */
void diagnostics_add(struct diagnostics *diagnostics, struct history *history,
		     const struct query *query, const struct event_info *info);

/* Adds those of another range. Only the largest stay, so a run of any length can be summed up. */
void diagnostics_merge(struct diagnostics *sum, const struct diagnostics *part,
		       const struct event_info *info);
