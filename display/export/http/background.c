#include "display/export/http/background.h"

#include <poll.h>

#include "config/base/clock.h"

/* One each for a range's files, the timeline's files and printing, so none waits for another. */
#define THREADS 3

struct background *background_new(GError **error)
{
	g_autofree struct background *background = g_new0(struct background, 1);

	if (!mailbox_init(&background->ended, error))
		return NULL;
	background->workers = worker_pool_new(THREADS);
	return g_steal_pointer(&background);
}

bool background_free(struct background *background)
{
	if (!worker_pool_destroy(background->workers))
		return false;
	mailbox_clear(&background->ended, NULL);
	g_free(background);
	return true;
}

static void run(struct job *job)
{
	struct background_task *task = (struct background_task *)job;
	uint64_t start = clock_read(CLOCK_THREAD_CPUTIME_ID);

	if (!task->cancelled)
		task->work(task->context);
	task->cpu_time += clock_read(CLOCK_THREAD_CPUTIME_ID) - start;
}

/* Once it no longer runs, the display may free it. */
static void finish(struct job *job)
{
	struct background_task *task = (struct background_task *)job;
	struct mailbox *ended = task->ended;

	task->running = false;
	mailbox_wake(ended);
}

void background_start(struct background *background, struct background_task *task,
		      void (*work)(void *context), void *context)
{
	task->job = (struct job){ run, finish };
	task->work = work;
	task->context = context;
	task->ended = &background->ended;
	task->running = true;
	worker_pool_submit(background->workers, &task->job);
}

bool background_stop(struct background *background, struct background_task *task, int64_t deadline)
{
	task->cancelled = true;
	for (int64_t left; task->running && (left = deadline - clock_ms()) > 0;) {
		poll(&(struct pollfd){ .fd = background->ended.fd, .events = POLLIN }, 1,
		     (int)MIN(left, INT_MAX));
		mailbox_clear_wake(&background->ended);
	}
	return !task->running;
}
