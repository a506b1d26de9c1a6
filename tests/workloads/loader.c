/* loader LIBRARY: once told to go, loads the library, calls its plugin_work() and unloads it. */
#include <dlfcn.h>

#include "workload.h"

int main(int argc, char **argv)
{
	void (*work)(void);
	void *library;

	require(argc > 1, "no library");
	say_ready();
	await_go();
	library = dlopen(argv[1], RTLD_NOW);
	require(library != NULL, "dlopen");
	work = dlsym(library, "plugin_work");
	require(work != NULL, "dlsym");
	work();
	dlclose(library);
	return 0;
}
