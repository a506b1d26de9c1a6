/*
 * waiter MODE: threads that wait in known ways.
 *
 * mix       waits 60/30/10 on a sleep, a poll and a lock, from a go for a second; then says how
 *           many microseconds each really took
 * crowd     four threads that run in bursts, and one that starts others that end at once
 * spin      two spinners
 * deadlock  two threads that take two locks in opposite order, after a go
 * flood     two threads that pass a byte flat out, from a go for two seconds; one of them naps
 *           20 ms now and then, and says how many microseconds that took in all
 */
#include <poll.h>
#include <pthread.h>
#include <string.h>

#include "workload.h"

static pthread_mutex_t first = PTHREAD_MUTEX_INITIALIZER, second = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t barrier;
static int there[2], back[2];

static int64_t microseconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (int64_t)now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

static pthread_t start(const char *name, void *(*run)(void *))
{
	pthread_t thread;

	require(!pthread_create(&thread, NULL, run, NULL), "pthread_create");
	pthread_setname_np(thread, name);
	return thread;
}

static NAMED void in_sleep(void)
{
	usleep(60000);
}

static NAMED void in_poll(void)
{
	poll(NULL, 0, 30);
}

/* The main thread never lets go of it. */
static NAMED void in_lock(void)
{
	int64_t end = microseconds() + 10000;

	pthread_mutex_clocklock(&first, CLOCK_MONOTONIC,
				&(struct timespec){ end / 1000000, end % 1000000 * 1000 });
}

static int64_t time_of(void (*wait)(void))
{
	int64_t began = microseconds();

	wait();
	return microseconds() - began;
}

static void *mix_waits(void *unused)
{
	long slept = 0, polled = 0, locked = 0;

	await_go();
	for (int i = 0; i < 10; i++) {
		slept += time_of(in_sleep);
		polled += time_of(in_poll);
		locked += time_of(in_lock);
	}
	printf("%ld %ld %ld\n", slept, polled, locked);
	return unused;
}

static void mix(void)
{
	pthread_t thread;

	pthread_mutex_lock(&first);
	thread = start("mixer", mix_waits);
	say_ready();
	pthread_join(thread, NULL);
}

static void *end_at_once(void *unused)
{
	for (int64_t end = cpu_microseconds() + 300; cpu_microseconds() < end;)
		continue;
	return unused;
}

static void *run_in_bursts(void *unused)
{
	for (;; usleep(500))
		end_at_once(NULL);
	return unused;
}

static void crowd(void)
{
	for (int i = 0; i < 4; i++)
		start("burster", run_in_bursts);
	say_ready();
	for (;; usleep(2000))
		pthread_join(start("brief", end_at_once), NULL);
}

static NAMED void *spin_for_ever(void *unused)
{
	burn(FOREVER);
	return unused;
}

static void spin(void)
{
	start("spinner", spin_for_ever);
	start("spinner", spin_for_ever);
	say_ready();
	pause();
}

static NAMED void take_both(pthread_mutex_t *one, pthread_mutex_t *other)
{
	pthread_mutex_lock(one);
	pthread_barrier_wait(&barrier);
	pthread_mutex_lock(other);
}

static NAMED void *backwards(void *unused)
{
	take_both(&second, &first);
	return unused;
}

static void deadlock(void)
{
	pthread_barrier_init(&barrier, NULL, 2);
	say_ready();
	await_go();
	start("backwards", backwards);
	take_both(&first, &second);
}

static void *echo(void *unused)
{
	for (char byte; read(there[0], &byte, 1) == 1 && write(back[1], &byte, 1) == 1;)
		continue;
	return unused;
}

static NAMED void nap(void)
{
	usleep(20000);
}

static NAMED void pass_bytes(int64_t end)
{
	for (char byte = 0; microseconds() < end;)
		require(write(there[1], &byte, 1) == 1 && read(back[0], &byte, 1) == 1, "pipe");
}

static void flood(void)
{
	long napped = 0;

	require(!pipe(there) && !pipe(back), "pipe");
	start("echo", echo);
	say_ready();
	await_go();
	for (int i = 0; i < 20; i++) {
		napped += time_of(nap);
		pass_bytes(microseconds() + 80000);
	}
	printf("%ld\n", napped);
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} modes[] = {
		{ "mix", mix },		  { "crowd", crowd }, { "spin", spin },
		{ "deadlock", deadlock }, { "flood", flood },
	};

	for (size_t i = 0; argc > 1 && i < sizeof(modes) / sizeof(modes[0]); i++)
		if (!strcmp(argv[1], modes[i].name))
			modes[i].run();
	return 0;
}
