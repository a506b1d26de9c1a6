/*
 * leaf_functions CASE MILLISECONDS: spends its time under main > outer > middle, where a function
 * has no frame of its own: in a leaf, in a leaf under a signal handler, in the vDSO, or in the PLT.
 */
#include <string.h>

#include "workload.h"

/* Declared here, so that no header can make it inline. */
int toascii(int character);

static volatile int sink;

static NAMED void leaf(void)
{
	for (int i = 0; i < 200000; i++)
		__asm__ volatile("");
}

static NAMED void handler(int number)
{
	for (int i = 0; i < 10; i++)
		leaf();
	sink = number;
}

static NAMED void middle(char kind)
{
	/* So that the frame record is far from the CFA. */
	volatile struct timespec times[40];

	if (kind == 'l')
		leaf();
	if (kind == 's')
		raise(SIGUSR1);
	for (int i = 0; kind == 'v' && i < 1000; i++)
		clock_gettime(CLOCK_MONOTONIC_COARSE, (struct timespec *)times);
	for (int i = 0; kind == 'p' && i < 10000; i++)
		sink = toascii(i);
	times[0].tv_sec = 0;
}

static NAMED void outer(char kind)
{
	middle(kind);
	sink++;
}

int main(int argc, char **argv)
{
	int64_t end = cpu_microseconds() + 1000 * number_argument(argc, argv, 2, 1000);

	signal(SIGUSR1, handler);
	say_ready();
	while (cpu_microseconds() < end)
		outer(argv[1][0]);
	return 0;
}
