/*
 * An event decoder handles what one kind of event tells besides where it happened: a tracepoint's
 * fields, the ends of a branch, or the data that was touched. In the collector it reduces each
 * sample to a payload. In the display it gives a payload's value under the sort keys that it adds.
 */
#pragma once

#include "config/settings.h"
#include "live/collect/sample.h"
#include "live/store/sample_payload.h"
#include "live/store/symbol_cache.h"
#include "mmap_ring/record.h"
#include "mmap_ring/sampled_event.h"

/* For a key that the event lacks, and for one whose value was not kept at the time. */
#define NAME_NO_VALUE "[none]"
#define NAME_NOT_KEPT "[not kept]"

/* Before the name of a field that is also one of ktop's own keys. */
#define FIELD_PREFIX "field."

struct event_decoder_ops {
	/*
	 * Main thread, before the collector starts. `shared` starts as NULL, and is the same for
	 * all events of this kind; release_shared() gets it after the last close(). Any of the
	 * three may be NULL; without open(), so is the state.
	 */
	void *(*open)(const struct sampled_event *event, const struct settings *settings,
		      void **shared, GError **error);
	void (*close)(void *state);
	void (*release_shared)(void *shared);

	/* Collector thread. Calls sample_add_entry() once for each thing that the sample counts. */
	void (*take)(void *state, const struct sample_ctx *ctx);

	/* Display thread from here on. The keys end with NULL and live as long as the state. */
	const char *const *(*keys)(void *state);

	/* From now on, payloads must keep what the key needs. May be NULL. */
	void (*keep)(void *state, const char *key);

	/* For one of keys(): an interned GRefString for the caller to release, or NULL for none. */
	char *(*value)(void *state, const struct payload *payload, const char *key,
		       struct symbol_cache *cache);

	/* Only for timed calls: the arguments of a detailed one, to be freed. */
	char *(*describe)(void *state, const struct payload *payload, struct symbol_cache *cache);
};
