/* faults COUNT: once told to go, takes exactly so many page faults in touch_page(). */
#include <sys/mman.h>

#include "workload.h"

static NAMED void touch_page(volatile char *page)
{
	*page = 1;
}

int main(int argc, char **argv)
{
	size_t size = sysconf(_SC_PAGESIZE);
	char *page = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	require(page != MAP_FAILED, "mmap");
	say_ready();
	await_go();
	for (int64_t left = number_argument(argc, argv, 1, 0); left > 0; left--) {
		touch_page(page);
		require(madvise(page, size, MADV_DONTNEED) == 0, "madvise");
	}
	say("done");
	return 0;
}
