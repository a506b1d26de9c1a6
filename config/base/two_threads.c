#include "config/base/two_threads.h"

#include <pthread.h>
#include <stdbool.h>

void run_on_two_threads(void *(*work)(void *job), void *job)
{
	pthread_t helper;
	bool helped = !pthread_create(&helper, NULL, work, job);

	work(job);
	if (helped)
		pthread_join(helper, NULL);
}
