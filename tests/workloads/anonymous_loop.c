/*
 * anonymous_loop [NAME [THREAD]]: spins in anonymous memory, as a JIT without a map does, under
 * that name, or in a second thread with a name of its own.
 */
#include <pthread.h>
#include <string.h>
#include <sys/mman.h>

#include "workload.h"

/* It clears the frame pointer, so no caller can be found either. */
#ifdef __x86_64__
static const uint8_t code[] = { 0x31, 0xed, 0xeb, 0xfe }; /* xor %ebp,%ebp; jmp . */
#else
static const uint32_t code[] = { 0xd280001d, 0x14000000 }; /* mov x29, #0; b . */
#endif

int main(int argc, char **argv)
{
	char *page = mmap(NULL, sizeof(code), PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	require(page != MAP_FAILED, "mmap");
	require(argc < 2 || prctl(PR_SET_NAME, argv[1]) == 0, "prctl");
	memcpy(page, code, sizeof(code));
	__builtin___clear_cache(page, page + sizeof(code));
	if (argc > 2) {
		pthread_t thread;

		require(pthread_create(&thread, NULL, (void *(*)(void *))page, NULL) == 0 &&
				pthread_setname_np(thread, argv[2]) == 0,
			"pthread");
		say_ready();
		return pthread_join(thread, NULL);
	}
	say_ready();
	((void (*)(void))page)();
	return 0;
}
