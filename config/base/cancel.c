#include "config/base/cancel.h"

#include <glib.h>
#include <pthread.h>
#include <unistd.h>

#include "config/base/clock.h"

/* A step or an undo that takes longer is left behind. */
#define HANG_TIME (500 * NSEC_PER_MSEC)

struct undo {
	void (*run)(void *data);
	void *data;
};

static _Thread_local const atomic_bool *own_flag;

/* Steps share it. The thread that ends the process takes both locks for good. */
static pthread_rwlock_t steps = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
static pthread_mutex_t undos_lock = PTHREAD_MUTEX_INITIALIZER;
static GSList *undos;
static atomic_bool steps_stopped;
static atomic_int exit_status;

void cancel_set_flag(const atomic_bool *flag)
{
	own_flag = flag;
}

const atomic_bool *cancel_get_flag(void)
{
	return own_flag;
}

bool cancel_requested(void)
{
	return own_flag && atomic_load_explicit(own_flag, memory_order_relaxed);
}

void cancel_add_undo(void (*undo)(void *data), void *data)
{
	struct undo *added = g_new(struct undo, 1);

	*added = (struct undo){ undo, data };
	pthread_mutex_lock(&undos_lock);
	undos = g_slist_prepend(undos, added);
	pthread_mutex_unlock(&undos_lock);
}

void cancel_remove_undo(void (*undo)(void *data), void *data)
{
	pthread_mutex_lock(&undos_lock);
	for (GSList *link = undos; link; link = link->next) {
		struct undo *found = link->data;

		if (found->run == undo && found->data == data) {
			undos = g_slist_delete_link(undos, link);
			g_free(found);
			break;
		}
	}
	pthread_mutex_unlock(&undos_lock);
}

void cancel_hold(void)
{
	pthread_rwlock_rdlock(&steps);
	while (steps_stopped)
		pause();
}

void cancel_release(void)
{
	pthread_rwlock_unlock(&steps);
}

void cancel_stop_steps(void)
{
	struct timespec deadline = clock_deadline(clock_now() + HANG_TIME);

	pthread_rwlock_clockwrlock(&steps, CLOCK_MONOTONIC, &deadline);
	steps_stopped = true;
}

void cancel_set_status(int status)
{
	exit_status = status;
}

static void *run_undo(void *argument)
{
	const struct undo *undo = argument;

	undo->run(undo->data);
	return NULL;
}

/* Each has a thread, so that a file system or a terminal that hangs does not hold up the rest. */
int cancel_undo_all(void)
{
	pthread_mutex_lock(&undos_lock);
	for (const GSList *link = undos; link; link = link->next) {
		struct timespec deadline = clock_deadline(clock_now() + HANG_TIME);
		pthread_t thread;

		if (pthread_create(&thread, NULL, run_undo, link->data))
			run_undo(link->data);
		else if (pthread_clockjoin_np(thread, NULL, CLOCK_MONOTONIC, &deadline))
			pthread_detach(thread);
	}
	return exit_status;
}
