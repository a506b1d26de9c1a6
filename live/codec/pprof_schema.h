/* A schema is how one session's events become a profile's values and labels. Display thread. */
#pragma once

#include "live/codec/pprof_encoder.h"
#include "live/codec/pprof_sample_tree.h"
#include "live/history/history.h"
#include "live/query/query.h"
#include "live/store/run_info.h"

/* Where an event's values are among the sample types. */
struct value_columns {
	unsigned int samples;
	unsigned int weight;
	unsigned int sum; /* the event that has this one as a part, or 0 */
};

struct schema {
	const struct event_info *info; /* of all events */
	struct value_columns *columns; /* by event */
	unsigned int width;
	unsigned int cpu_event; /* the one that is `cpu`, or the count of events */
	const char *keys[LABEL_SET_KEYS_MAX + 1]; /* of a badge, up to a NULL */
};

void schema_init(struct schema *schema, const struct event_info *info,
		 const struct sort_order *sort);
void schema_clear(struct schema *schema);

/* Whether the event has the column `cpu`, and that holds what the kernel has accounted. */
bool schema_is_measured(const struct schema *schema, unsigned int event);

/* The sample types, the period and the comments on the run. It comes before any sample. */
void schema_put_heading(struct schema *schema, struct encoder *encoder,
			const struct history *history, bool idle);

/* `time` is the label, or 0 for none. */
void schema_put_samples(const struct schema *schema, struct encoder *encoder,
			const struct sample_tree *tree, int64_t time);
