#include "live/loaders.h"

#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "config/clock.h"
#include "config/descriptors.h"
#include "symbols/kernel/running_kernel.h"

#define FAREWELL_WAIT (100 * NSEC_PER_MSEC)

/* A thread that sleeps this long in a job is stalled, and no longer counts against the limit. */
#define STALL_TIME (250 * NSEC_PER_MSEC)
#define HANG_TIME NSEC_PER_SEC

/* A file that cannot be opened seems gone, so jobs wait for descriptors, unless too many do. */
#define DESCRIPTORS_OF_A_JOB 8
#define STARVED_JOBS_MAX 16384

struct worker {
	struct loaders *loaders;
	pthread_t thread;
	pid_t tid;
	bool busy;
	bool bulky;
	bool stalled;
	uint64_t began_at;
	uint64_t cpu_time; /* at the last look */
};

struct loaders {
	pthread_mutex_t lock;
	pthread_cond_t work_arrived;
	pthread_cond_t work_done;
	GQueue jobs;
	GQueue bulky_jobs;
	unsigned int busy;
	bool closing;
	bool has_starved;
	unsigned int limit;
	unsigned int stand_ins;
	uint64_t looked_at;
	unsigned int started;
	struct worker workers[];
};

struct loaders *loaders_new_with_stand_ins(unsigned int threads, unsigned int stand_ins)
{
	struct loaders *loaders =
		g_malloc0(sizeof(*loaders) + (threads + stand_ins) * sizeof(struct worker));

	pthread_mutex_init(&loaders->lock, NULL);
	pthread_cond_init(&loaders->work_arrived, NULL);
	pthread_cond_init(&loaders->work_done, NULL);
	loaders->limit = threads;
	loaders->stand_ins = threads ? stand_ins : 0;
	return loaders;
}

struct loaders *loaders_new(unsigned int threads)
{
	return loaders_new_with_stand_ins(threads, 0);
}

static char *read_proc(const struct worker *worker, const char *name)
{
	return running_read("/proc/self/task/%d/%s", worker->tid, name);
}

/* On a busy machine, a thread may also stand still for want of a CPU. */
static bool is_asleep(const struct worker *worker)
{
	g_autofree char *stat = read_proc(worker, "stat");

	return stat && !strstr(stat, ") R ");
}

