/* allocator: spends its time inside malloc() and free(), in functions that libc does not export. */
#include "workload.h"

#define BLOCKS 32
/* Too large for the caches that malloc() serves without a further call. */
#define BLOCK_SIZE 2000

int main(void)
{
	void *volatile blocks[BLOCKS];

	say_ready();
	for (;;) {
		for (int i = 0; i < BLOCKS; i++)
			blocks[i] = malloc(BLOCK_SIZE);
		for (int i = 0; i < BLOCKS; i++)
			free(blocks[i]);
	}
}
