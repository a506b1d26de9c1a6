/* A library to preload. It gives a program IDLE_THREADS more threads, called "idle", that sleep. */
#include <pthread.h>

#include "workload.h"

static void *idle(void *unused)
{
	pause();
	return unused;
}

static __attribute__((constructor)) void start_threads(void)
{
	pthread_attr_t attributes;
	pthread_t thread;

	unsetenv("LD_PRELOAD");
	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, 128 << 10);
	for (long left = strtol(getenv("IDLE_THREADS") ?: "0", NULL, 10); left > 0; left--) {
		require(pthread_create(&thread, &attributes, idle, NULL) == 0, "pthread_create");
		pthread_setname_np(thread, "idle");
	}
}
