/*
 * counted_split [MILLISECONDS]: runs 60, 30 and 10 percent of its instructions in three functions.
 * It is for emulators, in which the strides of burn() are too long.
 */
#include "workload.h"

static inline __attribute__((always_inline)) void count(int tenths)
{
	for (int i = tenths * 371293; i > 0; i--)
		__asm__ volatile("");
}

static NAMED void sixty(void)
{
	count(6);
}

static NAMED void thirty(void)
{
	count(3);
}

static NAMED void ten(void)
{
	count(1);
}

int main(int argc, char **argv)
{
	int64_t milliseconds = number_argument(argc, argv, 1, FOREVER);

	say_ready();
	while (cpu_microseconds() / 1000 < milliseconds) {
		sixty();
		thirty();
		ten();
	}
	return 0;
}
