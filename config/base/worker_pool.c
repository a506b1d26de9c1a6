#include "config/base/worker_pool.h"

#include <glib.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "config/base/cancel.h"
#include "config/base/clock.h"
#include "config/base/fd.h"

#define SHUTDOWN_WAIT (100 * NSEC_PER_MSEC)
#define LONG_JOB_WAIT (10 * NSEC_PER_MSEC)

/* A thread that sleeps this long in a job is stalled, and does not count against the limit. */
#define STALL_TIME (250 * NSEC_PER_MSEC)
#define HANG_TIME NSEC_PER_SEC

/* A file that cannot be opened would seem deleted, so jobs wait for free descriptors. */
#define DESCRIPTORS_OF_A_JOB 8
#define DELAYED_JOBS_MAX 16384

#define BOUNDED_JOBS_MAX 16

struct worker {
	struct worker_pool *pool;
	pthread_t thread;
	pid_t tid;
	bool busy;
	bool large;
	bool stalled;
	uint64_t began_at;
	uint64_t cpu_time; /* at the last check */
};

struct worker_pool {
	pthread_mutex_t lock;
	pthread_cond_t work_arrived;
	pthread_cond_t work_done;
	GQueue jobs;
	GQueue large_jobs;
	unsigned int busy;
	bool closing;
	bool lacked_descriptors;
	unsigned int limit;
	unsigned int extra_threads;
	uint64_t checked_at;
	unsigned int started;
	const atomic_bool *_Atomic cancel_flag; /* of the thread that waits for the jobs; or NULL */
	struct worker workers[];
};

struct worker_pool *worker_pool_new_with_extra(unsigned int threads, unsigned int extra_threads)
{
	struct worker_pool *pool =
		g_malloc0(sizeof(*pool) + (threads + extra_threads) * sizeof(struct worker));

	pthread_mutex_init(&pool->lock, NULL);
	pthread_cond_init(&pool->work_arrived, NULL);
	pthread_cond_init(&pool->work_done, NULL);
	pool->limit = threads;
	pool->extra_threads = threads ? extra_threads : 0;
	return pool;
}

struct worker_pool *worker_pool_new(unsigned int threads)
{
	return worker_pool_new_with_extra(threads, 0);
}

/* On a busy machine, a thread may also make no progress because it gets no CPU. */
static bool is_asleep(const struct worker *worker)
{
	g_autofree char *stat = file_read_text("/proc/self/task/%d/stat", worker->tid);

	return stat && !strstr(stat, ") R ");
}

static void check_for_stalls(struct worker_pool *pool)
{
	pool->checked_at = clock_now();
	for (unsigned int i = 0; i < pool->started; i++) {
		struct worker *worker = &pool->workers[i];
		uint64_t before = worker->cpu_time;
		clockid_t clock;

		if (!worker->busy || pthread_getcpuclockid(worker->thread, &clock))
			continue;
		worker->cpu_time = clock_read(clock);
		worker->stalled =
			worker->cpu_time == before && (worker->stalled || is_asleep(worker));
	}
}

static bool waits_for_a_thread(const struct worker *worker)
{
	g_autofree char *call = file_read_text("/proc/self/task/%d/syscall", worker->tid);

	return call && strtol(call, NULL, 10) == SYS_futex;
}

/* SIGKILL does not end a wait for a request that a FUSE server has taken. */
static void report_hangs(struct worker_pool *pool)
{
	check_for_stalls(pool);
	for (unsigned int i = 0; i < pool->started; i++) {
		const struct worker *worker = &pool->workers[i];

		if (worker->stalled && worker->began_at + HANG_TIME < pool->checked_at &&
		    !waits_for_a_thread(worker)) {
			g_message("a file system does not answer; ktop is done, but the kernel may "
				  "keep its process until a FUSE server answers or ends");
			return;
		}
	}
}

static void discard(void *job)
{
	((struct job *)job)->free(job);
}

