/*
 * hot_calls: calls tiny(0) as fast as it can, until it is told to go. Then a new thread of a new
 * process calls tiny(1) at a steady pace for two seconds, and says how often it did. Beside
 * tiny(0), seldom() is called now and then; the last line says how often.
 */
#include <poll.h>
#include <pthread.h>
#include <sys/wait.h>

#include "workload.h"

#define TICK 250000
#define TICKS 8000
#define CALLS_A_TICK 5

static volatile int sink;

static NAMED void tiny(int phase)
{
	sink = phase;
}

static NAMED void seldom(void)
{
	sink = -1;
}

static int64_t tick_now(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (now.tv_sec * INT64_C(1000000000) + now.tv_nsec) / TICK;
}

/* It does not catch up on the ticks that it misses, so that a busy machine causes no bursts. */
static void *pace(void *unused)
{
	int calls = 0;

	for (int64_t tick = tick_now(), end = tick + TICKS; tick < end; tick = tick_now()) {
		int64_t next = (tick + 1) * TICK;

		for (int i = 0; i < CALLS_A_TICK; i++, calls++)
			tiny(1);
		clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME,
				&(struct timespec){ next / 1000000000, next % 1000000000 }, NULL);
	}
	printf("%d\n", calls);
	return unused;
}

int main(void)
{
	struct pollfd input = { STDIN_FILENO, POLLIN, 0 };
	pthread_t thread;
	int rare = 0;

	say_ready();
	await_go();
	for (int64_t last = 0; !poll(&input, 1, 0);) {
		for (int i = 0; i < 1000; i++)
			tiny(0);
		if (tick_now() >= last + 40) {
			last = tick_now();
			seldom();
			rare++;
		}
	}
	if (!fork()) {
		die_with_parent();
		require(!pthread_create(&thread, NULL, pace, NULL), "pthread_create");
		pthread_join(thread, NULL);
		return 0;
	}
	wait(NULL);
	printf("%d\n", rare);
	return 0;
}
