/* The exporter of --listen: it routes requests for profiles, metrics and the flame graph. */
#include <string.h>

#include "display/export/exporter.h"
#include "display/export/http/flame_graph_page.h"
#include "display/export/http/metrics.h"
#include "display/export/http/pprof_endpoint.h"

/* The screen holds messages back, so it shows the address itself for this long. */
#define NOTICE_TIME (10 * NSEC_PER_SEC)

struct server {
	struct http *http;
	char *notice;
	bool told;
	struct session *session;
	uint64_t taken;
	struct metrics *metrics;
	struct pprof_endpoint *pprof;
	struct flame_page *page;
	bool recorder_failing;
};

static void ask(void *state, struct request *request, const char *path)
{
	struct server *server = state;

	if (!strcmp(path, "/"))
		flame_page_ask(server->page, request, server->taken);
	else if (!strcmp(path, "/metrics"))
		metrics_answer(server->metrics, request, server->recorder_failing);
	else if (!strcmp(path, "/debug/pprof/profile"))
		pprof_endpoint_start(server->pprof, request, server->taken);
	else
		http_refuse(request, 404, "ktop serves /, /metrics and /debug/pprof/profile");
}

static void abandon(void *state, struct request *request)
{
	struct server *server = state;

	pprof_endpoint_abandon(server->pprof, request);
	flame_page_abandon(server->page, request);
}

static void *server_open(const struct settings *settings, GError **error)
{
	g_autofree struct server *server = NULL;

	if (settings->listen.any.sa_family == AF_UNSPEC)
		return NULL;
	server = g_new0(struct server, 1);
	server->http = http_open(&settings->listen, &settings->listen_allow,
				 &(struct http_handler){ ask, abandon, server }, error);
	if (!server->http)
		return NULL;
	server->notice = g_strdup_printf(
		"listening on http://%s/%s", http_address(server->http),
		listen_is_loopback(&settings->listen)
			? ""
			: " with no authentication: whoever can connect sees what runs here");
	return g_steal_pointer(&server);
}

static void server_begin(void *state, struct session *session)
{
	struct server *server = state;

	server->session = session;
	server->taken = session_run(session)->start;
	server->metrics = metrics_new(session);
	server->pprof = pprof_endpoint_new(session);
	server->page = flame_page_new(session);
}

static void server_take(void *state, uint64_t from, uint64_t to)
{
	struct server *server = state;

	server->taken = to;
	metrics_take(server->metrics, from, to);
	pprof_endpoint_advance(server->pprof, to);
}

static uint64_t server_lookback(const void *state G_GNUC_UNUSED)
{
	return FLAME_PAGE_SPAN;
}

static int server_fd(const void *state)
{
	return http_fd(((const struct server *)state)->http);
}

static int64_t server_serve(void *state)
{
	struct server *server = state;
	int64_t http_due, pprof_endpoint_due, page_due;

	if (!server->told)
		g_message("%s", server->notice);
	server->told = true;
	http_due = http_serve(server->http);
	pprof_endpoint_due = pprof_endpoint_advance(server->pprof, server->taken);
	page_due = flame_page_advance(server->page);
	return MIN(http_due, MIN(pprof_endpoint_due, page_due));
}

static const char *server_notice(const void *state)
{
	const struct server *server = state;

	return server->taken - session_run(server->session)->start < NOTICE_TIME ? server->notice
										 : NULL;
}

static void server_set_problem(void *state, const char *problem)
{
	((struct server *)state)->recorder_failing = problem;
}

static void server_close(void *state)
{
	struct server *server = state;

	g_clear_pointer(&server->pprof, pprof_endpoint_free);
	g_clear_pointer(&server->page, flame_page_free);
	http_close(server->http);
	g_clear_pointer(&server->metrics, metrics_free);
	g_free(server->notice);
	g_free(server);
}

const struct exporter_ops server_exporter = {
	.open = server_open,
	.begin = server_begin,
	.take = server_take,
	.lookback = server_lookback,
	.fd = server_fd,
	.serve = server_serve,
	.status[EXPORTER_NOTICE] = server_notice,
	.set_problem = server_set_problem,
	.close = server_close,
};
