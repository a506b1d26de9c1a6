/* The schedule says where slices end: at each refresh, and at least once a second. Any thread. */
#pragma once

#include "config/settings.h"

struct schedule {
	uint64_t start;
	uint64_t refresh;
	uint64_t slice; /* the greatest length */
	uint64_t early; /* one more end, for a first picture; or 0 */
	uint64_t end;	/* UINT64_MAX if the run has none */
};

struct schedule schedule_make(const struct settings *settings, uint64_t start);

/* The start of the slice that contains `time`. */
uint64_t schedule_slice_start(const struct schedule *schedule, uint64_t time);
uint64_t schedule_slice_end(const struct schedule *schedule, uint64_t slice_start);

/* The last refresh at or before `time`. */
uint64_t schedule_last_refresh(const struct schedule *schedule, uint64_t time);
