/*
 * Reads the clock, 30 frames and about 5 KB deep. For each window it prints the
 * start, the nanoseconds that it had the CPU, and those that interrupts took of them.
 */
#include <stdint.h>
#include <stdio.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#define WINDOW 20000000
#define LEAST_GAP 250 /* a turn of the loop takes about a tenth of this */

static uint64_t now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * 1000000000ull + time.tv_nsec;
}

static long preemptions(void)
{
	struct rusage usage;

	getrusage(RUSAGE_THREAD, &usage);
	return usage.ru_nivcsw;
}

/* A gap in which another task ran is that task's CPU time, and counts for nothing here. */
static __attribute__((noinline)) int time_window(void)
{
	long preempted = preemptions();
	uint64_t began = now(), last = began, ran = 0, lost = 0;

	while (ran < WINDOW) {
		uint64_t gap = now() - last;
		long before = preempted;

		last += gap;
		if (gap >= LEAST_GAP) {
			preempted = preemptions();
			last = now();
			lost += preempted == before ? gap : 0;
		}
		ran += preempted == before ? gap : 0;
	}
	return dprintf(STDOUT_FILENO, "%lu %lu %lu\n", began, ran, lost);
}

#define FRAME(name, callee, bytes)                      \
	static __attribute__((noinline)) int name(void) \
	{                                               \
		volatile char locals[bytes];            \
                                                        \
		locals[0] = 0;                          \
		return callee() + locals[0];            \
	}

/* Most frames are small, and a few have a buffer. */
#define FRAMES(name, callee)           \
	FRAME(name##_3, callee, 24)    \
	FRAME(name##_2, name##_3, 72)  \
	FRAME(name##_1, name##_2, 520) \
	FRAME(name, name##_1, 40)

FRAMES(layer_6, time_window)
FRAMES(layer_5, layer_6)
FRAMES(layer_4, layer_5)
FRAMES(layer_3, layer_4)
FRAMES(layer_2, layer_3)
FRAMES(layer_1, layer_2)

int main(void)
{
	while (layer_1() > 0)
		;
	return 1;
}
