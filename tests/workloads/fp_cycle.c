/* Spins with a frame pointer that leads to itself. */
#include "workload.h"

static NAMED void knot(void)
{
	void *volatile *frame = __builtin_frame_address(0);

	frame[0] = (void *)frame;
	burn(FOREVER);
}

int main(int argc, char **argv)
{
	/* With an array of unknown size, only the frame pointer leads out of this frame. */
	char *volatile array[argc];

	array[0] = argv[0];
	say_ready();
	knot();
	return !array[0];
}
