/*
 * odd_names NAME...: a thread of each name works in turn in victim(), which calls generated code at
 * 0x10000000. -DSOURCE= is the file that the line table names.
 */
#include <pthread.h>
#include <string.h>
#include <sys/mman.h>

#include "workload.h"

#define CODE ((uint8_t *)0x10000000)

/* push %rbp; mov %rsp,%rbp; 1: dec %rdi; jnz 1b; pop %rbp; ret */
static const uint8_t loop[] = { 0x55, 0x48, 0x89, 0xe5, 0x48, 0xff, 0xcf, 0x75, 0xfb, 0x5d, 0xc3 };

static void victim(void);

static void *work(void *name)
{
	prctl(PR_SET_NAME, name);
	while (!usleep(10000))
		victim();
	return NULL;
}

int main(int argc, char **argv)
{
	pthread_t thread;

	require(mmap(CODE, 4096, PROT_READ | PROT_WRITE | PROT_EXEC,
		     MAP_FIXED_NOREPLACE | MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) == CODE,
		"mmap");
	memcpy(CODE, loop, sizeof(loop));
	for (int i = 1; i < argc; i++)
		require(!pthread_create(&thread, NULL, work, argv[i]), "pthread_create");
	say_ready();
	pause();
	return 0;
}

#ifdef SOURCE
#line 1 SOURCE
#endif
static NAMED void victim(void)
{
	for (int i = 0; i < 4000000; i++)
		__asm__ volatile("");
	((void (*)(long))CODE)(2000000);
}
