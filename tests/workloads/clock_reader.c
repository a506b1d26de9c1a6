/* clock_reader: asks the vDSO for the time, for ever. */
#include "workload.h"

int main(void)
{
	say_ready();
	for (;;)
		time(NULL);
}
