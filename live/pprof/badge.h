/*
 * A badge is all that a sample's labels tell but its time. Like a spot, it lives in a GBytes that
 * holds its names. Display thread.
 */
#pragma once

#include "config/settings.h"

/* Those of --sort, and `state` and `wait`. */
#define BADGE_KEYS_MAX (SORT_DETAILS_MAX + 2)

#define BADGE_UNKNOWN (-1)

enum badge_text {
	BADGE_COMM,
	BADGE_HOST,
	BADGE_PROCESS,
	BADGE_CGROUP,
	BADGE_KEY,
	BADGE_TEXT_COUNT = BADGE_KEY + BADGE_KEYS_MAX,
};

/* It has no padding. */
struct badge {
	char *texts[BADGE_TEXT_COUNT]; /* interned GRefStrings, or NULL */
	int32_t pid;
	int32_t tid;
	int32_t cpu;
	uint32_t event;
	uint32_t ticks;
	uint16_t end; /* enum unwind_end */
	uint16_t repose;
};

static inline const struct badge *badge_of(GBytes *bytes)
{
	return g_bytes_get_data(bytes, NULL);
}

/* Takes over the texts. */
GBytes *badge_new(const struct badge *badge);

/* Ever coarser. Each gives a new reference. */
GBytes *badge_without_thread(GBytes *bytes);
GBytes *badge_without_process(GBytes *bytes);
GBytes *badge_without_names(GBytes *bytes);
