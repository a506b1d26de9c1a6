/* The hardware, cache and software events that every kernel knows by number. Any thread. */
#pragma once

#include "mmap_ring/events/event.h"

/* Takes any of its spellings. Sets the name, the type and the config, or nothing. */
bool generic_find(const char *name, struct event *event);

/* One name for each. The strings are static. */
GPtrArray *generic_names(void);

/* Each returns NULL if there is none. */
const char *generic_alias(const char *name);
const char *generic_name_of(uint32_t type, uint64_t config);
const char *generic_nearest(const char *name);

/* Refuses an unknown event, and offers `nearest` or else a generic one. Returns false. */
bool generic_refuse(const char *name, const char *nearest, GError **error);
