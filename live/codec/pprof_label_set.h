/*
 * A badge is all that a sample's labels tell but its time. Like a spot, it lives in a GBytes that
 * holds its names. Display thread.
 */
#pragma once

#include "config/settings.h"

/* Those of --sort, and `state` and `wait`. */
#define LABEL_SET_KEYS_MAX (SORT_PAYLOAD_KEYS_MAX + 2)

#define LABEL_SET_UNKNOWN (-1)

enum label_set_text {
	LABEL_SET_COMM,
	LABEL_SET_HOST,
	LABEL_SET_PROCESS,
	LABEL_SET_CGROUP,
	LABEL_SET_KEY,
	LABEL_SET_TEXT_COUNT = LABEL_SET_KEY + LABEL_SET_KEYS_MAX,
};

/* It has no padding. */
struct label_set {
	char *texts[LABEL_SET_TEXT_COUNT]; /* interned GRefStrings, or NULL */
	int32_t pid;
	int32_t tid;
	int32_t cpu;
	uint32_t event;
	uint32_t ticks;
	uint16_t end; /* enum unwind_end */
	uint16_t idle_class;
};

static inline const struct label_set *label_set_of(GBytes *bytes)
{
	return g_bytes_get_data(bytes, NULL);
}

/* Takes over the texts. */
GBytes *label_set_new(const struct label_set *label_set);

/* Ever coarser. Each gives a new reference. */
GBytes *label_set_without_thread(GBytes *bytes);
GBytes *label_set_without_process(GBytes *bytes);
GBytes *label_set_without_names(GBytes *bytes);
