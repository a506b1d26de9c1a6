/*
 * spin_then_exec PROGRAM [ARGUMENT...]: once told to go, spins for 200 ms and becomes the program.
 */
#include "workload.h"

static NAMED void before_exec(void)
{
	burn(200);
}

int main(int argc, char **argv)
{
	require(argc > 1, "no program");
	say_ready();
	await_go();
	before_exec();
	execv(argv[1], argv + 1);
	perror(argv[1]);
	return EXIT_FAILURE;
}
