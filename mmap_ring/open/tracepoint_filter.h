/* The expressions of --filter, for PERF_EVENT_IOC_SET_FILTER on tracepoints. Main thread. */
#pragma once

#include "config/settings.h"
#include "mmap_ring/events/parse_events.h"

/* Refuses a filter that is for no event of the list. */
bool filter_check(const GArray *filters, const struct event_list *list, GError **error);

/* All the filters that are for `event`, as one; or NULL. The caller frees it. */
char *filter_for(const GArray *filters, const struct event_list *list, const struct event *event);

/*
 * When a probe reads through a bad pointer, the kernel records 0. This returns the filter with
 * every comparison of such a value made false. The caller frees it.
 */
char *filter_guard(const char *filter, const struct event *event);

/* Sets an error for a filter that the kernel refused with `code`. Returns false. */
bool filter_explain(const char *filter, const struct event *event, int code, GError **error);

/* The name after the colon if the event is one of ktop's own probes, else NULL. */
const char *filter_probe_name(const struct event *event);
