/*
 * Serves the routes that show a range of the past: the page, its profile, and a pprof profile with
 * `since` or `until`. Requests wait while their answer is made, and equal ones share it. The
 * display works only in short steps, and leaves the rest to background tasks. Display thread.
 */
#pragma once

#include "display/export/http/range_answer.h"

struct range_endpoint;

struct range_endpoint *range_endpoint_new(struct session *session, struct background *background);

/* Refuses the requests that still wait. */
void range_endpoint_free(struct range_endpoint *endpoint);

/* Whether a task runs that cannot be cancelled, which range_endpoint_free() would wait for. */
bool range_endpoint_is_computing(const struct range_endpoint *endpoint);

void range_endpoint_set_baseline(struct range_endpoint *endpoint,
				 const struct baseline_event *baseline);

void range_endpoint_ask(struct range_endpoint *endpoint, struct request *request,
			enum answer_form form);
void range_endpoint_abandon(struct range_endpoint *endpoint, struct request *request);

/*
 * Does one step of the work. In a live run, `taken` is the end of the last slice whose names are
 * loaded. Returns when to call again at the latest, as a clock_ms().
 */
int64_t range_endpoint_advance(struct range_endpoint *endpoint, uint64_t taken);
