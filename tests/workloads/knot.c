/* Spins with a frame pointer that leads to itself. */
#include "workload.h"

static NAMED void knot(void)
{
	void *volatile *frame = __builtin_frame_address(0);

	frame[0] = (void *)frame;
	burn(FOREVER);
}

int main(void)
{
	say_ready();
	knot();
	return 0;
}
