/*
 * known_counts COUNT [DEPTH [PAUSE]]: once told to go, calls getppid() COUNT times, umask() half as
 * often with 0 or 1 in turn, and writes to `watched` a quarter as often. It does so DEPTH KiB down
 * its stack, and sleeps PAUSE microseconds after each round.
 */
#include <sys/stat.h>

#include "workload.h"

volatile long watched;

static NAMED void ask_parent(void)
{
	getppid();
}

static NAMED void write_watched(long value)
{
	watched = value;
}

static NAMED void occur(int64_t count, int64_t pause)
{
	for (int64_t i = 0; i < count; i++) {
		ask_parent();
		if (i % 2 == 0)
			umask(i / 2 % 2);
		if (i % 4 == 0)
			write_watched(i);
		if (pause)
			usleep(pause);
	}
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static NAMED void descend(int64_t depth, int64_t count, int64_t pause)
{
	volatile char room[1024] = { 0 };

	if (depth)
		descend(depth - 1, count, pause);
	else
		occur(count, pause);
	room[1] = room[0];
}

int main(int argc, char **argv)
{
	say_ready();
	printf("%p\n", (void *)&watched);
	fflush(stdout);
	await_go();
	descend(number_argument(argc, argv, 2, 0), number_argument(argc, argv, 1, 0),
		number_argument(argc, argv, 3, 0));
	say("done");
	return 0;
}
