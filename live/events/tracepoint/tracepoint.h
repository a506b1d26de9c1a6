/* The decoder of tracepoints and probes, and the parts of it that other decoders build on. */
#pragma once

#include "live/events/decoder_ops.h"
#include "live/events/tracepoint/format.h"

extern const struct event_decoder_ops tracepoint_decoder;

const struct event_format *tracepoint_format(const void *state);

/* Collector thread. Packs the values that are kept. Its bytes hold until the next call. */
void tracepoint_pack(void *state, const struct sample_ctx *ctx, struct payload *payload);
