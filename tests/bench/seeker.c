/* seeker COUNTER: from the first byte of its input to the end, seeks to ever new offsets. */
#include <poll.h>

#include "counter.h"

#define BURST 250 /* a millisecond */

int main(int argc, char **argv)
{
	volatile uint64_t *seeks = argc > 1 ? counter_map(argv[1]) : NULL;
	char byte;

	if (!seeks || read(STDIN_FILENO, &byte, 1) != 1)
		return 1;
	while (!poll(&(struct pollfd){ STDIN_FILENO, POLLIN, 0 }, 1, 1))
		for (int i = 0; i < BURST; i++)
			lseek(-1, ++(*seeks), SEEK_SET);
	return 0;
}
