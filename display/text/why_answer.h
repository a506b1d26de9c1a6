/*
 * An answer is the findings of a range, and what a reader must know of how they were measured. It
 * outlives its session. Display thread.
 */
#pragma once

#include "live/why/findings.h"

#define WHY_NO_TASKS "no process of the target was seen"

struct why_answer {
	struct findings *findings;
	uint64_t from;
	uint64_t to;
	int64_t wall_time;   /* of the end, in microseconds since 1970 */
	uint64_t waits_span; /* the part of the findings' span that had waits */
	uint64_t lost;	     /* samples and records */
	char *shortfall;     /* what could not be seen and the cure, or NULL */
};

struct why_answer *why_answer_new(struct history *history, const struct event_info *events,
				  const struct query *query, enum findings_depth depth);
void why_answer_free(struct why_answer *answer); /* takes NULL */

/* Adds the answer for a part of the range, which had waits, and frees that. */
void why_answer_merge(struct why_answer *answer, struct why_answer *part);

/* These return a sentence to be freed. */
char *why_describe_finding(const struct finding *finding); /* its names must be escaped */
char *why_describe_none(const struct why_answer *answer);  /* in place of an empty list */
char *why_describe_range(const struct why_answer *answer);
