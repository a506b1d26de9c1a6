/*
 * The comments carry what profile.proto has no field for, so that ktop can read its own files back
 * in full. live/codec/pprof_parse_comments.c is their reader. Display thread.
 */
#pragma once

#include "live/codec/pprof_schema.h"
#include "live/events/event_decoders.h"

/* It must be a profile's first. */
void comments_put_run(struct encoder *encoder, const struct event_info *info,
		      const struct symbol_settings *symbols, bool idle);
void comments_put_event(struct encoder *encoder, const struct schema *schema, unsigned int event,
			const struct event_parts *parts);

/* With its losses. `time` is its samples' label, and `origin` the start of the first slice. */
void comments_put_slice(struct encoder *encoder, const struct slice *slice, int64_t time,
			uint64_t origin, bool flat);
