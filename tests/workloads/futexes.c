/* Threads that wait on a futex for ever, each named after what it calls. */
#include <pthread.h>
#include <semaphore.h>

#include "workload.h"

static pthread_mutex_t held = PTHREAD_MUTEX_INITIALIZER;
static pthread_rwlock_t written = PTHREAD_RWLOCK_INITIALIZER;

static void *in_mutex(void *nothing)
{
	pthread_mutex_lock(&held);
	return nothing;
}

static void *in_rwlock(void *nothing)
{
	pthread_rwlock_rdlock(&written);
	return nothing;
}

static void *in_pool(void *nothing)
{
	static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
	static pthread_cond_t work = PTHREAD_COND_INITIALIZER;

	pthread_mutex_lock(&mutex);
	pthread_cond_wait(&work, &mutex);
	return nothing;
}

static void *in_barrier(void *nothing)
{
	pthread_barrier_t pair;

	pthread_barrier_init(&pair, NULL, 2);
	pthread_barrier_wait(&pair);
	return nothing;
}

static void *in_semaphore(void *nothing)
{
	sem_t empty;

	sem_init(&empty, 0, 0);
	sem_wait(&empty);
	return nothing;
}

static void start(const char *name, void *(*run)(void *))
{
	pthread_t thread;

	prctl(PR_SET_NAME, name);
	require(!pthread_create(&thread, NULL, run, NULL), "pthread_create");
	prctl(PR_SET_NAME, "futexes");
}

int main(void)
{
	pthread_mutex_lock(&held);
	pthread_rwlock_wrlock(&written);
	say_ready();
	await_go();
	start("mutex", in_mutex);
	start("rwlock", in_rwlock);
	start("pool", in_pool);
	start("barrier", in_barrier);
	start("semaphore", in_semaphore);
	pause();
}
