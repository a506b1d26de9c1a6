#include "display/export/http/server.h"

#include <dlfcn.h>
#include <errno.h>
#include <glib.h>
#include <microhttpd.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <stdbool.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "config/base/clock.h"
#include "config/base/errors.h"
#include "config/base/fd.h"
#include "config/base/id_list.h"
#include "display/export/exporter.h"
#include "display/export/http/peer_credentials.h"
#include "display/text/escape.h"

#define CONNECTIONS_MAX 64
#define CONNECTIONS_OF_REMOTE_MAX 16
#define CONNECTIONS_RESERVED 16 /* see http_is_crowded() */
#define REQUEST_BYTES_MAX ((size_t)16 << 10)
#define REPLY_BYTES_MAX ((size_t)64 << 20)    /* summed over all replies being sent */
#define SMALL_REPLY_BYTES ((size_t)256 << 10) /* is always sent; /metrics is smaller */

/* In milliseconds. */
#define REQUEST_TIME 5000
#define REPLY_TIME 30000
#define IDLE_TIME 10000
#define CLOSING_TIME 300
#define RESTING_TIME 100
#define SERVING_TIME 20

/* While others need its place, a client has this long to ask, and to read on. */
#define CROWDED_REQUEST_TIME 50
#define CROWDED_STALL_TIME 1000
#define CROWDED_CHECK_TIME 10

#define NOTHING_ALLOWED "default-src 'none'"

/*
 * libmicrohttpd is loaded by dlopen(), for it pulls in GnuTLS, which would cost every run of ktop
 * nearly 3 MB.
 */
#define MHD_FUNCTIONS(X)               \
	X(start_daemon)                \
	X(stop_daemon)                 \
	X(get_daemon_info)             \
	X(get_timeout)                 \
	X(run)                         \
	X(get_connection_info)         \
	X(lookup_connection_value)     \
	X(get_connection_values)       \
	X(suspend_connection)          \
	X(resume_connection)           \
	X(create_response_from_buffer) \
	X(add_response_header)         \
	X(queue_response)              \
	X(destroy_response)

#define MHD_MEMBER(name) typeof(MHD_##name) *(name);

struct mhd {
	MHD_FUNCTIONS(MHD_MEMBER)
};

#ifdef KTOP_STATIC
#define FIND(name) mhd->name = MHD_##name;

static bool mhd_load(struct mhd *mhd, G_GNUC_UNUSED GError **error)
{
	MHD_FUNCTIONS(FIND)
	return true;
}
#else
#define FIND(name) found = found && (mhd->name = dlsym(library, "MHD_" #name));

static bool mhd_load(struct mhd *mhd, GError **error)
{
	void *library = dlopen("libmicrohttpd.so.12", RTLD_NOW);
	bool found = library;

	MHD_FUNCTIONS(FIND)
	if (!found)
		errno_error(error, ENOENT, "--listen needs libmicrohttpd: %s", dlerror());
	return found;
}
#endif

#define UNSENT_BYTES_MAX (16 << 10) /* of one reply, in the kernel */

/* Connections inherit these. A reply that the kernel buffered whole would escape every limit. */
static bool set_options(int fd, int reply_time)
{
	return !setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int)) &&
	       !setsockopt(fd, IPPROTO_TCP, TCP_NOTSENT_LOWAT, &(int){ UNSENT_BYTES_MAX },
			   sizeof(int)) &&
	       !setsockopt(fd, IPPROTO_TCP, TCP_USER_TIMEOUT, &reply_time, sizeof(int));
}

/*
 * Returns the socket or -1, and fills in the port that was picked. The kernel drops a client that
 * reads nothing for `reply_time` milliseconds.
 */
