/* self_caller MILLISECONDS: a function that does little but call itself, 20 deep. */
#include "workload.h"

static NAMED void descend(int depth)
{
	if (depth)
		descend(depth - 1);
	__asm__ volatile("");
}

int main(int argc, char **argv)
{
	while (cpu_microseconds() / 1000 < number_argument(argc, argv, 1, FOREVER))
		for (int i = 0; i < 10000; i++)
			descend(20);
	return 0;
}
