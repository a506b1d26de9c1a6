/*
 * threads [MAIN_EXITS]: two threads spin, each in its own function. After "ready" it says the id
 * of the first. The main thread sleeps, or with an argument of 1 exits.
 */
#include <pthread.h>

#include "workload.h"

static NAMED void *first_thread(void *unused)
{
	printf("%d\n", gettid());
	fflush(stdout);
	burn(FOREVER);
	return unused;
}

static NAMED void *second_thread(void *unused)
{
	burn(FOREVER);
	return unused;
}

int main(int argc, char **argv)
{
	pthread_t thread;

	require(pthread_create(&thread, NULL, second_thread, NULL) == 0, "pthread_create");
	say_ready();
	require(pthread_create(&thread, NULL, first_thread, NULL) == 0, "pthread_create");
	if (number_argument(argc, argv, 1, 0))
		pthread_exit(NULL);
	pause();
	return 0;
}