static int listen_socket_open(union listen_address *address, int backlog, int reply_time,
			      GError **error)
{
	int fd = socket(address->any.sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	g_autofree char *name = NULL;
	int cause;

	if (fd >= 0 && set_options(fd, reply_time) && !bind(fd, &address->any, sizeof(*address)) &&
	    !listen(fd, backlog) &&
	    !getsockname(fd, &address->any, &(socklen_t){ sizeof(*address) }))
		return fd;
	cause = errno;
	name = listen_describe(address);
	errno_error(error, cause, "cannot listen on %s: %s%s", name, g_strerror(cause),
		    cause == EADDRINUSE ? "; choose another port, or 0 for any" : "");
	if (fd >= 0)
		close(fd);
	return -1;
}

struct http {
	struct mhd mhd;
	struct MHD_Daemon *daemon;
	struct http_handler handler;
	char *address;
	int listener; /* the daemon's */
	bool loopback;
	const struct listen_allow *allow; /* NULL: every local user is served */
	int epoll; /* the daemon's, and the waiting sockets, which the daemon does not watch */
	GPtrArray *requests;
	bool run_again;
	bool resting;
};

/* A request lives as long as its connection. */
struct request {
	struct http *http;
	struct MHD_Connection *connection;
	int socket;
	int64_t deadline;
	bool waiting;
	bool dropped;
	struct MHD_Response *response;
	unsigned int status;
	GBytes *body;
};

static const char *header_of(const struct request *request, const char *name)
{
	return request->http->mhd.lookup_connection_value(request->connection, MHD_HEADER_KIND,
							  name);
}

const char *http_argument(const struct request *request, const char *name)
{
	return request->http->mhd.lookup_connection_value(request->connection,
							  MHD_GET_ARGUMENT_KIND, name);
}

static enum MHD_Result list_name(void *names, enum MHD_ValueKind kind G_GNUC_UNUSED,
				 const char *name, const char *value)
{
	/* A stray & has neither. */
	if (*name || value)
		g_strv_builder_add(names, name);
	return MHD_YES;
}

char **http_argument_names(const struct request *request)
{
	g_autoptr(GStrvBuilder) names = g_strv_builder_new();

	request->http->mhd.get_connection_values(request->connection, MHD_GET_ARGUMENT_KIND,
						 list_name, names);
	return g_strv_builder_end(names);
}

unsigned int http_client(const struct request *request)
{
	union listen_address peer = {};
	g_autofree char *address = NULL;

	getpeername(request->socket, &peer.any, &(socklen_t){ sizeof(peer) });
	peer.v4.sin_port = 0; /* sin6_port is at the same offset */
	address = listen_describe(&peer);
	return 31 * g_str_hash(address) + g_str_hash(header_of(request, "User-Agent") ?: "");
}

static void start_waiting(struct request *request)
{
	request->waiting = true;
	request->deadline = EXPORTER_NEVER;
	request->http->mhd.suspend_connection(request->connection);
	epoll_ctl(request->http->epoll, EPOLL_CTL_ADD, request->socket,
		  &(struct epoll_event){ .events = EPOLLRDHUP, .data.ptr = request });
}

static void stop_waiting(struct request *request)
{
	request->waiting = false;
	epoll_ctl(request->http->epoll, EPOLL_CTL_DEL, request->socket, NULL);
	request->http->mhd.resume_connection(request->connection);
}

static void respond(struct request *request, unsigned int status, const struct reply *reply)
{
	const struct mhd *mhd = &request->http->mhd;
	g_autofree char *policy =
		g_strconcat(reply->policy ?: NOTHING_ALLOWED, "; frame-ancestors 'none'", NULL);
	const char *const headers[][2] = {
		{ "Content-Type", reply->type },
		{ "Content-Security-Policy", policy },
		{ "X-Content-Type-Options", "nosniff" },
		{ "Cache-Control", "no-store" },
		{ "Allow", "GET, HEAD" },
		{ "Connection", "close" },
	};

	request->status = status;
	request->deadline = clock_ms() + REPLY_TIME;
	request->body = g_bytes_ref(reply->body);
	request->response = mhd->create_response_from_buffer(
		g_bytes_get_size(reply->body), (void *)g_bytes_get_data(reply->body, NULL),
		MHD_RESPMEM_PERSISTENT);
	for (size_t i = 0; i < G_N_ELEMENTS(headers); i++)
		mhd->add_response_header(request->response, headers[i][0], headers[i][1]);
	if (request->waiting)
		stop_waiting(request);
}

void http_refuse(struct request *request, unsigned int status, const char *reason)
{
	GString *text = g_string_new(NULL);
	g_autoptr(GBytes) body = NULL;

	escape_text(text, reason);
	body = g_string_free_to_bytes(g_string_append_c(text, '\n'));
	respond(request, status, &(struct reply){ "text/plain; charset=utf-8", NULL, body });
}

static size_t bytes_held_with(const struct http *http, GBytes *body)
{
	g_autoptr(GHashTable) counted = g_hash_table_new(NULL, NULL);
	size_t bytes = g_bytes_get_size(body);

	g_hash_table_add(counted, body);
	for (size_t i = 0; i < http->requests->len; i++) {
		const struct request *request = http->requests->pdata[i];

		if (request->body && g_hash_table_add(counted, request->body))
			bytes += g_bytes_get_size(request->body);
	}
	return bytes;
}

void http_reply(struct request *request, const struct reply *reply)
{
	if (g_bytes_get_size(reply->body) > SMALL_REPLY_BYTES &&
	    bytes_held_with(request->http, reply->body) > REPLY_BYTES_MAX)
		http_refuse(request, 503, "too much is being sent already");
	else
		respond(request, 200, reply);
}

/* The daemon closes it on its next run. */
static void drop(struct request *request)
{
	shutdown(request->socket, SHUT_RDWR);
	request->deadline = EXPORTER_NEVER;
	request->dropped = true;
}

/* The kernel counts from the handshake, so time in the queue of accept() counts too. */
static bool is_slow(const struct request *request)
{
	struct tcp_info info;
	int unread = 0;

	if (request->waiting || request->dropped ||
	    getsockopt(request->socket, IPPROTO_TCP, TCP_INFO, &info, &(socklen_t){ sizeof(info) }))
		return false;
	if (request->response)
		return info.tcpi_last_data_sent >= CROWDED_STALL_TIME &&
		       clock_ms() >= request->deadline - REPLY_TIME + CROWDED_STALL_TIME;
	ioctl(request->socket, FIONREAD, &unread);
	return info.tcpi_last_data_sent >= CROWDED_REQUEST_TIME && !unread;
}

static void drop_slow(struct http *http)
{
	for (size_t i = 0; i < http->requests->len; i++)
		if (is_slow(http->requests->pdata[i]))
			drop(http->requests->pdata[i]);
}

static bool is_using_reserve(const struct http *http)
{
	unsigned int count = 0;

	for (size_t i = 0; i < http->requests->len; i++) {
		const struct request *request = http->requests->pdata[i];

		count += !request->dropped && (request->waiting || request->status == 200);
	}
	return count >= CONNECTIONS_MAX - CONNECTIONS_RESERVED;
}

bool http_is_crowded(const struct request *request)
{
	struct http *http = request->http;

	for (size_t i = 0; i < http->requests->len && is_using_reserve(http); i++) {
		struct request *other = http->requests->pdata[i];

		if (other->response && is_slow(other))
			drop(other);
	}
	return is_using_reserve(http);
}

/*
 * Against DNS rebinding: a web page can point its own name at 127.0.0.1, but its requests then
 * carry that name.
 */
static bool is_for_this_host(const struct request *request)
{
	const char *host = header_of(request, "Host");

	return !request->http->loopback || !host || listen_names_loopback(host);
}

/* Applies --listen-allow. If it returns false, it has refused the request. */
static bool check_user(struct request *request)
{
	const struct listen_allow *allow = request->http->allow;
	g_autofree char *refusal = NULL;
	struct peer peer;

	if (!allow || !peer_is_local(request->socket))
		return true;
	if (!peer_identify(request->socket, &peer)) {
		http_refuse(
			request, 403,
			"ktop cannot tell which local user this is; --listen-allow all serves anyone");
		return false;
	}
	if (!peer.uid || peer.uid == geteuid() || ids_have(allow->uids, (int32_t)peer.uid) ||
	    (allow->gids && peer_is_in_groups(&peer, allow->gids)))
		return true;
	refusal = g_strdup_printf("user %u is not served; start ktop with --listen-allow %u",
				  peer.uid, peer.uid);
	http_refuse(request, 403, refusal);
	return false;
}

static void dispatch(struct request *request, const char *method, const char *path)
{
	const struct http_handler *handler = &request->http->handler;

	if (!check_user(request))
		return;
	if (!is_for_this_host(request))
		http_refuse(request, 403, "the Host must be localhost or a loopback address");
	else if (strcmp(method, "GET") && strcmp(method, "HEAD"))
		http_refuse(request, 405, "only GET and HEAD are served");
	else if (header_of(request, "Transfer-Encoding") ||
		 strcmp(header_of(request, "Content-Length") ?: "0", "0"))
		http_refuse(request, 413, "a request may have no body");
	else
		handler->ask(handler->context, request, path);
}

/* Called once the headers have arrived, and again when a suspended connection resumes. */
static enum MHD_Result on_request(void *context, struct MHD_Connection *connection,
				  const char *path, const char *method,
				  const char *version G_GNUC_UNUSED, const char *body G_GNUC_UNUSED,
				  size_t *body_size G_GNUC_UNUSED, void **asked)
{
	struct http *http = context;
	struct request *request =
		http->mhd.get_connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)
			->socket_context;

	if (*asked && !request->response)
		return MHD_NO;
	if (!*asked)
		dispatch(request, method, path);
	*asked = request;
	if (request->response)
		return http->mhd.queue_response(connection, request->status, request->response);
	start_waiting(request);
	return MHD_YES;
}

