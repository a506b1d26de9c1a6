/*
 * Spends nearly all its time on one instruction, the division in divide(). Arguments: milliseconds.
 * With -DSOURCE='"path"', DWARF says that divide() is on the first lines of that file.
 */
#include "workload.h"

static volatile uint64_t seed = UINT64_MAX;

#ifdef SOURCE
#line 1 SOURCE
#endif
NAMED static uint64_t divide(uint64_t rounds)
{
	uint64_t value = seed;

	while (rounds--) /* each division needs the last one's result */
		value = ~(value / (rounds | 3));
	if (!value)
		say("never");
	return value;
}

int main(int argc, char **argv)
{
	int64_t milliseconds = number_argument(argc, argv, 1, FOREVER);

	say_ready();
	while (cpu_microseconds() / 1000 < milliseconds)
		seed = divide(1000000);
	return 0;
}
