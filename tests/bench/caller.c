/* caller COUNTER RATE: calls handle(), which makes a system call, RATE times a second. */
#include <stdlib.h>
#include <time.h>

#include "counter.h"

#define BURSTS 100 /* a second */
#define NSEC_PER_SEC 1000000000

__attribute__((noinline)) int handle(void)
{
	return getppid() > 0;
}

int main(int argc, char **argv)
{
	volatile uint64_t *calls = argc > 2 ? counter_map(argv[1]) : NULL;
	struct timespec next;

	clock_gettime(CLOCK_MONOTONIC, &next);
	while (calls && !clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &next, NULL)) {
		for (long i = strtol(argv[2], NULL, 10) / BURSTS; i--;)
			*calls += handle();
		next.tv_nsec += NSEC_PER_SEC / BURSTS;
		next.tv_sec += next.tv_nsec / NSEC_PER_SEC;
		next.tv_nsec %= NSEC_PER_SEC;
	}
	return 1;
}
