/* The bounds on replies under way, with bodies larger than a test could make ktop write. */
#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

#include "config/base/clock.h"
#include "display/export/http/server.h"
#include "tests/unit/support/unit.h"

#define BODY_SIZE ((size_t)40 << 20) /* one fits, two do not */

static void ask(void *context, struct request *request, const char *path)
{
	GBytes **bodies = context;

	http_reply(request, &(struct reply){ "text/plain", NULL, bodies[path[1] - '0'] });
}

/* As ktop's routes do. Body 1 stands for /metrics. */
static void ask_unless_crowded(void *context, struct request *request, const char *path)
{
	if (path[1] == '0' && http_is_crowded(request))
		http_refuse(request, 503, "crowded");
	else
		ask(context, request, path);
}

/* Leaves the body unread, and the socket in `client`. */
static long status_of(struct http *http, char body, int *client)
{
	g_autofree char *request = g_strdup_printf("GET /%c HTTP/1.0\r\n\r\n", body);
	union listen_address address;
	char line[sizeof("HTTP/1.1 200")] = "";

	assert_true(listen_parse(http_address(http), &address));
	*client = socket(AF_INET, SOCK_STREAM, 0);
	assert_int_equal(connect(*client, &address.any, sizeof(address.v4)), 0);
	assert_int_equal(write(*client, request, strlen(request)), strlen(request));
	while (!poll(&(struct pollfd){ .fd = *client, .events = POLLIN }, 1, 1))
		http_serve(http);
	assert_int_equal(read(*client, line, sizeof(line) - 1), sizeof(line) - 1);
	return strtol(line + strlen("HTTP/1.1"), NULL, 10);
}

TEST(unread_replies_are_bounded_and_a_shared_one_counts_once)
{
	GBytes *bodies[] = { g_bytes_new_take(g_malloc0(BODY_SIZE), BODY_SIZE),
			     g_bytes_new_take(g_malloc0(BODY_SIZE), BODY_SIZE) };
	union listen_address address;
	struct http *http;
	int clients[3];
	long status;

	assert_true(listen_parse("0", &address));
	http = http_open(&address, &(struct listen_allow){ .all = true },
			 &(struct http_handler){ .ask = ask, .context = bodies }, NULL);
	assert_non_null(http);
	assert_int_equal(status_of(http, '0', &clients[0]), 200);
	assert_int_equal(status_of(http, '0', &clients[1]), 200);
	assert_int_equal(status_of(http, '1', &clients[2]), 503);
	for (size_t i = 0; i < G_N_ELEMENTS(clients); i++)
		close(clients[i]);

	for (int tries = 1000; tries--;) {
		status = status_of(http, '1', &clients[0]);
		close(clients[0]);
		if (status != 503)
			break;
	}
	assert_int_equal(status, 200);
	http_close(http);
	g_bytes_unref(bodies[0]);
	g_bytes_unref(bodies[1]);
}

TEST(stalled_readers_leave_room_for_a_small_reply_and_give_way)
{
	const size_t all = (size_t)64 << 20;
	GBytes *bodies[] = { g_bytes_new_take(g_malloc0(all), all), g_bytes_new_static("", 1) };
	const int64_t start = clock_ms();
	union listen_address address;
	int clients[100], last;
	struct http *http;
	long status;

	assert_true(listen_parse("0", &address));
	http = http_open(&address, &(struct listen_allow){ .all = true },
			 &(struct http_handler){ .ask = ask_unless_crowded, .context = bodies },
			 NULL);
	assert_non_null(http);
	for (size_t i = 0; i < G_N_ELEMENTS(clients); i++)
		status_of(http, '0', &clients[i]);
	assert_int_equal(status_of(http, '1', &last), 200);
	close(last);
	while ((status = status_of(http, '0', &last)) == 503) {
		close(last);
		g_usleep(50000);
	}
	assert_int_equal(status, 200);
	/* After this long, the daemon would have dropped them as idle. */
	assert_true(clock_ms() - start < 10000);

	close(last);
	for (size_t i = 0; i < G_N_ELEMENTS(clients); i++)
		close(clients[i]);
	http_close(http);
	g_bytes_unref(bodies[0]);
	g_bytes_unref(bodies[1]);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(unread_replies_are_bounded_and_a_shared_one_counts_once),
		cmocka_unit_test(stalled_readers_leave_room_for_a_small_reply_and_give_way),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