/* A job that has run for long is not about to end. It is only watched, to see whether it hangs. */
static struct timespec shutdown_deadline(const struct worker_pool *pool)
{
	const uint64_t now = clock_now();

	for (unsigned int i = 0; i < pool->started; i++)
		if (pool->workers[i].busy && pool->workers[i].began_at + STALL_TIME < now)
			return clock_deadline(now + LONG_JOB_WAIT);
	return clock_deadline(now + SHUTDOWN_WAIT);
}

bool worker_pool_destroy(struct worker_pool *pool)
{
	struct timespec deadline;
	bool stuck = false;

	pthread_mutex_lock(&pool->lock);
	deadline = shutdown_deadline(pool);
	pool->closing = true;
	g_queue_clear_full(&pool->jobs, discard);
	g_queue_clear_full(&pool->large_jobs, discard);
	pthread_cond_broadcast(&pool->work_arrived);
	check_for_stalls(pool);
	while (pool->busy && !stuck)
		stuck = pthread_cond_clockwait(&pool->work_done, &pool->lock, CLOCK_MONOTONIC,
					       &deadline);
	if (stuck && pool->extra_threads)
		report_hangs(pool);
	pthread_mutex_unlock(&pool->lock);

	for (unsigned int i = 0; i < pool->started; i++) {
		if (stuck)
			pthread_detach(pool->workers[i].thread);
		else
			pthread_join(pool->workers[i].thread, NULL);
	}
	if (!stuck)
		g_free(pool);
	return !stuck;
}

/* The queue that a free thread may take from now, if any. */
static GQueue *open_queue(struct worker_pool *pool)
{
	unsigned int working = 0;
	bool large_runs = false;

	for (unsigned int i = 0; i < pool->started; i++) {
		const struct worker *worker = &pool->workers[i];

		working += worker->busy && !worker->stalled;
		large_runs |= worker->busy && !worker->stalled && worker->large;
	}
	if (working >= pool->limit)
		return NULL;
	if (pool->jobs.length)
		return &pool->jobs;
	return pool->large_jobs.length && !large_runs ? &pool->large_jobs : NULL;
}

static bool has_jobs(const struct worker_pool *pool)
{
	return pool->jobs.length || pool->large_jobs.length;
}

/* While jobs are queued, an idle thread checks whether the busy threads are stalled. */
static void wait_for_work(struct worker_pool *pool)
{
	struct timespec deadline = clock_deadline(pool->checked_at + STALL_TIME);

	if (!has_jobs(pool) || !pool->extra_threads)
		pthread_cond_wait(&pool->work_arrived, &pool->lock);
	else if (clock_now() >= pool->checked_at + STALL_TIME)
		check_for_stalls(pool);
	else
		pthread_cond_clockwait(&pool->work_arrived, &pool->lock, CLOCK_MONOTONIC,
				       &deadline);
}

static void *work(void *argument);

/* Wakes or starts a thread for the next job. */
static void wake_worker(struct worker_pool *pool)
{
	struct worker *worker = &pool->workers[pool->started];

	if (pool->busy < pool->started) {
		pthread_cond_signal(&pool->work_arrived);
	} else if (pool->started < pool->limit + pool->extra_threads) {
		worker->pool = pool;
		pool->started += !pthread_create(&worker->thread, NULL, work, worker);
	}
}

static void run_next(struct worker *worker, GQueue *queue)
{
	struct worker_pool *pool = worker->pool;
	struct job *job = g_queue_pop_head(queue);

	worker->busy = true;
	worker->large = queue == &pool->large_jobs;
	worker->began_at = clock_now();
	pool->busy++;
	if (has_jobs(pool))
		wake_worker(pool);
	pthread_mutex_unlock(&pool->lock);
	cancel_set_flag(pool->cancel_flag);
	job->run(job);
	job->free(job);
	pthread_mutex_lock(&pool->lock);
	pool->busy--;
	worker->busy = worker->stalled = false;
	pthread_cond_signal(&pool->work_done);
}

