/* Chooses the events of a recording that ktop shows, and says how they were sampled. One thread. */
#pragma once

#include "mmap_ring/file/header.h"
#include "mmap_ring/recording.h"

/*
 * Marks the header's events that are shown, and adds a struct sampled_event for each to `shown`.
 * That and `info` borrow from the header. Fails for a recording that ktop cannot show as asked.
 */
bool choice_make(struct header *header, const struct event_settings *wanted, GArray *shown,
		 struct recording_info *info, GError **error);

/* How much of a list for -e is its first name. */
size_t choice_name_length(const char *list);

/* Whether that is the event's name, with or without its modifiers. */
bool choice_goes_by(const char *event, const char *name);
