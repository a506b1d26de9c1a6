/*
 * A source is where a session's slices come from: the running kernel, a perf.data file, or profiles
 * (pprof files, folded stacks and recorded folders). Each kind is one file with a `source_ops`, and
 * one row of the table in source.c.
 *
 * run() is the collector thread. Everything else is called on the display thread.
 */
#pragma once

#include <pthread.h>

#include "live/collect/collector.h"
#include "live/history/history.h"
#include "live/source/input_file.h"
#include "live/store/run_info.h"

/* The first member of each kind's own struct. */
struct source {
	const struct source_ops *ops;
	const struct settings *settings;

	/* Set by open(), mostly through the helpers below. */
	struct run_info run;
	struct run_status status;
	struct event_info *events;
	struct event_decoders *decoders;
	struct schedule schedule;
	struct load_requests *requests;	  /* NULL if frames come with their names */
	struct collector *collector;	  /* likewise */
	struct parsed_profile *two_sided; /* the input, if run.sides says that it has two */
	bool newest_first;		  /* each slice ends by the start of the one before */
	unsigned int taskstats_problems;  /* why there will be no task statistics */

	/* Shared with the collector thread. Wake the inbox after setting a request. */
	struct mailbox inbox;  /* struct proc_reading, from the workers */
	struct mailbox outbox; /* sealed slices, for the display */
	atomic_bool stop_asked;
	atomic_bool stacks_asked;
	atomic_uint_fast64_t bytes_in_transit; /* the display subtracts what it takes */
	atomic_uint_fast64_t step;	       /* the history's resolution, or 0 */
	atomic_bool history_is_full;	       /* with `newest_first`: it takes nothing older */
	_Atomic enum session_state state;      /* changes after the last slice is posted */

	pthread_t thread;
	bool thread_running;
};

struct source_ops {
	size_t size; /* of the kind's own struct, which starts out zeroed */

	/* `first` is the first --input, or NULL without one. The last kind is not asked. */
	bool (*accepts)(const struct settings *settings, const struct input_file *first);

	/* Takes over `first`. close() is called even if this fails. */
	bool (*open)(struct source *source, struct input_file *first, GError **error);

	/* Posts slices until the run is over, and returns why it is. */
	enum session_state (*run)(struct source *source);

	/* Returns the exit status of the user's command, or 0 without one. */
	int (*close)(struct source *source);

	/* Optional. The collector thread has started. */
	bool (*started)(struct source *source, GError **error);

	/*
	 * Optional. Updates `status`, and adds to the history what arrives apart from its slices.
	 */
	void (*update)(struct source *source, struct history *history, bool ended);

	/* Optional. Whether update() has yet to add something to a slice that ends by `time`. */
	bool (*is_pending)(const struct source *source, uint64_t time);

	bool can_wait; /* it stops for a slow display, where the kernel would go on */
	bool sparse;   /* it has no slices where nothing was recorded, and they can be summed up */
};

extern const struct source_ops live_source_ops;
extern const struct source_ops perf_data_source_ops;
extern const struct source_ops profile_source_ops;

/*
 * The order of --sort. Folded stacks name only threads, so a comparison with them goes by thread.
 */
struct sort_order source_sort_order(const struct settings *settings);

/* Chooses the kind of source, and opens it. A hung worker may read `settings` until ktop exits. */
struct source *source_open(const struct settings *settings, GError **error);

/* Opens the earlier side of the input of `now`, which has two. */
struct source *source_open_before(const struct settings *settings, const struct source *now,
				  GError **error);
bool source_start(struct source *source, GError **error);

/* Returns once the thread has posted its last slice and ended. False if it was not running. */
bool source_stop(struct source *source);

/* Call it after the history is freed. Returns the exit status of the user's command, or 0. */
int source_close(struct source *source);

/*
 * After source_close(), and once no other thread uses `requests`, `settings` or the mailboxes.
 * False if a worker hangs; the settings must then stay.
 */
bool source_free(struct source *source);

/* For open(). Describes the events and opens their decoders. `sampling` must outlive them. */
bool source_set_events(struct source *source, const struct sampling *sampling, GError **error);

/* The same for a file, whose header also decides about stacks. `no_stacks` says how to get some. */
bool source_set_recorded(struct source *source, const struct perf_data_info *recorded,
			 const char *no_stacks, GError **error);

/*
 * For open(), after the events are set. Without workers, the collector thread reads files itself.
 */
void source_make_collector(struct source *source, unsigned int workers, uint64_t start, bool local);

/* For run(). Hands a slice to the display. */
void source_post(struct source *source, struct slice *slice);

/* Posts the slices that the collector can seal; see collector_take_slice() for `overdue`. */
void source_post_sealed(struct source *source, uint64_t overdue);

/* Sleeps until the inbox is woken or `fd` is readable. */
void source_wait(struct source *source, int fd);

/* Sleeps while the display is far behind. */
void source_wait_for_display(struct source *source);
