/*
 * hot_and_cold: one name, several stretches of code. split() spends half its time in the part that
 * the compiler takes for cold. step() is inlined into two hosts, which also have loops of their
 * own.
 */
#include "workload.h"

#define SPIN(turns)                     \
	for (int i = turns; i > 0; i--) \
	__asm__ volatile("")

static volatile bool taken = true;

NAMED __attribute__((cold)) void unlikely()
{
	__asm__ volatile("");
}

NAMED void split()
{
	SPIN(1000000);
	if (taken) {
		unlikely();
		SPIN(1000001);
	}
}

inline __attribute__((always_inline)) void step()
{
	SPIN(1000002);
}

NAMED void first_host()
{
	step();
	SPIN(1000003);
}

NAMED void second_host()
{
	SPIN(1000004);
	step();
}

int main(int argc, char **argv)
{
	while (cpu_microseconds() / 1000 < number_argument(argc, argv, 1, FOREVER)) {
		split();
		first_host();
		second_host();
	}
	return 0;
}
