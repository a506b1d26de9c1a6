/*
 * spinner [MILLISECONDS]: spins in a static function, whose name -DWORK= can change. Builds with
 * names of one length have the same layout. It is also a library for turns.c.
 */
#include "workload.h"

#ifndef WORK
#define WORK alpha
#endif

void plugin_work(int64_t milliseconds);

static NAMED void WORK(int64_t milliseconds)
{
	burn(milliseconds);
}

NAMED void plugin_work(int64_t milliseconds)
{
	WORK(milliseconds);
}

int main(int argc, char **argv)
{
	say_ready();
	await_go();
	plugin_work(number_argument(argc, argv, 1, FOREVER));
	return 0;
}
