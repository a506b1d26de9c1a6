/*
 * recursion DEPTH [MILLISECONDS]: spends half its time in aside(), and half in bottom() under
 * DEPTH frames of descend().
 */
#include "workload.h"

#define HALF_MILLISECONDS 10

static NAMED void aside(void)
{
	burn(HALF_MILLISECONDS);
}

static NAMED void bottom(void)
{
	burn(HALF_MILLISECONDS);
}

static NAMED void descend(int64_t depth)
{
	if (depth > 1)
		descend(depth - 1);
	else
		bottom();
}

int main(int argc, char **argv)
{
	int64_t depth = number_argument(argc, argv, 1, 1);
	int64_t left = number_argument(argc, argv, 2, FOREVER);

	say_ready();
	for (; left > 0; left -= 2 * HALF_MILLISECONDS) {
		descend(depth);
		aside();
	}
	return 0;
}
