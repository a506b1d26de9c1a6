/* far_code: spins in two functions by turns. The linker can give one a segment of its own. */
#include "workload.h"

static NAMED void near(void)
{
	burn(5);
}

static NAMED __attribute__((section(".far"))) void far(void)
{
	burn(5);
}

int main(void)
{
	say_ready();
	for (;;) {
		near();
		far();
	}
}
