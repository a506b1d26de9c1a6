/*
 * The names that a CPU's vendor gives to its events, such as mem_load_retired.l3_miss, from
 * libpfm4. The first call loads it, so ask only for a name that nothing else has. Main thread.
 */
#pragma once

#include <glib.h>
#include <stdint.h>

struct vendor_event {
	uint32_t type;
	uint64_t config;
	uint64_t config1;
};

/* An array of struct vendor_event, with one for each kind of core that has the event. */
GArray *vendor_events_find(const char *name);

/* This CPU's names, in lower case, up to a NULL. */
const char *const *vendor_events_names(void);

/* Why libpfm4 cannot be used, or NULL. */
const char *vendor_events_failure(void);