static bool has_descriptors(const struct worker_pool *pool)
{
	return fds_available(DESCRIPTORS_OF_A_JOB * MIN(pool->busy + 1, pool->limit)) ||
	       pool->jobs.length > DELAYED_JOBS_MAX;
}

static void report_no_descriptors(struct job *job G_GNUC_UNUSED)
{
	g_message(
		"too many open files: names and stacks wait until there is room; raise `ulimit -n`");
}

static void free_plain(struct job *job)
{
	g_free(job);
}

/* The message is a job, since standard error can stall like any file. */
static void wait_for_descriptors(struct worker *worker)
{
	struct worker_pool *pool = worker->pool;
	struct timespec deadline = clock_deadline(clock_now() + STALL_TIME);
	struct job report = { report_no_descriptors, free_plain };

	if (pool->busy || pool->lacked_descriptors) {
		pthread_cond_clockwait(&pool->work_arrived, &pool->lock, CLOCK_MONOTONIC,
				       &deadline);
		return;
	}
	pool->lacked_descriptors = true;
	g_queue_push_head(&pool->jobs, g_memdup2(&report, sizeof(report)));
	run_next(worker, &pool->jobs);
}

static void *work(void *argument)
{
	struct worker *worker = argument;
	struct worker_pool *pool = worker->pool;

	pthread_setname_np(pthread_self(), "ktop-loader");
	pthread_mutex_lock(&pool->lock);
	worker->tid = gettid();
	while (!pool->closing) {
		GQueue *queue = open_queue(pool);

		if (!queue)
			wait_for_work(pool);
		else if (has_descriptors(pool))
			run_next(worker, queue);
		else
			wait_for_descriptors(worker);
	}
	pthread_mutex_unlock(&pool->lock);
	return NULL;
}

static void submit(struct worker_pool *pool, GQueue *queue, struct job *job)
{
	bool queued;

	pthread_mutex_lock(&pool->lock);
	if (!pool->closing)
		wake_worker(pool);
	queued = pool->started && !pool->closing;
	if (queued)
		g_queue_push_tail(queue, job);
	pthread_mutex_unlock(&pool->lock);

	if (!queued) {
		job->run(job);
		job->free(job);
	}
}

void worker_pool_submit(struct worker_pool *pool, struct job *job)
{
	submit(pool, &pool->jobs, job);
}

static unsigned int count_unfinished(const struct worker_pool *pool)
{
	return pool->jobs.length + pool->large_jobs.length + pool->busy;
}

static void wait_until_at_most(struct worker_pool *pool, unsigned int unfinished)
{
	pthread_mutex_lock(&pool->lock);
	while (count_unfinished(pool) > unfinished)
		pthread_cond_wait(&pool->work_done, &pool->lock);
	pthread_mutex_unlock(&pool->lock);
}

bool worker_pool_is_idle(struct worker_pool *pool)
{
	bool idle;

	pthread_mutex_lock(&pool->lock);
	idle = !count_unfinished(pool);
	pthread_mutex_unlock(&pool->lock);
	return idle;
}

void worker_pool_wait(struct worker_pool *pool)
{
	wait_until_at_most(pool, 0);
}

void worker_pool_submit_bounded(struct worker_pool *pool, struct job *job)
{
	/* The worker and the caller both go on to open files. */
	bool has_room = pool && fds_available(3 * DESCRIPTORS_OF_A_JOB);

	if (pool)
		wait_until_at_most(pool, has_room ? BOUNDED_JOBS_MAX - 1 : 0);
	if (has_room) {
		pool->cancel_flag = cancel_get_flag();
		worker_pool_submit(pool, job);
	} else {
		job->run(job);
		job->free(job);
	}
}

void worker_pool_submit_large(struct worker_pool *pool, struct job *job)
{
	submit(pool, &pool->large_jobs, job);
}
