/* Who made a connection, on sockets of this process. */
#include <poll.h>
#include <stdatomic.h>
#include <sys/socket.h>
#include <unistd.h>

#include "config/base/fd.h"
#include "live/why/peers.h"
#include "tests/unit/support/unit.h"

struct reader {
	int fd;
	bool polls;
	atomic_int tid;
};

static void *read_byte(void *data)
{
	struct reader *reader = data;
	char byte;

	reader->tid = gettid();
	if (reader->polls)
		poll(&(struct pollfd){ reader->fd, .events = POLLIN }, 1, -1);
	recv(reader->fd, &byte, 1, 0);
	return NULL;
}

/* Asks until a thread has blocked on `fd`, and then wakes it from the other end. */
static struct socket_peer peer_of(int fd, int other_end, bool polls)
{
	struct reader reader = { fd, .polls = polls };
	GThread *thread = g_thread_new("reader", read_byte, &reader);
	g_autoptr(GArray) peers = g_array_new(false, true, sizeof(struct socket_peer));
	struct socket_peer *peer = (struct socket_peer *)g_array_set_size(peers, 1)->data;

	for (int tries = 0; tries < 1000 && peer->role == PEER_UNKNOWN; tries++) {
		g_usleep(1000);
		*peer = (struct socket_peer){ getpid(), reader.tid, .polls = polls };
		peers_look_up(peers, true);
	}
	assert_int_equal(write(other_end, "", 1), 1);
	g_thread_join(thread);
	return *peer;
}

TEST(the_ends_of_a_connection_differ)
{
	struct sockaddr_in address = { AF_INET, .sin_addr = { htonl(INADDR_LOOPBACK) } };
	socklen_t size = sizeof(address);
	SCOPED_FD int listener = socket(AF_INET, SOCK_STREAM, 0);
	SCOPED_FD int client = socket(AF_INET, SOCK_STREAM, 0);
	SCOPED_FD int served = -1;
	g_autofree char *name = NULL;

	assert_int_equal(bind(listener, (struct sockaddr *)&address, size), 0);
	assert_int_equal(listen(listener, 1), 0);
	assert_int_equal(getsockname(listener, (struct sockaddr *)&address, &size), 0);
	assert_int_equal(connect(client, (struct sockaddr *)&address, size), 0);
	served = accept(listener, NULL, NULL);
	name = g_strdup_printf("127.0.0.1:%u", ntohs(address.sin_port));
	for (int polls = 0; polls < 2; polls++) {
		struct socket_peer server = peer_of(client, served, polls);

		assert_int_equal(server.role, PEER_SERVER);
		assert_string_equal(server.address, name);
		assert_true(server.local);
		assert_int_equal(peer_of(served, client, polls).role, PEER_CLIENT);
	}
}

TEST(a_pair_has_no_direction)
{
	int pair[2];

	assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, pair), 0);
	assert_int_equal(peer_of(pair[0], pair[1], false).role, PEER_EITHER);
	close(pair[0]);
	close(pair[1]);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_ends_of_a_connection_differ),
		cmocka_unit_test(a_pair_has_no_direction),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
