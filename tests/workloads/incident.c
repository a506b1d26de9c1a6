/*
 * Services with one known cause of slowness each, and their peers. A process is named after its
 * role. Each also has a pool of threads with no work, which is never the cause.
 *
 * usage: incident ROLE [PORT]
 */
#include <arpa/inet.h>
#include <fcntl.h>
#include <pthread.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>

#include "workload.h"

#define IDLE_THREADS 6
#define CLIENTS 4
#define MEGABYTE (1 << 20)

static uint16_t port;

static void start_threads(int count, void *(*loop)(void *))
{
	pthread_t thread;

	while (count--)
		require(!pthread_create(&thread, NULL, loop, NULL), "pthread_create");
}

NAMED static void *await_job(void *unused)
{
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
	static pthread_cond_t has_job = PTHREAD_COND_INITIALIZER;

	pthread_mutex_lock(&lock);
	while (!pthread_cond_wait(&has_job, &lock))
		;
	return unused;
}

NAMED static void reserve_stock(void)
{
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

	pthread_mutex_lock(&lock);
	usleep(5000);
	pthread_mutex_unlock(&lock);
}

NAMED static void commit_log(void)
{
	static const char entry[MEGABYTE] = "paid";
	static __thread int file;

	if (!file)
		file = open(".", O_TMPFILE | O_WRONLY, 0600);
	require(pwrite(file, entry, sizeof(entry), 0) > 0 && !fsync(file), "the log");
}

NAMED static void parse_json(void)
{
	burn(20);
}

NAMED static void encode_frame(void)
{
	burn(20);
}

NAMED static void map_buffer(void)
{
	char *buffer =
		mmap(NULL, MEGABYTE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	require(buffer != MAP_FAILED, "mmap");
	for (int at = 0; at < MEGABYTE; at += 4096)
		buffer[at] = 1;
	munmap(buffer, MEGABYTE);
}

NAMED static void remember_session(void)
{
	static void *volatile newest;
	static int count;

	require(++count < 4000, "too many sessions");
	newest = malloc(MEGABYTE / 4);
	require(newest != NULL, "malloc");
	memset(newest, 1, MEGABYTE / 4);
}

static struct sockaddr_in loopback(void)
{
	return (struct sockaddr_in){ .sin_family = AF_INET,
				     .sin_port = htons(port),
				     .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
}

NAMED static void fetch_price(void)
{
	static __thread int peer;
	char byte = 0;

	if (!peer) {
		struct sockaddr_in address = loopback();

		peer = socket(AF_INET, SOCK_STREAM, 0);
		require(!connect(peer, (void *)&address, sizeof(address)), "connect");
	}
	require(send(peer, &byte, 1, 0) == 1 && recv(peer, &byte, 1, 0) == 1, "the peer");
}

static int poller, listener;

static void poll_socket(int fd)
{
	struct epoll_event event = { .events = EPOLLIN, .data.fd = fd };

	require(!epoll_ctl(poller, EPOLL_CTL_ADD, fd, &event), "epoll_ctl");
}

static void listen_on_any_port(void)
{
	struct sockaddr_in address = loopback();
	socklen_t size = sizeof(address);

	poller = epoll_create1(0);
	listener = socket(AF_INET, SOCK_STREAM, 0);
	require(!bind(listener, (void *)&address, size) && !listen(listener, CLIENTS) &&
			!getsockname(listener, (void *)&address, &size),
		"listen");
	port = ntohs(address.sin_port);
	poll_socket(listener);
}

NAMED static void serve_request(void)
{
	struct epoll_event event;
	char byte;

	if (epoll_wait(poller, &event, 1, -1) != 1)
		return;
	if (event.data.fd == listener) {
		poll_socket(accept(listener, NULL, NULL));
	} else if (recv(event.data.fd, &byte, 1, 0) == 1) {
		burn(1);
		send(event.data.fd, &byte, 1, MSG_NOSIGNAL);
	} else {
		close(event.data.fd);
	}
}

static const struct role {
	const char *name;
	void (*step)(void);
	int threads;
	useconds_t pause; /* between steps */
} roles[] = {
	{ "orders", reserve_stock, 8, 100 },
	{ "billing", commit_log, 4, 0 },
	{ "api", parse_json, 1, 2000 },
	{ "transcode", encode_frame, 4, 0 },
	{ "thumbnails", map_buffer, 1, 0 },
	{ "sessions", remember_session, 1, 15000 },
	{ "web", serve_request, 1, 0 },
	{ "slow-prices", serve_request, 1, 50000 },
	{ "checkout", fetch_price, CLIENTS, 12000 },
	{},
}, *role = roles;

static void *work(void *unused)
{
	do
		role->step();
	while (!role->pause || !usleep(role->pause));
	return unused;
}

int main(int argc, char **argv)
{
	while (argc > 1 && role->name && strcmp(role->name, argv[1]) != 0)
		role++;
	require(argc > 1 && role->name, "the role");
	prctl(PR_SET_NAME, role->name);
	port = number_argument(argc, argv, 2, 0);
	if (role->step == serve_request)
		listen_on_any_port();
	start_threads(IDLE_THREADS, await_job);
	start_threads(role->threads, work);
	say_ready();
	if (listener)
		printf("%u\n", port);
	fflush(stdout);
	pause();
	return 0;
}
