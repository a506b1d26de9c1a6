/*
 * numbered_threads [MAIN_EXITS]: once told to go, the threads worker-0 to worker-7 spin for 30 ms
 * each in shared_work(), and the thread "helper" for 80 ms in minor_work(). The main thread waits
 * for them, or with an argument of 1 exits at once.
 */
#include <pthread.h>

#include "workload.h"

#define WORKERS 8

static pthread_barrier_t named, started;

static void take_name_and_wait(const char *name)
{
	require(prctl(PR_SET_NAME, name) == 0, "prctl");
	pthread_barrier_wait(&named);
	if (name[0] == 'h') {
		say("ready");
		await_go();
	}
	pthread_barrier_wait(&started);
}

static NAMED void *shared_work(void *name)
{
	take_name_and_wait(name);
	burn(30);
	return NULL;
}

static NAMED void *minor_work(void *name)
{
	take_name_and_wait(name);
	burn(80);
	return NULL;
}

int main(int argc, char **argv)
{
	static char names[WORKERS][16];
	pthread_t threads[WORKERS + 1];

	die_with_parent();
	pthread_barrier_init(&named, NULL, WORKERS + 1);
	pthread_barrier_init(&started, NULL, WORKERS + 1);
	for (int i = 0; i < WORKERS; i++) {
		snprintf(names[i], sizeof(names[i]), "worker-%d", i);
		require(!pthread_create(&threads[i], NULL, shared_work, names[i]),
			"pthread_create");
	}
	require(!pthread_create(&threads[WORKERS], NULL, minor_work, "helper"), "pthread_create");
	if (number_argument(argc, argv, 1, 0))
		pthread_exit(NULL);
	for (int i = 0; i <= WORKERS; i++)
		pthread_join(threads[i], NULL);
	return 0;
}
