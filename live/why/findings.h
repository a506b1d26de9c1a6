/*
 * Findings say what is slowing the target, worst first. They are weighed from whatever the range
 * has of figures, samples, stacks and waits, and claim only what was measured. A healthy target has
 * none. Display thread.
 */
#pragma once

#include "live/query/query.h"
#include "live/store/run_info.h"

/* Shares of a shorter range are chance, so it has no findings. */
#define FINDINGS_SPAN_MIN (100 * NSEC_PER_MSEC)

enum finding_kind {
	FINDING_CPU,
	FINDING_KERNEL,
	FINDING_RUNQUEUE,
	FINDING_QUOTA,
	FINDING_STEAL,
	FINDING_LOCK,
	FINDING_DISK,
	FINDING_NETWORK,
	FINDING_FAULTS,
	FINDING_MEMORY,
	FINDING_KIND_COUNT,
};

/* The word for it in json. */
const char *finding_kind_name(enum finding_kind kind);

/*
 * Its names are interned GRefStrings, or NULL where they do not apply. They and `text` have raw
 * bytes from other programs: whoever shows one must escape it.
 */
struct finding {
	enum finding_kind kind;
	char *text;  /* one sentence, without a full stop */
	int32_t pid; /* of the process that it concerns most; or 0 */
	unsigned int processes;
	char *comm; /* the name of those processes */
	char *cgroup;
	char *symbol;  /* the application's own function */
	bool in_waits; /* its evidence is off-CPU time, rather than samples */
	bool unsure;   /* it may be a wait for work, as the text says; such findings come last */
	double weight; /* the rank: about how many threads it holds up */
};

struct findings {
	struct finding *list;
	size_t count;
	uint64_t span;	/* nanoseconds that were weighed */
	double cores;	/* of CPU time that the target used */
	bool has_tasks; /* else nothing of the target was seen */
	bool has_waits; /* else locks, disks and sockets were not weighed */
};

enum findings_depth {
	FINDINGS_PLAIN,	 /* only what the cheap figures make plain; it scans no samples */
	FINDINGS_STORED, /* all that the history has */
	/*
	 * The range ends about now, so /proc can add whose socket a thread waits on. That takes
	 * milliseconds as a rule, and is given up after a quarter second.
	 */
	FINDINGS_LIVE,
};

/*
 * `events` are all those of the run. Of the query, only the range and the choice of tasks matter.
 * If stacks began within the range, times and functions are from the part that has them.
 */
struct findings *findings_query(struct history *history, const struct event_info *events,
				const struct query *query, enum findings_depth depth);
void findings_free(struct findings *findings); /* takes NULL */

/*
 * Adds those of a part of the range that had stacks and waits, and frees `part`. Where both tell of
 * the same processes, the part knows better.
 */
void findings_merge(struct findings *findings, struct findings *part);
