/*
 * Takes an exact number of page faults on each of four paths. Build it with -O0.
 *
 *   400  main > left > shared > touch        300  main > right > shared > touch
 *   100  main > left > shared                200  main > right > touch
 */
#include <sys/mman.h>

#include "workload.h"

static volatile char *page;

static void forget_page(void)
{
	require(madvise((void *)page, 1, MADV_DONTNEED) == 0, "madvise");
}

static NAMED void touch(int faults)
{
	for (; faults; faults--, forget_page())
		*page = 1;
}

static NAMED void shared(int own_faults, int faults)
{
	for (; own_faults; own_faults--, forget_page())
		*page = 1;
	touch(faults);
}

static NAMED void left(void)
{
	shared(100, 400);
}

static NAMED void right(void)
{
	shared(0, 300);
	touch(200);
}

int main(void)
{
	page = mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	require(page != MAP_FAILED, "mmap");
	/* So that no fault on code, data or stack falls on the four paths. */
	touch(0);
	forget_page();
	left();
	right();
	return 0;
}
