/*
 * taskstats_load [THREADS]
 * At each go it does what the kernel's task statistics count, in threads that stay, and says
 * "done": "writer" writes 64 MiB, "napper" sleeps 300 times, and 200 processes named "mayfly" write
 * 4 KiB each and end. It ends with its input. Given THREADS, it only starts and joins so many.
 */
#include <fcntl.h>
#include <pthread.h>
#include <string.h>
#include <sys/wait.h>

#include "workload.h"

static char block[1 << 20];
static pthread_barrier_t barrier;
static int sink;

static void *work(void *name)
{
	pthread_setname_np(pthread_self(), name);
	pthread_barrier_wait(&barrier);
	for (;;) {
		pthread_barrier_wait(&barrier);
		for (int i = 0; !strcmp(name, "writer") && i < 64; i++)
			require(write(sink, block, sizeof(block)) == sizeof(block), "write");
		for (int i = 0; !strcmp(name, "napper") && i < 300; i++)
			usleep(500);
		pthread_barrier_wait(&barrier);
	}
	return NULL;
}

static void breed(void)
{
	for (int i = 0; i < 200; i++) {
		pid_t child = fork();

		if (!child)
			_exit(prctl(PR_SET_NAME, "mayfly") || write(sink, block, 4096) != 4096);
		require(waitpid(child, NULL, 0) == child, "waitpid");
	}
}

static void *do_nothing(void *unused)
{
	return unused;
}

int main(int argc, char **argv)
{
	pthread_t thread;
	char byte;

	for (int64_t left = number_argument(argc, argv, 1, 0); left > 0; left--)
		require(!pthread_create(&thread, NULL, do_nothing, NULL) &&
				!pthread_join(thread, NULL),
			"pthread_create");
	if (argc > 1)
		return 0;
	sink = open("/dev/null", O_WRONLY);
	memset(block, 1, sizeof(block));
	pthread_barrier_init(&barrier, NULL, 3);
	require(!pthread_create(&thread, NULL, work, "writer"), "pthread_create");
	require(!pthread_create(&thread, NULL, work, "napper"), "pthread_create");
	pthread_barrier_wait(&barrier);
	say_ready();
	while (read(STDIN_FILENO, &byte, 1) == 1) {
		pthread_barrier_wait(&barrier);
		pthread_barrier_wait(&barrier);
		breed();
		say("done");
	}
	return 0;
}
