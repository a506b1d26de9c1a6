/* Writes one variable 300 times and reads it 200 times. Without PIE, nm has its address. */
#include "workload.h"

volatile long watched;

NAMED static void writer(void)
{
	for (int i = 0; i < 300; i++)
		watched = i;
}

NAMED static void reader(void)
{
	for (int i = 0; i < 200; i++)
		(void)watched;
}

int main(void)
{
	writer();
	reader();
	return 0;
}
