/*
 * A builder makes one pprof profile of all of a session's events, from ranges of the history. Its
 * bytes are plain profile.proto, for gzip.h to pack. Display thread.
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
 * `info` is that of the first event. Of `choice`, the filter, the zoom and the sort keys count, and
 * what they point to must outlive the builder. NULL chooses all samples, idle ones as --idle says.
 */
struct pprof_builder *pprof_builder_new(const struct event_info *info,
					enum pprof_resolution resolution,
					const struct query *choice);
void pprof_builder_free(struct pprof_builder *builder);

/*
 * The slices that end after `from`, and no later than `to`. Ranges come in order of time. Returns
 * the wall time of the last one, or 0 if there is none.
 */
int64_t pprof_builder_add(struct pprof_builder *builder, struct history *history, uint64_t from,
			  uint64_t to);

/*
 * Takes over the choice's filter in words, which begin with PPROF_REMARK_FILTER; or NULL. The first
 * take writes them as a comment, with those of the inputs.
 */
void pprof_builder_name_filter(struct pprof_builder *builder, char *words);

/*
 * What is new since the last call. All results so far, end to end, are a whole profile. With
 * PPROF_SUMMED, call it once, at the end.
 */
GBytes *pprof_builder_take(struct pprof_builder *builder);

/* In place of any take: appends the whole profile, gzipped. */
void pprof_builder_print(struct pprof_builder *builder, GString *out);

/* Counts all bytes so far, taken or not. With PPROF_SUMMED there are none before the take. */
uint64_t pprof_builder_size(const struct pprof_builder *builder);

/*
 * After a take: the share of the weight, 0 to 1, in stacks that lost callers to a bound. With
 * PPROF_SECONDS it is that of the worst slice. Innermost frames are never lost, so self is exact.
 */
double pprof_builder_shortened(const struct pprof_builder *builder);
