/*
 * uid_changer UID ROUNDS: once told to go, it spins as root, with that effective user id, and as
 * root again, for 200 ms each over all rounds. Then it says "done" and waits.
 */
#include "workload.h"

static int64_t milliseconds;

static NAMED void before(void)
{
	burn(milliseconds);
}

static NAMED void as_user(void)
{
	burn(milliseconds);
}

static NAMED void after(void)
{
	burn(milliseconds);
}

int main(int argc, char **argv)
{
	int64_t rounds = number_argument(argc, argv, 2, 1);

	milliseconds = 200 / rounds;
	say_ready();
	await_go();
	while (rounds--) {
		before();
		require(seteuid(number_argument(argc, argv, 1, 0)) == 0, "seteuid");
		as_user();
		require(seteuid(0) == 0, "seteuid");
		after();
	}
	die_with_parent();
	say("done");
	await_go();
	return 0;
}
