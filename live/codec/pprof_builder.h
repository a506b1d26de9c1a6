/*
 * Makes one pprof profile of all of a run's events, from ranges of the history. Its bytes are
 * plain profile.proto, for gzip.h to compress. Display thread.
 */
#pragma once

#include "live/query/query.h"
#include "live/store/run_info.h"

enum pprof_resolution {
	PPROF_SUMMED,  /* one sum with addresses, in bounded memory however much is added */
	PPROF_SECONDS, /* each slice apart; it grows, so watch pprof_builder_size() */
};

struct pprof_builder;

/*
 * `info` is the run's first event. `choice` gives the filter, the zoom and the sort keys, and what
 * it points to must outlive the builder. NULL chooses all samples, and idle ones as --idle says.
 */
struct pprof_builder *pprof_builder_new(const struct event_info *info,
					enum pprof_resolution resolution,
					const struct query *choice);
void pprof_builder_free(struct pprof_builder *builder);

/*
 * Before the first add, holds a sum to what Pyroscope and Parca take by default: their names for
 * sample types and labels, and their limits on samples, bytes and depth.
 */
void pprof_builder_fit_servers(struct pprof_builder *builder);

/*
 * Adds the slices that end after `from`, and no later than `to`. Ranges must come in order of time.
 * Returns the wall time of the last slice, or 0 if there is none.
 */
int64_t pprof_builder_add(struct pprof_builder *builder, struct history *history, uint64_t from,
			  uint64_t to);

/* A sum's stacks so far. Once their JIT frames are named, another thread can prune or take them. */
struct call_tree *pprof_builder_tree(struct pprof_builder *builder);

/*
 * Takes ownership of a description of the filter, which begins with PPROF_REMARK_FILTER, or is
 * NULL. The first take writes it as a comment, together with the filters of the input files.
 */
void pprof_builder_name_filter(struct pprof_builder *builder, char *words);

/*
 * Returns the bytes that are new since the last call. All results so far, concatenated, are a whole
 * profile. With PPROF_SUMMED, call it once, at the end.
 */
GBytes *pprof_builder_take(struct pprof_builder *builder);

/* Counts all bytes so far, taken or not. With PPROF_SUMMED there are none before the take. */
uint64_t pprof_builder_size(const struct pprof_builder *builder);

/*
 * After a take: the share of the weight, 0 to 1, in stacks that lost callers to a bound. With
 * PPROF_SECONDS it is that of the worst slice. Innermost frames are never lost, so self is exact.
 */
double pprof_builder_shortened(const struct pprof_builder *builder);
