/* switcher COUNTER RATE: two threads on one CPU pass a byte, RATE times a second or flat out. */
#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "counter.h"

static int there[2], back[2];

static double seconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static void *echo(void *unused)
{
	for (char byte; read(there[0], &byte, 1) == 1 && write(back[1], &byte, 1) == 1;)
		continue;
	return unused;
}

int main(int argc, char **argv)
{
	volatile uint64_t *switches = argc > 2 ? counter_map(argv[1]) : NULL;
	double rate = switches ? strtod(argv[2], NULL) : 0, start = seconds();
	pthread_t thread;
	cpu_set_t cpus;
	char byte = 0;

	CPU_ZERO(&cpus);
	CPU_SET(sched_getcpu(), &cpus);
	if (!switches || sched_setaffinity(0, sizeof(cpus), &cpus) || pipe(there) || pipe(back) ||
	    pthread_create(&thread, NULL, echo, NULL))
		return 1;
	while (write(there[1], &byte, 1) == 1 && read(back[0], &byte, 1) == 1) {
		*switches += 2;
		while (rate > 0 && (seconds() - start) * rate < (double)*switches)
			continue;
	}
	return 1;
}
