#include "config/base/huge_pages.h"

#include <glib.h>
#include <malloc.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define HUGE_PAGE (2 << 20)

void *huge_pages_alloc0(size_t count, size_t size)
{
	size_t bytes;
	void *block;

	if (!g_size_checked_mul(&bytes, count, size) || bytes < HUGE_PAGE ||
	    posix_memalign(&block, HUGE_PAGE, bytes))
		return g_malloc0_n(count, size);
	madvise(block, bytes, MADV_HUGEPAGE);
	return memset(block, 0, bytes);
}

/* It advises the block's whole mapping, since realloc() could not move one that is split. */
void huge_pages_prefer(void *block)
{
	const size_t bytes = malloc_usable_size(block), before = (uintptr_t)block % getpagesize();

	if (bytes >= 2 * HUGE_PAGE)
		madvise((char *)block - before, before + bytes, MADV_HUGEPAGE);
}
