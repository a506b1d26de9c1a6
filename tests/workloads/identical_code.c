/*
 * Two pairs of identical functions, of which only one each runs, and a function with aliases. Each
 * of the three that run takes a third of the time.
 */
#include "workload.h"

#define SPIN(turns)                     \
	for (int i = turns; i > 0; i--) \
	__asm__ volatile("")

/* Not NAMED, which would keep gcc from folding them. */
#define FUNCTION(name, turns)                     \
	__attribute__((noinline)) void name(void) \
	{                                         \
		SPIN(turns);                      \
	}

FUNCTION(idle, 1000001)
FUNCTION(working, 1000001)
static FUNCTION(static_idle, 1000002) static FUNCTION(static_working, 1000002)
	FUNCTION(allocate, 1000003)

		void __internal_allocate(void) __attribute__((alias("allocate")));
void get_memory(void) __attribute__((weak, alias("allocate")));
#ifdef PLAIN_ALIAS
void obtain_memory(void) __attribute__((alias("allocate")));
#endif

int main(int argc, char **argv)
{
	if (argc > 1 && argv[1][0]) {
		idle();
		static_idle();
	}
	while (cpu_microseconds() < 150000) {
		working();
		static_working();
		allocate();
	}
	return 0;
}
