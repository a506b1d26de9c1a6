#include "live/loaders.h"

#include <pthread.h>

#include "config/clock.h"

#define FAREWELL_WAIT (100 * NSEC_PER_MSEC)

struct loaders {
	pthread_mutex_t lock;
	pthread_cond_t work_arrived;
	pthread_cond_t work_done;
	GQueue jobs;
	GQueue bulky_jobs;
	bool bulky_runs;
	unsigned int busy;
	bool closing;
	unsigned int limit;
	unsigned int started;
	pthread_t threads[];
};

struct loaders *loaders_new(unsigned int threads)
{
	struct loaders *loaders = g_malloc0(sizeof(*loaders) + threads * sizeof(pthread_t));

	pthread_mutex_init(&loaders->lock, NULL);
	pthread_cond_init(&loaders->work_arrived, NULL);
	pthread_cond_init(&loaders->work_done, NULL);
	loaders->limit = threads;
	return loaders;
}

static void discard(void *job)
{
	((struct job *)job)->free(job);
}

bool loaders_destroy(struct loaders *loaders)
{
	struct timespec deadline = clock_timespec(clock_now() + FAREWELL_WAIT);
	bool stuck = false;

	pthread_mutex_lock(&loaders->lock);
	loaders->closing = true;
	g_queue_clear_full(&loaders->jobs, discard);
	g_queue_clear_full(&loaders->bulky_jobs, discard);
	pthread_cond_broadcast(&loaders->work_arrived);
	while (loaders->busy && !stuck)
		stuck = pthread_cond_clockwait(&loaders->work_done, &loaders->lock, CLOCK_MONOTONIC,
					       &deadline);
	pthread_mutex_unlock(&loaders->lock);

	for (unsigned int i = 0; i < loaders->started; i++) {
		if (stuck)
			pthread_detach(loaders->threads[i]);
		else
			pthread_join(loaders->threads[i], NULL);
	}
	if (!stuck)
		g_free(loaders);
	return !stuck;
}

static void *work(void *argument)
{
	struct loaders *loaders = argument;

	pthread_setname_np(pthread_self(), "ktop-loader");
	pthread_mutex_lock(&loaders->lock);
	while (!loaders->closing) {
		bool bulky = !loaders->jobs.length && !loaders->bulky_runs;
		struct job *job = g_queue_pop_head(bulky ? &loaders->bulky_jobs : &loaders->jobs);

		if (!job) {
			pthread_cond_wait(&loaders->work_arrived, &loaders->lock);
			continue;
		}
		loaders->busy++;
		loaders->bulky_runs |= bulky;
		pthread_mutex_unlock(&loaders->lock);
		job->run(job);
		job->free(job);
		pthread_mutex_lock(&loaders->lock);
		loaders->busy--;
		loaders->bulky_runs &= !bulky;
		pthread_cond_signal(&loaders->work_done);
	}
	pthread_mutex_unlock(&loaders->lock);
	return NULL;
}

static void submit(struct loaders *loaders, GQueue *queue, struct job *job)
{
	bool queued;

	pthread_mutex_lock(&loaders->lock);
	if (!loaders->closing && loaders->started < loaders->limit &&
	    loaders->busy + loaders->jobs.length >= loaders->started &&
	    !pthread_create(&loaders->threads[loaders->started], NULL, work, loaders))
		loaders->started++;
	queued = loaders->started && !loaders->closing;
	if (queued) {
		g_queue_push_tail(queue, job);
		pthread_cond_signal(&loaders->work_arrived);
	}
	pthread_mutex_unlock(&loaders->lock);

	if (!queued) {
		job->run(job);
		job->free(job);
	}
}

void loaders_submit(struct loaders *loaders, struct job *job)
{
	submit(loaders, &loaders->jobs, job);
}

void loaders_submit_bulky(struct loaders *loaders, struct job *job)
{
	submit(loaders, &loaders->bulky_jobs, job);
}
