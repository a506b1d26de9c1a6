/* The decoders of a run's events, by event. The functions for the display also take NULL. */
#pragma once

#include "live/events/decoder_ops.h"

struct event_decoders;

/* Main thread. A sort key that no event has is a G_OPTION_ERROR. */
struct event_decoders *event_decoders_open(const struct sampled_event *events, unsigned int count,
					   const struct settings *settings, GError **error);
void event_decoders_close(struct event_decoders *decoders);

/* Main thread. From now on the collector passes each sample to the decoder of its event. */
void event_decoders_attach(const struct event_decoders *decoders, struct sample_pipeline *pipeline);

/* Display thread, like the rest. The event's own sort keys, up to a NULL. */
const char *const *event_decoders_keys(const struct event_decoders *decoders, unsigned int event);

/* The events whose samples make up this one: itself twice, unless it is a sum like "wall". */
struct event_parts {
	uint16_t first;
	uint16_t second;
	bool has_waits;
	bool times_calls;   /* its payloads end in a struct timed_call */
	bool resolved;	    /* it is imported, and its frames have their names already */
	bool sees_all_time; /* it samples both user and kernel mode */
	bool unsampled;	    /* its weights are exact amounts, such as bytes */
};

struct event_parts event_decoders_parts(const struct event_decoders *decoders, unsigned int event);

/* False for an event that is counted exactly, whatever task it comes from. */
bool event_decoders_samples_idle_loop(const struct event_decoders *decoders, unsigned int event);

/* Makes later samples keep what these keys need. */
void event_decoders_keep(const struct event_decoders *decoders, const struct sort_order *sort);

/* The arguments of a detailed timed call, to be freed. */
char *event_decoders_describe(const struct event_decoders *decoders, const struct payload *payload,
			      struct symbol_cache *cache);

/* An interned GRefString for the caller to release. */
char *event_decoders_value(const struct event_decoders *decoders, const struct payload *payload,
			   const char *key, struct symbol_cache *cache);
