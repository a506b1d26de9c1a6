/* The exporter of --listen: it routes requests for profiles, metrics and the page. */
#include <string.h>

#include "display/export/exporter.h"
#include "display/export/http/metrics.h"
#include "display/export/http/pprof_endpoint.h"
#include "display/export/http/range_endpoint.h"

/* The screen holds messages back, so it shows the address itself for this long. */
#define NOTICE_TIME (10 * NSEC_PER_SEC)

struct server {
	struct http *http;
	char *notice;
	bool told;
	struct session *session;
	uint64_t taken;
	struct background *background;
	struct metrics *metrics; /* NULL for an input */
	struct pprof_endpoint *pprof;
	struct range_endpoint *ranges;
	bool recorder_failing;
};

static void ask_page(struct server *server, struct request *request)
{
	range_endpoint_ask(server->ranges, request, ANSWER_PAGE);
}

static void ask_json(struct server *server, struct request *request)
{
	range_endpoint_ask(server->ranges, request, ANSWER_JSON);
}

static void ask_metrics(struct server *server, struct request *request)
{
	if (server->metrics)
		metrics_answer(server->metrics, request, server->recorder_failing);
	else
		http_refuse(request, 404, "only a live run has metrics");
}

static void ask_pprof(struct server *server, struct request *request)
{
	const bool is_past = session_run(server->session)->settings->input ||
			     http_argument(request, "since") || http_argument(request, "until");

	if (!is_past)
		pprof_endpoint_start(server->pprof, request, server->taken);
	else if (http_argument(request, "seconds"))
		http_refuse(request, 400,
			    "seconds is for a profile of what comes next; for the past, give only "
			    "since and until");
	else
		range_endpoint_ask(server->ranges, request, ANSWER_PPROF);
}

/* `go tool pprof`, Pyroscope and Parca send only `seconds`, and Prometheus no parameter. */
static const struct route {
	const char *path;
	void (*ask)(struct server *server, struct request *request);
	bool is_quick;
	const char *parameters[5];
} routes[] = {
	{ "/", ask_page, false, { "since", "until", "before_since", "before_until" } },
	{ "/profile.json", ask_json, false, { "since", "until", "before_since", "before_until" } },
	{ "/debug/pprof/profile", ask_pprof, false, { "seconds", "since", "until" } },
	{ "/metrics", ask_metrics, true, {} },
};

static const struct route *find_route(const char *path)
{
	for (size_t i = 0; i < G_N_ELEMENTS(routes); i++)
		if (!strcmp(routes[i].path, path))
			return &routes[i];
	return NULL;
}

static void ask(void *server, struct request *request, const char *path)
{
	const struct route *route = find_route(path);
	g_autoptr(GError) error = NULL;

	if (!route)
		http_refuse(request, 404,
			    "ktop serves /, /profile.json, /metrics and /debug/pprof/profile");
	else if (!parameters_check(request, route->parameters, &error))
		http_refuse(request, 400, error->message);
	else if (!route->is_quick && http_is_crowded(request))
		http_refuse(request, 503, "too many clients are being served already");
	else
		route->ask(server, request);
}

static void abandon(void *state, struct request *request)
{
	struct server *server = state;

	pprof_endpoint_abandon(server->pprof, request);
	range_endpoint_abandon(server->ranges, request);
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
	server->background = background_new(error);
	if (!server->background) {
		http_close(server->http);
		return NULL;
	}
	http_watch(server->http, server->background->ended.fd);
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
	if (!session_run(session)->settings->input)
		server->metrics = metrics_new(session);
	server->pprof = pprof_endpoint_new(session);
	server->ranges = range_endpoint_new(session, server->background);
	session_keep_all(session);
}

static void server_set_baseline(void *state, const struct baseline_event *baseline)
{
	range_endpoint_set_baseline(((struct server *)state)->ranges, baseline);
}

static void server_take(void *state, uint64_t from, uint64_t to)
{
	struct server *server = state;

	server->taken = to;
	metrics_take(server->metrics, from, to);
	pprof_endpoint_advance(server->pprof, to);
}

static int server_fd(const void *state)
{
	return http_fd(((const struct server *)state)->http);
}

static int64_t server_serve(void *state)
{
	struct server *server = state;
	int64_t http_due, pprof_endpoint_due, ranges_due;

	if (!server->told)
		g_message("%s", server->notice);
	server->told = true;
	http_due = http_serve(server->http);
	pprof_endpoint_due = pprof_endpoint_advance(server->pprof, server->taken);
	ranges_due = range_endpoint_advance(server->ranges, server->taken);
	return MIN(http_due, MIN(pprof_endpoint_due, ranges_due));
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

static bool server_is_busy(const void *state)
{
	return range_endpoint_is_computing(((const struct server *)state)->ranges);
}

static void server_close(void *state)
{
	struct server *server = state;

	g_clear_pointer(&server->pprof, pprof_endpoint_free);
	g_clear_pointer(&server->ranges, range_endpoint_free);
	background_free(server->background);
	http_close(server->http);
	g_clear_pointer(&server->metrics, metrics_free);
	g_free(server->notice);
	g_free(server);
}

const struct exporter_ops server_exporter = {
	.open = server_open,
	.begin = server_begin,
	.set_baseline = server_set_baseline,
	.take = server_take,
	.fd = server_fd,
	.serve = server_serve,
	.status[EXPORTER_NOTICE] = server_notice,
	.set_problem = server_set_problem,
	.is_busy = server_is_busy,
	.close = server_close,
};
