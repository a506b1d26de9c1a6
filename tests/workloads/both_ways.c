/* both_ways [ROUNDS]: step() is inlined into main() in one place, and called from it in another. */
#include "workload.h"

static inline __attribute__((always_inline)) void step(void)
{
	for (volatile int i = 0; i < 1000; i++)
		;
}

void (*volatile call_step)(void) = step;

int main(int argc, char **argv)
{
	for (int64_t left = number_argument(argc, argv, 1, 1000); left > 0; left--) {
		step();
		call_step();
	}
	return 0;
}