static void probe_spec_free(void *data)
{
	struct request *request = data;

	if (request->response)
		request->http->mhd.destroy_response(request->response);
	g_bytes_unref(request->body);
	g_free(request);
}

static void on_connection(void *context, struct MHD_Connection *connection, void **slot,
			  enum MHD_ConnectionNotificationCode code)
{
	struct http *http = context;
	struct request *request;

	if (code == MHD_CONNECTION_NOTIFY_CLOSED) {
		g_ptr_array_remove_fast(http->requests, *slot);
		/* A daemon at its connection limit accepts again only on its next run. */
		http->run_again = true;
		return;
	}
	request = *slot = g_new0(struct request, 1);
	request->http = http;
	request->connection = connection;
	request->socket =
		http->mhd.get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)
			->connect_fd;
	request->deadline = clock_ms() + REQUEST_TIME;
	g_ptr_array_add(http->requests, request);
}

static void drop_abandoned(struct http *http)
{
	struct epoll_event events[CONNECTIONS_MAX + 1];
	int count = epoll_wait(http->epoll, events, G_N_ELEMENTS(events), 0);

	for (int i = 0; i < count; i++) {
		struct request *request = events[i].data.ptr;

		if (request) {
			http->handler.abandon(http->handler.context, request);
			stop_waiting(request);
			request->deadline = 0;
		}
	}
}

