/*
 * Waits whose waker is known. The thread "holder" lets "taker" have a mutex in release_stock(), and
 * feeds "reader" through a pipe in send_order(). The main thread sleeps from the start, three
 * frames deep, over the record that a finished call has left on its stack.
 */
#include <pthread.h>

#include "workload.h"

static pthread_mutex_t stock = PTHREAD_MUTEX_INITIALIZER;
static int orders[2];

NAMED static void release_stock(void)
{
	require(!pthread_mutex_unlock(&stock), "unlock");
}

NAMED static void send_order(void)
{
	require(write(orders[1], "", 1) == 1, "write");
}

NAMED static void take_stock(void)
{
	require(!pthread_mutex_lock(&stock) && !pthread_mutex_unlock(&stock), "lock");
}

NAMED static void read_order(void)
{
	char byte;

	require(read(orders[0], &byte, 1) == 1, "read");
}

static void *holder(void *unused)
{
	while (!pthread_mutex_lock(&stock)) {
		usleep(10000);
		release_stock();
		send_order();
		usleep(2000);
	}
	return unused;
}

static void *taker(void *unused)
{
	while (!usleep(1000))
		take_stock();
	return unused;
}

static void *reader(void *unused)
{
	for (;;)
		read_order();
	return unused;
}

static void start(const char *name, void *(*loop)(void *))
{
	pthread_t thread;

	require(!pthread_create(&thread, NULL, loop, NULL), "pthread_create");
	pthread_setname_np(thread, name);
}

/* The size of its frame is not fixed, so its CFI goes by the frame pointer. */
NAMED static void rest(size_t room)
{
	char *volatile unwritten = __builtin_alloca(room);

	if (room > 1)
		pause();
	require(unwritten != NULL, "alloca");
}

NAMED static void finished_call(size_t room)
{
	char *volatile unwritten = __builtin_alloca(room);

	rest(1);
	require(unwritten != NULL, "alloca");
}

NAMED static void serve(void)
{
	finished_call(256);
	rest(4096);
	say("woken");
}

int main(void)
{
	require(!pipe(orders), "pipe");
	start("holder", holder);
	start("taker", taker);
	start("reader", reader);
	say_ready();
	serve();
	return 0;
}
