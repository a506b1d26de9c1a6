/* single_stepped: between two breakpoints, passes once through each kind of frame. For a tracer. */
#include <string.h>

#include "hard_frames.h"

/* Stepped in an emulator, a reader of the clock would start over for ever. */
#ifdef __aarch64__
#define ASK_VDSO clock_getres
#else
#define ASK_VDSO clock_gettime
#endif

static volatile int sink;

static NAMED void leaf(void)
{
	sink++;
}

static NAMED void spills(void)
{
	leaf();
	SPILL();
}

static NAMED void recurses(int depth)
{
	volatile int array[50];

	array[0] = depth;
	if (depth)
		recurses(depth - 1);
	else
		spills();
	sink = array[0];
}

static NAMED void tail_calls(void)
{
	if (sink)
		spills();
}

static NAMED void nests(void)
{
	realigned(spills, 40);
	saved_sp(spills);
	sink++;
}

static NAMED int compare(const void *left, const void *right)
{
	return *(const int *)left - *(const int *)right;
}

static NAMED void handler(int number)
{
	spills();
	sink = number;
}

static NAMED void uses_libc(void)
{
	int numbers[] = { 3, 1, 2 };
	struct timespec now;

	qsort(numbers, 3, sizeof(int), compare);
	for (int i = 0; i < 2; i++)
		ASK_VDSO(CLOCK_MONOTONIC, &now);
}

static NAMED void stop(void)
{
	__asm__ volatile(BREAKPOINT);
}

int main(void)
{
	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = handler }, NULL);
	__asm__ volatile(BREAKPOINT);
	recurses(4);
	tail_calls();
	realigned(nests, 100);
	saved_sp(nests);
	other_register(nests);
	unlinked_record(spills);
	uses_libc();
	kill(getpid(), SIGUSR1);
	last_call(stop);
	return 0;
}
