/*
 * uid_changer UID: once told to go, it spins for 100 ms as root, for 100 ms with that effective
 * user id, and for 100 ms as root again. Then it says "done" and waits.
 */
#include "workload.h"

#define MILLISECONDS 100

static NAMED void before(void)
{
	burn(MILLISECONDS);
}

static NAMED void as_user(void)
{
	burn(MILLISECONDS);
}

static NAMED void after(void)
{
	burn(MILLISECONDS);
}

int main(int argc, char **argv)
{
	say_ready();
	await_go();
	before();
	require(seteuid(number_argument(argc, argv, 1, 0)) == 0, "seteuid");
	as_user();
	require(seteuid(0) == 0, "seteuid");
	after();
	say("done");
	await_go();
	return 0;
}
