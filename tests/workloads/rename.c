/* rename NAME: once told to go, spins for 200 ms, takes the name and spins for 200 ms more. */
#include "workload.h"

static NAMED void before_rename(void)
{
	burn(200);
}

static NAMED void after_rename(void)
{
	burn(200);
}

int main(int argc, char **argv)
{
	require(argc > 1, "no name");
	say_ready();
	await_go();
	before_rename();
	require(prctl(PR_SET_NAME, argv[1]) == 0, "prctl");
	after_rename();
	return 0;
}
