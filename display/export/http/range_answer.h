/* Turns the sums of one range, or of two, into the body of a reply. Any thread. */
#pragma once

#include "display/baseline.h"
#include "display/export/http/range_sum.h"
#include "live/query/time_steps.h"

enum answer_form {
	ANSWER_PAGE,
	ANSWER_JSON, /* the profile that the page has in it */
	ANSWER_PPROF,
};

struct range_answer {
	enum answer_form form;
	struct range_sum sums[SIDE_COUNT];
	unsigned int sides;		       /* 2 to compare two ranges */
	const struct baseline_event *baseline; /* with its names and stacks; or NULL */
	struct time_steps *timeline;	       /* its own; NULL for pprof */
	const char *notes[2];		       /* constant sentences for the page, or NULL */

	/* From range_answer_print(): a body, or else an HTTP status and its reason. */
	GBytes *body;
	unsigned int status;
	char *refusal;
};

/* Also frees the sums and the timeline. */
void range_answer_print(struct range_answer *answer);

void range_answer_send(const struct range_answer *answer, struct request *request);
void range_answer_clear(struct range_answer *answer);
