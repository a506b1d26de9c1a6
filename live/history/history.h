/* The history is the sealed slices in order of time, with their epochs' names. Display thread. */
#pragma once

#include "config/base/mailbox.h"
#include "config/base/worker_pool.h"
#include "config/settings.h"
#include "live/history/epoch_symbols.h"
#include "live/store/slice.h"

/* A range of slices, by their ends. */
struct interval {
	uint64_t from;
	uint64_t to;
	bool whole; /* else it is a piece of a large interval, and more pieces follow */
};

struct history {
	const struct settings *settings;
	struct symbol_settings symbols; /* the settings', until a query needs source lines */
	GQueue slices;
	GHashTable *epochs;		       /* by epoch */
	const struct event_decoders *decoders; /* may be NULL */
	GHashTable *open_modules;	       /* those whose DWARF keeps a file open */
	struct symbol_cache cache;
	uint64_t bytes;	   /* of slices and epochs */
	uint64_t untraced; /* events of dropped slices, which the trace has yet to tell of */
	unsigned int taskstats_problems; /* why no slice has task stats */
	bool shortened;			 /* a slice has been dropped */
	const char *host;		 /* of tasks that have none of their own */
	uint64_t spare_until;	 /* in batch, the slices that end by then go once it is full */
	size_t qualifiers_limit; /* past it, only the epochs' functions are kept */

	/*
	 * If this is not 0, a full history sums its slices in steps of this many nanoseconds,
	 * counted from `origin`, and makes the steps longer as needed.
	 */
	uint64_t resolution;
	uint64_t origin;
	bool newest_first; /* it grows at its start, until it is full */

	/* As of the last history_request_sources(), for whoever else needs a file read. */
	struct worker_pool *workers;
	struct mailbox *display;
};

struct history *history_new(const struct settings *settings);
void history_free(struct history *history);

/* Takes over the slice. Past --history, the steps get longer, or else the oldest samples go. */
void history_add(struct history *history, struct slice *slice);

/* Call it after the last slice: it sums up the last step like the others. */
void history_finish(struct history *history);

/* Takes over the batch, and attaches it to its slice. */
void history_add_task_stats(struct history *history, struct task_stats_batch *batch);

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

/* Starts to load source lines, if the run began without. Later queries get them as they come. */
void history_need_lines(struct history *history);

/* Settles the names of managed functions, which depend on each other. Call it before a query. */
struct qualifiers *history_qualify_names(struct history *history);

bool history_names_pending(const struct history *history, uint64_t from, uint64_t to);

/*
 * Has the workers look up the source lines of new frames. They wake `display` when they are done.
 */
void history_request_sources(struct history *history, struct worker_pool *workers,
			     struct mailbox *display);
