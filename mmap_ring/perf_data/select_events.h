/* Selects which events of a perf.data file ktop shows, and describes them. One thread. */
#pragma once

#include "mmap_ring/perf_data/header.h"
#include "mmap_ring/perf_data/perf_data.h"
#include "mmap_ring/perf_data/prescan.h"

/*
 * Marks the header's events that are shown, and adds a struct sampled_event for each to `shown`.
 * That and `info` borrow from the header. Fails for a recording that ktop cannot show as asked.
 */
bool select_events(struct header *header, const struct prescan_input *input,
		   const struct event_settings *wanted, GArray *shown, struct perf_data_info *info,
		   GError **error);

/* The length of the first name in a list for -e. */
size_t event_name_length(const char *list);

/* Whether `name` is the event's name, with or without its modifiers. */
bool event_name_matches(const char *event, const char *name);
