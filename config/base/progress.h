/*
 * Work that may take long says what it is and how far it has come. The display shows that once the
 * work has lasted a while, so short work needs no care. Any thread.
 */
#pragma once

#include <glib.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

/* For displays: when work begins to be shown, and how often it is shown anew. */
#define PROGRESS_AFTER_MS 400
#define PROGRESS_EVERY_MS 100

struct progress {
	_Atomic uint64_t done;	/* the work sets or adds to it, in any unit */
	_Atomic uint64_t total; /* in the same unit; 0 if unknown */
	int64_t began_at;
	char *what;
};

/* The words are like "reading %s". They may hold any bytes, and are escaped when shown. */
struct progress *progress_begin(uint64_t total, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Ends `*progress`, which may be NULL, and sets it to NULL. */
void progress_end(struct progress **progress);

#define SCOPED_PROGRESS __attribute__((cleanup(progress_end), unused))

/* Whether any work is under way. */
bool progress_is_active(void);

/*
 * Such as "reading perf.data: 45%", of the newest work that has lasted `least_ms`; or NULL. Work
 * without a total has its seconds instead.
 */
char *progress_describe(int64_t least_ms);

/* An eventfd that is written whenever work begins while there was none, or -1. */
void progress_set_listener(int fd);
