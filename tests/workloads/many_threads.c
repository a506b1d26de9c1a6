/* many_threads THREADS: so many threads sleep while the main thread spins. */
#include <pthread.h>

#include "workload.h"

static void *sleeper(void *unused)
{
	pause();
	return unused;
}

static NAMED void worker(void)
{
	burn(FOREVER);
}

int main(int argc, char **argv)
{
	pthread_t thread;

	for (int64_t left = number_argument(argc, argv, 1, 0); left > 0; left--)
		require(pthread_create(&thread, NULL, sleeper, NULL) == 0, "pthread_create");
	say_ready();
	worker();
	return 0;
}