static void look_for_stalls(struct loaders *loaders)
{
	loaders->looked_at = clock_now();
	for (unsigned int i = 0; i < loaders->started; i++) {
		struct worker *worker = &loaders->workers[i];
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
	g_autofree char *call = read_proc(worker, "syscall");

	return call && strtol(call, NULL, 10) == SYS_futex;
}

/* SIGKILL does not end a wait for a request that a FUSE server has taken. */
static void tell_of_hangs(struct loaders *loaders)
{
	look_for_stalls(loaders);
	for (unsigned int i = 0; i < loaders->started; i++) {
		const struct worker *worker = &loaders->workers[i];

		if (worker->stalled && worker->began_at + HANG_TIME < loaders->looked_at &&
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

bool loaders_destroy(struct loaders *loaders)
{
	struct timespec deadline = clock_deadline(clock_now() + FAREWELL_WAIT);
	bool stuck = false;

	pthread_mutex_lock(&loaders->lock);
	loaders->closing = true;
	g_queue_clear_full(&loaders->jobs, discard);
	g_queue_clear_full(&loaders->bulky_jobs, discard);
	pthread_cond_broadcast(&loaders->work_arrived);
	look_for_stalls(loaders);
	while (loaders->busy && !stuck)
		stuck = pthread_cond_clockwait(&loaders->work_done, &loaders->lock, CLOCK_MONOTONIC,
					       &deadline);
	if (stuck && loaders->stand_ins)
		tell_of_hangs(loaders);
	pthread_mutex_unlock(&loaders->lock);

	for (unsigned int i = 0; i < loaders->started; i++) {
		if (stuck)
			pthread_detach(loaders->workers[i].thread);
		else
			pthread_join(loaders->workers[i].thread, NULL);
	}
	if (!stuck)
		g_free(loaders);
	return !stuck;
}

/* The queue that a free thread may take from now, if any. */
static GQueue *open_queue(struct loaders *loaders)
{
	unsigned int working = 0;
	bool bulky_runs = false;

	for (unsigned int i = 0; i < loaders->started; i++) {
		const struct worker *worker = &loaders->workers[i];

		working += worker->busy && !worker->stalled;
		bulky_runs |= worker->busy && !worker->stalled && worker->bulky;
	}
	if (working >= loaders->limit)
		return NULL;
	if (loaders->jobs.length)
		return &loaders->jobs;
	return loaders->bulky_jobs.length && !bulky_runs ? &loaders->bulky_jobs : NULL;
}

static bool has_jobs(const struct loaders *loaders)
{
	return loaders->jobs.length || loaders->bulky_jobs.length;
}

/* While jobs wait, a thread that may not take one watches those that hold them up. */
static void stand_by(struct loaders *loaders)
{
	struct timespec deadline = clock_deadline(loaders->looked_at + STALL_TIME);

	if (!has_jobs(loaders) || !loaders->stand_ins)
		pthread_cond_wait(&loaders->work_arrived, &loaders->lock);
	else if (clock_now() >= loaders->looked_at + STALL_TIME)
		look_for_stalls(loaders);
	else
		pthread_cond_clockwait(&loaders->work_arrived, &loaders->lock, CLOCK_MONOTONIC,
				       &deadline);
}

static void *work(void *argument);

/* Sees to it that a thread is free for the next job. */
static void call_worker(struct loaders *loaders)
{
	struct worker *worker = &loaders->workers[loaders->started];

	if (loaders->busy < loaders->started) {
		pthread_cond_signal(&loaders->work_arrived);
	} else if (loaders->started < loaders->limit + loaders->stand_ins) {
		worker->loaders = loaders;
		loaders->started += !pthread_create(&worker->thread, NULL, work, worker);
	}
}

static void run_next(struct worker *worker, GQueue *queue)
{
	struct loaders *loaders = worker->loaders;
	struct job *job = g_queue_pop_head(queue);

	worker->busy = true;
	worker->bulky = queue == &loaders->bulky_jobs;
	worker->began_at = clock_now();
	loaders->busy++;
	if (has_jobs(loaders))
		call_worker(loaders);
	pthread_mutex_unlock(&loaders->lock);
	job->run(job);
	job->free(job);
	pthread_mutex_lock(&loaders->lock);
	loaders->busy--;
	worker->busy = worker->stalled = false;
	pthread_cond_signal(&loaders->work_done);
}

static bool has_descriptors(const struct loaders *loaders)
{
	return descriptors_are_free(DESCRIPTORS_OF_A_JOB *
				    MIN(loaders->busy + 1, loaders->limit)) ||
	       loaders->jobs.length > STARVED_JOBS_MAX;
}

static void tell_of_starving(struct job *job G_GNUC_UNUSED)
{
	g_message(
		"too many open files: names and stacks wait until there is room; raise `ulimit -n`");
}

static void free_plain(struct job *job)
{
	g_free(job);
}

/* The message is a job, since standard error can stall like any file. */
static void starve(struct worker *worker)
{
	struct loaders *loaders = worker->loaders;
	struct timespec deadline = clock_deadline(clock_now() + STALL_TIME);
	struct job telling = { tell_of_starving, free_plain };

	if (loaders->busy || loaders->has_starved) {
		pthread_cond_clockwait(&loaders->work_arrived, &loaders->lock, CLOCK_MONOTONIC,
				       &deadline);
		return;
	}
	loaders->has_starved = true;
	g_queue_push_head(&loaders->jobs, g_memdup2(&telling, sizeof(telling)));
	run_next(worker, &loaders->jobs);
}

static void *work(void *argument)
{
	struct worker *worker = argument;
	struct loaders *loaders = worker->loaders;

	pthread_setname_np(pthread_self(), "ktop-loader");
	pthread_mutex_lock(&loaders->lock);
	worker->tid = gettid();
	while (!loaders->closing) {
		GQueue *queue = open_queue(loaders);

		if (!queue)
			stand_by(loaders);
		else if (has_descriptors(loaders))
			run_next(worker, queue);
		else
			starve(worker);
	}
	pthread_mutex_unlock(&loaders->lock);
	return NULL;
}

static void submit(struct loaders *loaders, GQueue *queue, struct job *job)
{
	bool queued;

	pthread_mutex_lock(&loaders->lock);
	if (!loaders->closing)
		call_worker(loaders);
	queued = loaders->started && !loaders->closing;
	if (queued)
		g_queue_push_tail(queue, job);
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
