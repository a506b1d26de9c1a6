/*
 * Runs the server's long work on other threads: reading recorded files, and printing an answer.
 * What a task uses is its own until it has ended. Display thread.
 */
#pragma once

#include <stdatomic.h>
#include <stdint.h>

#include "config/base/mailbox.h"
#include "config/base/worker_pool.h"

struct background {
	struct worker_pool *workers;
	struct mailbox ended; /* woken whenever a task ends */
};

/* It starts out zeroed. */
struct background_task {
	struct job job;
	void (*work)(void *context);
	void *context;
	struct mailbox *ended;
	atomic_bool running;
	atomic_bool cancelled; /* for `work` to look at */
	uint64_t cpu_time;     /* of all its runs */
};

/* It starts no thread yet. */
struct background *background_new(GError **error);

/* Cancel the tasks first. If it returns false, one hangs on a file, and what it uses must stay. */
bool background_free(struct background *background);

void background_start(struct background *background, struct background_task *task,
		      void (*work)(void *context), void *context);

/*
 * Cancels the task, and waits for it until that clock_ms() at most. Returns whether it has ended.
 */
bool background_stop(struct background *background, struct background_task *task, int64_t deadline);