/* The daemon's own timeout restarts with every byte, so keep ours. Returns the next deadline. */
static int64_t drop_overdue(struct http *http)
{
	int64_t now = clock_ms(), next = EXPORTER_NEVER;

	for (size_t i = 0; i < http->requests->len; i++) {
		struct request *request = http->requests->pdata[i];

		if (request->deadline <= now)
			drop(request);
		next = MIN(next, request->deadline);
	}
	return next;
}

static int daemon_fd(const struct http *http)
{
	return http->mhd.get_daemon_info(http->daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd;
}

static bool is_readable(int fd)
{
	return poll(&(struct pollfd){ .fd = fd, .events = POLLIN }, 1, 0) > 0;
}

static bool watch_daemon(struct http *http, int operation)
{
	return !epoll_ctl(http->epoll, operation, daemon_fd(http),
			  &(struct epoll_event){ .events = http->resting ? 0 : EPOLLIN });
}

/* Out of descriptors, the daemon spins on accept() unless it has a connection to wait for. */
static bool rest_if_starved(struct http *http)
{
	bool starved = !http->requests->len && !fds_available(1);

	if (starved != http->resting) {
		http->resting = starved;
		watch_daemon(http, EPOLL_CTL_MOD);
	}
	return starved;
}

static int64_t serve_once(struct http *http)
{
	MHD_UNSIGNED_LONG_LONG timeout;
	int64_t due;

	if (rest_if_starved(http))
		return clock_ms() + RESTING_TIME;
	drop_abandoned(http);
	http->run_again = false;
	http->mhd.run(http->daemon);
	due = drop_overdue(http);
	/* A daemon at its limit does not watch the listener. */
	if (http->requests->len >= CONNECTIONS_MAX) {
		if (is_readable(http->listener))
			drop_slow(http);
		due = MIN(due, clock_ms() + CROWDED_CHECK_TIME);
	}
	if (http->mhd.get_timeout(http->daemon, &timeout) == MHD_YES)
		due = MIN(due, clock_ms() + (int64_t)MIN(timeout, IDLE_TIME));
	return http->run_again ? 0 : due;
}

/* A run accepts only a few connections. A queue of them must not wait for the display each time. */
int64_t http_serve(struct http *http)
{
	const int64_t end = clock_ms() + SERVING_TIME;
	int64_t due;

	do
		due = serve_once(http);
	while (!http->resting && clock_ms() < end && (!due || is_readable(daemon_fd(http))));
	return due;
}

/* Takes ownership of the socket. */
static bool start_daemon(struct http *http, int listener, GError **error)
{
	const struct MHD_OptionItem options[] = {
		{ MHD_OPTION_LISTEN_SOCKET, listener, NULL },
		{ MHD_OPTION_CONNECTION_LIMIT, CONNECTIONS_MAX, NULL },
		{ MHD_OPTION_PER_IP_CONNECTION_LIMIT,
		  http->loopback ? 0 : CONNECTIONS_OF_REMOTE_MAX, NULL },
		{ MHD_OPTION_CONNECTION_MEMORY_LIMIT, REQUEST_BYTES_MAX, NULL },
		{ MHD_OPTION_CONNECTION_TIMEOUT, IDLE_TIME / 1000, NULL },
		{ MHD_OPTION_NOTIFY_CONNECTION, (intptr_t)on_connection, http },
		{ MHD_OPTION_END, 0, NULL },
	};

	http->daemon =
		http->mhd.start_daemon(MHD_USE_EPOLL | MHD_ALLOW_SUSPEND_RESUME, 0, NULL, NULL,
				       on_request, http, MHD_OPTION_ARRAY, options, MHD_OPTION_END);
	http->listener = listener;
	http->epoll = epoll_create1(EPOLL_CLOEXEC);
	if (http->daemon && watch_daemon(http, EPOLL_CTL_ADD))
		return true;
	g_set_error(error, G_FILE_ERROR, G_FILE_ERROR_FAILED, "cannot serve HTTP: %s",
		    g_strerror(errno));
	return false;
}

struct http *http_open(const union listen_address *address, const struct listen_allow *allow,
		       const struct http_handler *handler, GError **error)
{
	struct http *http = g_new0(struct http, 1);
	union listen_address bound = *address;
	int listener = -1;

	if (mhd_load(&http->mhd, error))
		listener = listen_socket_open(&bound, SOMAXCONN, REPLY_TIME, error);
	http->handler = *handler;
	http->address = listen_describe(&bound);
	http->loopback = listen_is_loopback(address);
	if (!allow->all && (http->loopback || listen_is_wildcard(address)))
		http->allow = allow;
	http->epoll = -1;
	http->requests = g_ptr_array_new_with_free_func(probe_spec_free);
	if (listener >= 0 && start_daemon(http, listener, error))
		return http;
	http_close(http);
	return NULL;
}

static bool is_replying(const struct http *http)
{
	for (size_t i = 0; i < http->requests->len; i++)
		if (((const struct request *)http->requests->pdata[i])->response)
			return true;
	return false;
}

static void refuse_latecomer(void *context G_GNUC_UNUSED, struct request *request,
			     const char *path G_GNUC_UNUSED)
{
	http_refuse(request, 503, "the run has ended");
}

static void finish_replies(struct http *http)
{
	int64_t end = clock_ms() + CLOSING_TIME;

	http->handler.ask = refuse_latecomer;
	while (is_replying(http) && clock_ms() < end) {
		int64_t due = http_serve(http), left = MIN(due, end) - clock_ms();

		poll(&(struct pollfd){ .fd = http->epoll, .events = POLLIN }, 1, MAX(left, 0));
	}
}

void http_close(struct http *http)
{
	if (http->daemon) {
		finish_replies(http);
		http->mhd.stop_daemon(http->daemon);
	}
	if (http->epoll >= 0)
		close(http->epoll);
	g_ptr_array_unref(http->requests);
	g_free(http->address);
	g_free(http);
}

const char *http_address(const struct http *http)
{
	return http->address;
}

void http_watch(struct http *http, int fd)
{
	epoll_ctl(http->epoll, EPOLL_CTL_ADD, fd, &(struct epoll_event){ .events = EPOLLIN });
}

int http_fd(const struct http *http)
{
	return http->epoll;
}
