/*
 * stack_depths MS [KIB]: after the go, spends MS in each of shallow(), deep() and shallow_again().
 * Then a child that was born at the start, and one that is born and executes only now, spend MS in
 * old_child() and new_child(). deep() has a frame of KIB kilobytes.
 *
 * stack_depths MS KIB deep: only deep(), at once.
 * stack_depths MS KIB brief: threads that spend 2 ms each in brief(), whose frame is as large.
 */
#include <alloca.h>
#include <pthread.h>
#include <string.h>
#include <sys/wait.h>

#include "workload.h"

#define SPINNER(name)                                                           \
	static NAMED void name(int64_t milliseconds, size_t kib)                \
	{                                                                       \
		char *room = memset(alloca(kib * 1024 + 1), 1, kib * 1024 + 1); \
                                                                                \
		burn(milliseconds);                                             \
		__asm__ volatile("" : : "r"(room) : "memory");                  \
	}

SPINNER(shallow)
SPINNER(deep)
SPINNER(shallow_again)
SPINNER(old_child)
SPINNER(new_child)
SPINNER(brief)

static void *run_brief(void *kib)
{
	brief(2, *(size_t *)kib);
	return NULL;
}

static void start_threads(int64_t milliseconds, size_t kib)
{
	for (; milliseconds > 0; milliseconds -= 2) {
		pthread_t thread;

		require(!pthread_create(&thread, NULL, run_brief, &kib), "pthread_create");
		pthread_join(thread, NULL);
	}
}

static pid_t fork_child(void)
{
	pid_t pid = fork();

	require(pid >= 0, "fork");
	if (!pid)
		die_with_parent();
	return pid;
}

int main(int argc, char **argv)
{
	int64_t milliseconds = number_argument(argc, argv, 1, 500);
	size_t kib = number_argument(argc, argv, 2, 20);
	int gate[2];
	char byte;

	if (!strcmp(argv[0], "new")) {
		new_child(milliseconds, 0);
		return 0;
	}
	say_ready();
	if (argc > 3) {
		(strcmp(argv[3], "deep") ? start_threads : deep)(milliseconds, kib);
		return 0;
	}
	await_go();
	require(pipe(gate) == 0, "pipe");
	if (!fork_child()) {
		require(read(gate[0], &byte, 1) == 1, "read");
		old_child(milliseconds, 0);
		return 0;
	}
	shallow(milliseconds, 0);
	deep(milliseconds, kib);
	shallow_again(milliseconds, 0);
	require(write(gate[1], "", 1) == 1, "write");
	if (!fork_child())
		require(execl("/proc/self/exe", "new", argv[1], NULL) == 0, "exec");
	while (wait(NULL) > 0)
		continue;
	return 0;
}
