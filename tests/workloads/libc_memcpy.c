/*
 * libc_memcpy ADDRESS: calls the copying function at that address of libc for ever, even if the
 * CPU lacks its instructions. Then the kernel's work on each SIGILL is sampled on top of it.
 */
#include <dlfcn.h>
#include <setjmp.h>

#include "workload.h"

static sigjmp_buf start;

static void start_over(int number)
{
	siglongjmp(start, number); /* NOLINT(bugprone-signal-handler) */
}

int main(int argc, char **argv)
{
	static char from[4096], to[4096];
	static void (*copy)(void *to, const void *from, size_t size);
	Dl_info libc;

	require(dladdr(dlsym(RTLD_DEFAULT, "getpid"), &libc), "dladdr");
	copy = (void *)((char *)libc.dli_fbase + number_argument(argc, argv, 1, 0));
	signal(SIGILL, start_over);
	say_ready();
	sigsetjmp(start, 1);
	for (;;)
		copy(to, from, sizeof(to));
}
