/* The topics of a run's events, by event. Each function says whose thread it is for. */
#pragma once

#include "live/topic/topic.h"

struct topics;

/* Main thread. A sort key that no event has is a G_OPTION_ERROR. */
struct topics *topics_open(const struct sampled_event *events, unsigned int count,
			   const struct settings *settings, GError **error);
void topics_close(struct topics *topics);

/* Collector thread. `topics` may be NULL, as for events that have none. */
void topics_take(const struct topics *topics, const struct sample_ctx *ctx);

/* Display thread, like the rest. The event's own sort keys, up to a NULL. */
const char *const *topics_keys(const struct topics *topics, unsigned int event);

/* The events whose samples make up this one: itself twice, unless it is a sum. */
struct event_parts {
	uint16_t first;
	uint16_t second;
	bool has_waits;
	bool resolved;	    /* its stacks are as they were shown when they were written */
	bool sees_all_time; /* it is running, and its CPU time is of both user and kernel mode */
	bool unsampled;	    /* its weights are amounts, and are their own ticks */
};

struct event_parts topics_parts(const struct topics *topics, unsigned int event);

/* False for an event that is counted exactly, whatever task it comes from. */
bool topics_samples_idle_loop(const struct topics *topics, unsigned int event);

/* Makes later samples keep what these keys need. */
void topics_keep(const struct topics *topics, const struct sort_order *sort);

/* An interned GRefString for the caller to release. */
char *topics_value(const struct topics *topics, const struct payload *payload, const char *key,
		   struct symbol_cache *cache);
