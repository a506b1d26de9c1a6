/*
 * The thread that reads the kernel's taskstats, and for the screen and --why the resources too, so
 * that no other thread waits for them. It posts a batch at the end of each slice. These functions
 * are for the display thread.
 */
#pragma once

#include "live/collect/slice_schedule.h"
#include "live/history/history.h"

struct taskstats_thread;

/*
 * `chosen` are the pids of the target, or NULL if sampling is CPU-wide. `display` is woken for each
 * batch. If taskstats cannot be used, it stores the set of problems, and batches have no lines.
 * NULL if there is nothing to read.
 */
struct taskstats_thread *taskstats_thread_start(const struct settings *settings,
						const struct schedule *schedule,
						const GArray *chosen, struct mailbox *display,
						unsigned int *problems);
void taskstats_thread_free(struct taskstats_thread *poller);

/* Attaches the batches to their slices. Once the history is `complete`, asks for the last one. */
void taskstats_thread_deliver(struct taskstats_thread *poller, struct history *history,
			      bool complete);

/* Whether a slice that ends by `time` still waits for its batch. */
bool taskstats_thread_is_pending(const struct taskstats_thread *poller, uint64_t time);
