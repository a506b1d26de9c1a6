/*
 * plugin_loop ROUNDS LIBRARY...: after a go, spends 3 ms a round in each library's plugin_work().
 */
#include <dlfcn.h>

#include "workload.h"

int main(int argc, char **argv)
{
	void (*work[argc])(int64_t milliseconds);

	for (int i = 2; i < argc; i++) {
		work[i] = dlsym(dlopen(argv[i], RTLD_NOW), "plugin_work");
		require(work[i] != NULL, argv[i]);
	}
	say_ready();
	await_go();
	for (int64_t rounds = number_argument(argc, argv, 1, 1); rounds > 0; rounds--)
		for (int i = 2; i < argc; i++)
			work[i](3);
	say("done");
	await_go();
	return 0;
}
