/*
 * thread_and_fork: once told to go, it, a new thread and a forked child each spin for 200 ms. At
 * the end it says the id of the child.
 */
#include <pthread.h>
#include <sys/wait.h>

#include "workload.h"

#define MILLISECONDS 200

static NAMED void founder(void)
{
	burn(MILLISECONDS);
}

static NAMED void *late_thread(void *unused)
{
	burn(MILLISECONDS);
	return unused;
}

static NAMED void late_child(void)
{
	burn(MILLISECONDS);
}

int main(void)
{
	pthread_t thread;
	pid_t child;

	say_ready();
	await_go();
	child = fork();
	require(child >= 0, "fork");
	if (child == 0) {
		die_with_parent();
		late_child();
		return 0;
	}
	require(pthread_create(&thread, NULL, late_thread, NULL) == 0, "pthread_create");
	founder();
	pthread_join(thread, NULL);
	waitpid(child, NULL, 0);
	printf("%d\n", child);
	return 0;
}
