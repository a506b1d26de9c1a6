/*
 * Calls that measure themselves, for --latency. For each it prints its kind, and its nanoseconds as
 * seen from inside and from outside. The first argument chooses the scene.
 */
#include <pthread.h>
#include <setjmp.h>
#include <string.h>
#include <sys/syscall.h>
#include <ucontext.h>

#include "workload.h"

enum kind {
	QUICK = 1,
	SLOW,
	NESTED,
	THREADED,
	LEFT,
	YIELDING,
	STUCK,
};

struct request {
	int kind;
	int microseconds;
	int depth;
	int64_t inside;
};

static jmp_buf escape;
static ucontext_t scheduler, coroutines[2];

static int64_t now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * 1000000000L + time.tv_nsec;
}

static void serve(int kind, int microseconds, int depth);

NAMED void handle(struct request *req)
{
	int64_t start = now();

	if (req->kind == LEFT)
		longjmp(escape, 1);
	if (req->kind == STUCK)
		pause();
	if (req->kind == YIELDING)
		swapcontext(&coroutines[req->depth], &scheduler);
	if (req->kind == NESTED && req->depth)
		serve(NESTED, req->microseconds, req->depth - 1);
	if (req->microseconds)
		usleep(req->microseconds);
	req->inside = now() - start;
}

NAMED static void serve(int kind, int microseconds, int depth)
{
	struct request req = { kind, microseconds, depth, 0 };
	int64_t start = now();

	handle(&req);
	printf("%d %ld %ld\n", kind, (long)req.inside, (long)(now() - start));
}

static void *work(void *microseconds)
{
	for (int i = 0; i < 10; i++)
		serve(THREADED, (int)(intptr_t)microseconds, 0);
	return NULL;
}

static void *hang(void *unused)
{
	serve(STUCK, 0, 0);
	return unused;
}

static void run_coroutine(int index)
{
	serve(YIELDING, 2000 + 20000 * index, index);
}

/* The first to begin is the first to return. */
static void interleave(void)
{
	static char stacks[2][1 << 16];

	for (int i = 0; i < 2; i++) {
		getcontext(&coroutines[i]);
		coroutines[i].uc_stack =
			(stack_t){ .ss_sp = stacks[i], .ss_size = sizeof(stacks[i]) };
		coroutines[i].uc_link = &scheduler;
		makecontext(&coroutines[i], (void (*)(void))run_coroutine, 1, i);
		swapcontext(&scheduler, &coroutines[i]);
	}
	for (int i = 0; i < 2; i++)
		swapcontext(&scheduler, &coroutines[i]);
}

NAMED static void mix(void)
{
	pthread_t threads[4];

	if (!setjmp(escape))
		serve(LEFT, 0, 0);
	for (int i = 0; i < 100; i++)
		serve(QUICK, 200 + 10 * i, 0);
	serve(SLOW, 300000, 0);
	serve(NESTED, 500, 79);
	for (intptr_t i = 0; i < 4; i++)
		pthread_create(&threads[i], NULL, work, (void *)(1000L << i));
	for (int i = 0; i < 4; i++)
		pthread_join(threads[i], NULL);
	interleave();
	pthread_create(threads, NULL, hang, NULL);
}

NAMED void tick(int microseconds)
{
	if (microseconds)
		usleep(microseconds);
	__asm__ volatile("");
}

static void *dawdle(void *unused)
{
	for (;;)
		tick(30000);
	return unused;
}

/* Quick calls without end, beside threads whose calls take 30 ms. */
static void hurry(void)
{
	for (int i = 0; i < 16; i++) {
		pthread_create(&(pthread_t){ 0 }, NULL, dawdle, NULL);
		usleep(2000);
	}
	for (;;) {
		tick(0);
		syscall(SYS_getppid);
	}
}

NAMED void fail_if(int fails)
{
	if (fails)
		longjmp(escape, 1);
	__asm__ volatile("");
}

/* Each call that is left is followed 20 ms later by one that returns at once. */
static void stumble(void)
{
	for (;;) {
		for (int i = 0; i < 1000; i++)
			fail_if(0);
		if (!setjmp(escape))
			fail_if(1);
		usleep(20000);
	}
}

int main(int argc, char **argv)
{
	say_ready();
	await_go();
	if (argc > 1 && !strcmp(argv[1], "hurry"))
		hurry();
	if (argc > 1 && !strcmp(argv[1], "stumble"))
		stumble();
	mix();
	say("done");
	for (;;)
		serve(QUICK + STUCK, 50000, 0);
}
