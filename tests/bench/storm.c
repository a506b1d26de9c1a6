/* storm COUNTER COMMAND...: runs the command again and again, and counts the runs. */
#include <spawn.h>
#include <sys/wait.h>

#include "counter.h"

int main(int argc, char **argv)
{
	volatile uint64_t *runs = argc > 2 ? counter_map(argv[1]) : NULL;
	pid_t child;

	while (runs && !posix_spawnp(&child, argv[2], NULL, NULL, argv + 2, environ)) {
		waitpid(child, NULL, 0);
		++*runs;
	}
	return 1;
}
