/* Chooses the event of a recording that ktop shows, and says how it was sampled. One thread. */
#pragma once

#include "mmap_ring/file/header.h"
#include "mmap_ring/recording.h"

/* Fails for a recording that ktop cannot show. `info` borrows from the header. */
const struct recorded_event *choice_make(struct header *header, const char *wanted,
					 struct recording_info *info, GError **error);
