/* A library for loader.c. It spins for 200 ms. */
#include "workload.h"

void plugin_work(void);

void plugin_work(void)
{
	burn(200);
}
