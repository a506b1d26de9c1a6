/* countdown: five times over, main calls count_down(2), which calls itself down to 0. */
#include "workload.h"

static volatile int sink;

NAMED void count_down(int left);

NAMED void count_down(int left)
{
	if (left)
		count_down(left - 1);
	sink++;
}

int main(void)
{
	for (int i = 0; i < 5; i++)
		count_down(2);
	return 0;
}
