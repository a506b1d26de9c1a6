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
