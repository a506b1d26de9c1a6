/*
 * intermittent WORK_US SLEEP_US MILLISECONDS [HOW COUNT]: after the go, works and sleeps in turn,
 * as a server does that answers requests. While it works it calls getsid() at a steady rate, so
 * that call's tracepoint counts like cycles. Then it says the microseconds of CPU time that the
 * kernel has accounted since the go: in all, in user mode, and of the first thread.
 *
 * threads: a second thread on the next CPU works all the time.
 * serial: COUNT children, one after the other, share the milliseconds.
 * crowd: COUNT children do it side by side.
 */
#include <pthread.h>
#include <sched.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "workload.h"

static int64_t work_time, sleep_time, run_time;

static int64_t wall_microseconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (int64_t)now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

static NAMED void work(int64_t microseconds)
{
	for (int64_t end = wall_microseconds() + microseconds; wall_microseconds() < end;) {
		/* At much faster calls, the kernel's search for the period can diverge. */
		for (int round = 0; round < 60; round++) {
			for (int i = 0; i < 200; i++)
				__asm__ volatile("");
			getpgid(0);
		}
		getsid(0);
	}
}

static void serve(int64_t microseconds)
{
	for (int64_t end = wall_microseconds() + microseconds; wall_microseconds() < end;) {
		work(work_time);
		if (sleep_time)
			usleep(sleep_time);
	}
}

static void pin(int cpu)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(cpu, &set);
	require(sched_setaffinity(0, sizeof(set), &set) == 0, "sched_setaffinity");
}

static void *work_beside(void *unused)
{
	pin(1);
	work(run_time);
	return unused;
}

static void serve_with_a_thread(void)
{
	pthread_t thread;

	pin(0);
	require(pthread_create(&thread, NULL, work_beside, NULL) == 0, "pthread_create");
	serve(run_time);
	pthread_join(thread, NULL);
}

static void serve_in_children(int64_t count, int serial)
{
	for (int64_t i = 0; i < count; i++) {
		pid_t child = fork();

		require(child >= 0, "fork");
		if (!child) {
			die_with_parent();
			if (!serial)
				usleep(sleep_time * i / count);
			serve(serial ? run_time / count : run_time);
			_exit(EXIT_SUCCESS);
		}
		if (serial)
			wait(NULL);
	}
	while (wait(NULL) > 0)
		continue;
}

static int64_t microseconds_of(struct timeval time)
{
	return (int64_t)time.tv_sec * 1000000 + time.tv_usec;
}

static void add_usage(int who, int sign, int64_t *all, int64_t *user)
{
	struct rusage usage;

	require(getrusage(who, &usage) == 0, "getrusage");
	*user += sign * microseconds_of(usage.ru_utime);
	*all += sign * (microseconds_of(usage.ru_utime) + microseconds_of(usage.ru_stime));
}

int main(int argc, char **argv)
{
	const char *how = argc > 4 ? argv[4] : "";
	int64_t all = 0, user = 0, first;

	work_time = number_argument(argc, argv, 1, 100);
	sleep_time = number_argument(argc, argv, 2, 900);
	run_time = number_argument(argc, argv, 3, 1000) * 1000;
	say_ready();
	await_go();
	add_usage(RUSAGE_SELF, -1, &all, &user);
	first = cpu_microseconds();
	if (!*how)
		serve(run_time);
	else if (!strcmp(how, "threads"))
		serve_with_a_thread();
	else
		serve_in_children(number_argument(argc, argv, 5, 1), !strcmp(how, "serial"));
	add_usage(RUSAGE_SELF, 1, &all, &user);
	add_usage(RUSAGE_CHILDREN, 1, &all, &user);
	printf("%jd %jd %jd\n", (intmax_t)all, (intmax_t)user,
	       (intmax_t)(cpu_microseconds() - first));
	return 0;
}
