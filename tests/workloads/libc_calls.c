/* libc_calls spends its time in the C library: in main, in a thread, and in a signal handler. */
#include <pthread.h>
#include <string.h>

#include "workload.h"

NAMED static int compare(const void *left, const void *right)
{
	return memcmp(left, right, sizeof(int));
}

NAMED static void sort(void)
{
	static int numbers[2000];

	for (int64_t end = cpu_microseconds() + 40000; cpu_microseconds() < end;) {
		for (size_t i = 0; i < sizeof(numbers) / sizeof(*numbers); i++)
			numbers[i] = rand();
		qsort(numbers, sizeof(numbers) / sizeof(*numbers), sizeof(*numbers), compare);
	}
}

NAMED static void handler(int number __attribute__((unused)))
{
	sort();
}

NAMED static void *routine(void *argument)
{
	sort();
	usleep(50000);
	return argument;
}

int main(void)
{
	pthread_t thread;

	sort();
	/* It is raised only here, so the handler may call anything. */
	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = handler }, NULL);
	raise(SIGUSR1);
	require(!pthread_create(&thread, NULL, routine, NULL), "pthread_create");
	return pthread_join(thread, NULL);
}
