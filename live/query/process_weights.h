/*
 * The weight of each process over any number of ranges. A week has a great many, so they are
 * numbers here and not the rows of a table. Display thread.
 */
#pragma once

#include "config/base/index_map.h"
#include "live/query/query.h"

struct process_weight {
	char *name; /* these two are interned GRefStrings */
	char *host; /* NULL unless there are several */
	int32_t pid;
	uint64_t weight;
};

/* Past a bound, the lighter half get -1 as their pid, or if they have that, NAME_RARE. */
struct process_weights {
	GArray *list;
	struct totals totals;
	struct index_map indexes;
};

struct process_weights *process_weights_new(void);
void process_weights_free(struct process_weights *weights);

/* Adds the query's range, whatever its sort keys. */
void process_weights_add(struct process_weights *weights, struct history *history,
			 const struct query *query);

/* Puts the heaviest first. Nothing can be added afterwards. */
void process_weights_finish(struct process_weights *weights);

static inline struct process_weight *process_weight_at(const struct process_weights *weights,
						       uint32_t index)
{
	return &g_array_index(weights->list, struct process_weight, index);
}
