/*
 * The accountant is the thread that talks to the kernel's task statistics, so that no other waits
 * for them. It writes a page at the end of each slice. These calls are the display thread's.
 */
#pragma once

#include "live/collect/slice_schedule.h"
#include "live/history/history.h"

struct taskstats_thread;

/*
 * `chosen` are the pids of the target, or NULL if sampling is CPU-wide. It rings `display` for each
 * page. If it can do nothing, it says why in `gaps` and returns NULL.
 */
struct taskstats_thread *taskstats_thread_start(const struct settings *settings,
						const struct schedule *schedule,
						const GArray *chosen, struct mailbox *display,
						unsigned int *gaps);
void taskstats_thread_free(struct taskstats_thread *poller);

/* Hands the pages to their slices. Once the history is `complete`, it asks for the last one. */
void taskstats_thread_deliver(struct taskstats_thread *poller, struct history *history,
			      bool complete);

/* Whether a slice that ends by `time` still waits for its page. */
bool taskstats_thread_is_pending(const struct taskstats_thread *poller, uint64_t time);
