/* Spends 3/4 of its time two inlined calls deep, and 1/4 on a line of the function itself. */
#include "workload.h"

#define INLINED static inline __attribute__((always_inline))

/* A macro, so that all of the loop is on the line that uses it. */
#define SPIN(turns)                     \
	for (int i = turns; i > 0; i--) \
	__asm__ volatile("")

INLINED void leaf(void)
{
	SPIN(3000000); /* line: leaf */
}

INLINED void middle(void)
{
	leaf(); /* line: middle */
}

static NAMED void outer(void)
{
	middle();      /* line: call */
	SPIN(1000000); /* line: own */
}

int main(int argc, char **argv)
{
	int64_t milliseconds = number_argument(argc, argv, 1, 300);

	while (cpu_microseconds() / 1000 < milliseconds)
		outer();
	return 0;
}
