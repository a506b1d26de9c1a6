/* With --gc-sections, the lines of dropped() are left at address 0, and reach over kept(). */
#include "workload.h"

#define TIMES_4(code) code code code code
#define TIMES_64(code) TIMES_4(TIMES_4(TIMES_4(code)))

volatile long sink;

void dropped(void) /* NOLINT(readability-function-size): it must be long */
{
	TIMES_64(TIMES_64(sink++;))
}

/* clang-format off */
#line 1 "kept.c"
NAMED void kept(void) { for (long i = 1; i < 1000000; i++) { TIMES_4(sink = sink / i + 3;) } }
/* clang-format on */

int main(void)
{
	while (cpu_microseconds() < 200000)
		kept();
	return 0;
}
