/*
 * library_swap OLD NEW: once told to go, it loads OLD but never runs it, makes more records than a
 * ring holds, puts NEW at OLD's address, takes the name "swapped", and spins in NEW's
 * plugin_work().
 */
#include <dlfcn.h>
#include <sys/mman.h>

#include "workload.h"

#define RECORDS 10000

int main(int argc, char **argv)
{
	void *library, *old;
	void (*work)(void);

	require(argc > 2, "no libraries");
	say_ready();
	await_go();
	library = dlopen(argv[1], RTLD_NOW);
	require(library != NULL, "dlopen");
	old = dlsym(library, "plugin_work");
	for (int i = 0; i < RECORDS; i++)
		munmap(mmap(NULL, 1, PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 1);
	dlclose(library);
	work = dlsym(dlopen(argv[2], RTLD_NOW), "plugin_work");
	require(work == old, "another address");
	prctl(PR_SET_NAME, "swapped");
	work();
	say("swapped");
	for (;;)
		work();
}
