/* A library for churn.c, which writes a serial number over the capitals in each copy. */
#include "workload.h"

void plugin_work(void);

static NAMED void work_NNNNNNNN(void)
{
	burn(5);
}

void plugin_work(void)
{
	work_NNNNNNNN();
}
