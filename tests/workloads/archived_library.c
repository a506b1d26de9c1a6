/* A library for archive_loader. OUTER, its entry point, calls INNER. */
#include "workload.h"

NAMED static void INNER(void)
{
	for (int i = BURN_STRIDE; i > 0; i--)
		__asm__ volatile("");
}

void OUTER(void)
{
	INNER();
}
