/*
 * load_in_turn LIBRARY...: for each in turn, loads it, says where, waits to be told to go, spins in
 * it for 200 ms, says "done", waits again and unloads it.
 */
#include <dlfcn.h>

#include "workload.h"

int main(int argc, char **argv)
{
	say_ready();
	for (int i = 1; i < argc; i++) {
		void (*work)(int64_t milliseconds);
		void *library = dlopen(argv[i], RTLD_NOW);

		require(library != NULL, "dlopen");
		work = dlsym(library, "plugin_work");
		require(work != NULL, "dlsym");
		printf("%p\n", work);
		fflush(stdout);
		await_go();
		work(200);
		say("done");
		await_go();
		dlclose(library);
	}
	return 0;
}
