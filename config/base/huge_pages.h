/* Memory for a hash table or the like, all of whose pages are soon used at random. Any thread. */
#pragma once

#include <stddef.h>

/*
 * As g_malloc0_n(), but a large block gets huge pages if the kernel has some. They spare it most
 * page faults and TLB misses, which cost most in a virtual machine. g_free() frees it.
 */
void *huge_pages_alloc0(size_t count, size_t size);

/* For a block from g_malloc() that is being filled: if it is large, the rest gets huge pages. */
void huge_pages_prefer(void *block);
