/* The history is the sealed slices in order of time, with their epochs' names. Display thread. */
#pragma once

#include "config/base/mailbox.h"
#include "config/base/worker_pool.h"
#include "config/settings.h"
#include "live/history/epoch_symbols.h"
#include "live/store/slice.h"

struct history {
	const struct settings *settings;
	struct symbol_settings symbols; /* the settings', until a query needs source lines */
	GQueue slices;
	GHashTable *epochs;		       /* by epoch */
	const struct event_decoders *decoders; /* may be NULL */
	struct symbol_cache cache;
	uint64_t bytes;	   /* of slices and epochs */
	uint64_t untraced; /* events of dropped slices, which the trace has yet to tell of */
	unsigned int taskstats_problems; /* why no slice has accounts */
	bool shortened;			 /* a slice has been dropped */
	const char *host;		 /* of tasks that have none of their own */

	/* With a grain, a full history sums up its slices in ever longer steps from `origin`. */
	uint64_t resolution;
	uint64_t origin;

	/* As of the last history_request_sources(), for whoever else needs a file read. */
	struct worker_pool *workers;
	struct mailbox *display;
};

struct history *history_new(const struct settings *settings);
void history_free(struct history *history);

/* Takes over the slice. Past --history, the grain grows, or else the oldest samples go. */
void history_add(struct history *history, struct slice *slice);

/* After the last slice, brings the last step to the grain of the others. */
void history_finish(struct history *history);

/* Takes over the page, for the slice that it is of. */
void history_add_task_stats(struct history *history, struct task_stats_batch *page);

/* Drops the slices that end by `time`. The newest stays, and with it its epoch's names. */
void history_forget(struct history *history, uint64_t time);

struct epoch_symbols *history_symbols(const struct history *history, const struct epoch *epoch);

/* As slice_read_counts(), also for an event that is a sum. */
struct event_counts history_read_counts(const struct history *history, const struct slice *slice,
					unsigned int event);

/* The link of the first slice that ends after `time`. */
GList *history_seek(const struct history *history, uint64_t time);

/* Where the slices after `from` have added up to that many bytes; `to` at the latest. */
uint64_t history_reach(const struct history *history, uint64_t from, uint64_t to, uint64_t bytes);

/* The losses that are known to be the event's, or with EVENT_ANY each loss once. */
struct event_counts history_count_losses(const struct history *history, uint64_t from, uint64_t to,
					 uint16_t event);

/* Has what the query's keys need loaded, if the run began without. Later answers are mended. */
void history_prepare(struct history *history, const struct query *query);

bool history_names_pending(const struct history *history, uint64_t from, uint64_t to);

/* Has the loaders look up the source lines of new frames. They ring `display` with the answers. */
void history_request_sources(struct history *history, struct worker_pool *workers,
			     struct mailbox *display);
