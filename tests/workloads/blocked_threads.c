/*
 * Threads that wait for ever, each named after its reason, and two in a deadlock. With the argument
 * "active", one more naps 5 ms at a time. After a go, two more threads deadlock.
 */
#include <linux/userfaultfd.h>
#include <poll.h>
#include <pthread.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "workload.h"

struct embrace {
	pthread_mutex_t left, right;
	pthread_barrier_t both_hold;
};

static NAMED void take_both(struct embrace *embrace, pthread_mutex_t *one, pthread_mutex_t *other)
{
	pthread_mutex_lock(one);
	pthread_barrier_wait(&embrace->both_hold);
	pthread_mutex_lock(other);
}

static NAMED void *left_first(void *argument)
{
	struct embrace *embrace = argument;

	take_both(embrace, &embrace->left, &embrace->right);
	return NULL;
}

static NAMED void *right_first(void *argument)
{
	struct embrace *embrace = argument;

	take_both(embrace, &embrace->right, &embrace->left);
	return NULL;
}

static NAMED void *in_pool(void *nothing)
{
	static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
	static pthread_cond_t work = PTHREAD_COND_INITIALIZER;

	pthread_mutex_lock(&mutex);
	pthread_cond_wait(&work, &mutex);
	return nothing;
}

static NAMED void *in_pipe(void *nothing)
{
	int ends[2];
	char byte;

	require(!pipe(ends) && read(ends[0], &byte, 1) == 1, "pipe");
	return nothing;
}

static NAMED void *in_network(void *nothing)
{
	int ends[2];
	char byte;

	require(!socketpair(AF_UNIX, SOCK_STREAM, 0, ends) && read(ends[0], &byte, 1) == 1, "read");
	return nothing;
}

static NAMED void *in_poll(void *nothing)
{
	poll(NULL, 0, -1);
	return nothing;
}

static NAMED void *in_epoll(void *nothing)
{
	epoll_wait(epoll_create1(0), &(struct epoll_event){}, 1, -1);
	return nothing;
}

static NAMED void *in_sleep(void *nothing)
{
	sleep(1000);
	return nothing;
}

static NAMED void *in_child(void *nothing)
{
	pid_t child = fork();

	if (!child) {
		die_with_parent();
		pause();
	}
	waitpid(child, NULL, 0);
	return nothing;
}

/* Nobody serves the fault. Where the kernel refuses, the thread ends. */
static NAMED void *in_fault(void *nothing)
{
	volatile char *page = mmap(NULL, 4096, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct uffdio_register range = { { (uintptr_t)page, 4096 },
					 UFFDIO_REGISTER_MODE_MISSING,
					 0 };
	int fd = syscall(SYS_userfaultfd, UFFD_USER_MODE_ONLY);

	if (!ioctl(fd, UFFDIO_API, &(struct uffdio_api){ .api = UFFD_API }) &&
	    !ioctl(fd, UFFDIO_REGISTER, &range))
		(void)*page;
	return nothing;
}

static NAMED void *nap(void *nothing)
{
	while (!usleep(5000))
		continue;
	return nothing;
}

static void start(const char *name, void *(*run)(void *), void *argument)
{
	pthread_t thread;

	/* It is born with its name, which is then the one that it waits under. */
	prctl(PR_SET_NAME, name);
	require(!pthread_create(&thread, NULL, run, argument), "pthread_create");
	prctl(PR_SET_NAME, "stuck");
}

static void deadlock(const char *name, struct embrace *embrace)
{
	pthread_barrier_init(&embrace->both_hold, NULL, 2);
	start(name, left_first, embrace);
	start(name, right_first, embrace);
}

int main(int argc, char **argv)
{
	static struct embrace early, late;

	deadlock("deadlock", &early);
	start("pool", in_pool, NULL);
	start("pipe", in_pipe, NULL);
	start("network", in_network, NULL);
	start("poll", in_poll, NULL);
	start("epoll", in_epoll, NULL);
	start("sleep", in_sleep, NULL);
	start("child", in_child, NULL);
	start("fault", in_fault, NULL);
	if (argc > 1 && !strcmp(argv[1], "active"))
		start("nap", nap, NULL);
	say_ready();
	await_go();
	deadlock("late", &late);
	pause();
}
