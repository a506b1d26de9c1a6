/*
 * many_stacks COUNT: takes so many page faults, each at the end of its own path of heads and tails.
 */
#include <sys/mman.h>

#include "workload.h"

#define DEPTH 100

static volatile char *page;

static NAMED void heads(int depth);
static NAMED void tails(int depth);

static inline __attribute__((always_inline)) void toss(int depth)
{
	if (depth)
		(random() & 1 ? heads : tails)(depth - 1);
	else
		*page = 1;
}

static NAMED void heads(int depth)
{
	toss(depth);
}

static NAMED void tails(int depth)
{
	toss(depth);
}

int main(int argc, char **argv)
{
	page = mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	require(page != MAP_FAILED, "mmap");
	for (int64_t left = number_argument(argc, argv, 1, 0); left > 0; left--) {
		heads(DEPTH);
		require(madvise((void *)page, 1, MADV_DONTNEED) == 0, "madvise");
		usleep(100); /* lets the ring drain */
	}
	return 0;
}
