#include "display/export/http/pprof_endpoint.h"

#include "config/base/clock.h"
#include "display/export/exporter.h"
#include "display/text/filter_description.h"
#include "display/text/omitted_rows.h"
#include "live/codec/gzip.h"
#include "live/codec/pprof_builder.h"

#define REQUESTS_MAX 4
#define SECONDS_DEFAULT "30"
#define SECONDS_MAX 300

/* Scrapers wait as little as 3 s beyond the seconds they ask for, so stop waiting for names. */
#define LATENESS_MAX (2 * NSEC_PER_SEC)
#define RETRY_TIME 100 /* milliseconds */

/*
 * A reply leaves up to a slice early, so a client that asks on a timer is back within about that
 * time. A client that is late every time must not fall ever further behind.
 */
#define RETURN_TIME (1500 * NSEC_PER_MSEC)
#define BACKLOG_MAX (5 * NSEC_PER_SEC)
#define BOOKMARKS_MAX 16

struct pprof_request {
	struct request *request; /* NULL if this slot is free */
	struct pprof_builder *builder;
	unsigned int client;
	uint64_t length;
	uint64_t from;
	uint64_t reached;
	uint64_t overdue_at;
};

struct bookmark {
	unsigned int client;
	uint64_t length;
	uint64_t reached;
	uint64_t expires_at;
};

struct pprof_endpoint {
	struct session *session;
	struct pprof_request all[REQUESTS_MAX];
	struct bookmark bookmarks[BOOKMARKS_MAX];
	size_t answered;
	bool told_shortened;
};

struct pprof_endpoint *pprof_endpoint_new(struct session *session)
{
	struct pprof_endpoint *endpoint = g_new0(struct pprof_endpoint, 1);

	endpoint->session = session;
	return endpoint;
}

struct pprof_builder *pprof_endpoint_new_builder(const struct event_info *info)
{
	const struct query query = { .filter = info->run->settings->rows.filter,
				     .sort = info->run->options.sort };
	struct pprof_builder *builder = pprof_builder_new(info, PPROF_SUMMED, &query);

	pprof_builder_fit_servers(builder);
	pprof_builder_name_filter(builder, filter_describe(&query, NULL));
	return builder;
}

static void drop(struct pprof_request *pending)
{
	pprof_builder_free(pending->builder);
	*pending = (struct pprof_request){};
}

static void answer(struct pprof_endpoint *endpoint, struct pprof_request *pending)
{
	g_autoptr(GBytes) plain = pprof_builder_take(pending->builder);
	g_autoptr(GBytes) packed = gzip_pack(plain);
	g_autofree char *shortened = shortened_describe(pprof_builder_shortened(pending->builder));

	/* Once is enough for the log. Each profile has it as a comment. */
	if (shortened && !endpoint->told_shortened)
		g_message("in a served profile, %s", shortened);
	endpoint->told_shortened |= shortened != NULL;

	http_reply(pending->request, &(struct reply){ "application/octet-stream", NULL, packed });
	endpoint->bookmarks[endpoint->answered++ % BOOKMARKS_MAX] = (struct bookmark){
		pending->client,
		pending->length,
		pending->reached,
		clock_now() + RETURN_TIME,
	};
	drop(pending);
}

void pprof_endpoint_free(struct pprof_endpoint *endpoint)
{
	for (struct pprof_request *pending = endpoint->all; pending < endpoint->all + REQUESTS_MAX;
	     pending++) {
		if (pending->request && pending->reached > pending->from) {
			answer(endpoint, pending);
		} else if (pending->request) {
			http_refuse(pending->request, 503, "the run has ended");
			drop(pending);
		}
	}
	g_free(endpoint);
}

static struct pprof_request *find(struct pprof_endpoint *endpoint, const struct request *request)
{
	for (struct pprof_request *pending = endpoint->all; pending < endpoint->all + REQUESTS_MAX;
	     pending++)
		if (pending->request == request)
			return pending;
	return NULL;
}

/* Continues where the client's oldest recent profile ended, if there is one. */
static uint64_t choose_start(struct pprof_endpoint *endpoint, const struct pprof_request *pending,
			     uint64_t taken)
{
	uint64_t now = clock_now();

	for (size_t i = 0; i < BOOKMARKS_MAX; i++) {
		struct bookmark *mark =
			&endpoint->bookmarks[(endpoint->answered + i) % BOOKMARKS_MAX];

		if (mark->client == pending->client && mark->length == pending->length &&
		    now < mark->expires_at && mark->reached + BACKLOG_MAX >= taken) {
			mark->expires_at = 0;
			return mark->reached;
		}
	}
	return taken;
}

void pprof_endpoint_start(struct pprof_endpoint *endpoint, struct request *request, uint64_t taken)
{
	const struct event_info *info = session_events(endpoint->session);
	struct pprof_request *pending = find(endpoint, NULL);
	guint64 seconds;

	if (!g_ascii_string_to_unsigned(http_argument(request, "seconds") ?: SECONDS_DEFAULT, 10, 1,
					SECONDS_MAX, &seconds, NULL)) {
		http_refuse(request, 400,
			    "seconds must be a whole number from 1 to " G_STRINGIFY(SECONDS_MAX));
		return;
	}
	if (!pending) {
		http_refuse(request, 503,
			    G_STRINGIFY(REQUESTS_MAX) " profiles are being taken already");
		return;
	}
	pending->request = request;
	pending->builder = pprof_endpoint_new_builder(info);
	pending->client = http_client(request);
	pending->length = seconds * NSEC_PER_SEC;
	pending->from = pending->reached = choose_start(endpoint, pending, taken);
	pending->overdue_at = clock_now() + pending->length + LATENESS_MAX;
}

void pprof_endpoint_abandon(struct pprof_endpoint *endpoint, const struct request *request)
{
	struct pprof_request *pending = find(endpoint, request);

	if (pending)
		drop(pending);
}

/* End the profile where stacks were switched on, or earlier samples would seem to lack callers. */
static bool stacks_begin(const struct pprof_request *pending, const struct session *session)
{
	uint64_t since = session_status(session)->stacks_since;

	return pending->from < since && since <= pending->reached;
}

/* Adds the slices up to `up_to`. Returns whether the profile is complete. */
static bool fill(struct pprof_request *pending, struct session *session, uint64_t up_to)
{
	struct interval slice;

	while (pending->reached - pending->from < pending->length &&
	       !stacks_begin(pending, session)) {
		if (!session_next_slice(session, pending->reached, &slice) || slice.to > up_to)
			return false;
		pprof_builder_add(pending->builder, session_history(session), slice.from, slice.to);
		pending->reached = slice.to;
	}
	return true;
}

int64_t pprof_endpoint_advance(struct pprof_endpoint *endpoint, uint64_t taken)
{
	int64_t due = EXPORTER_NEVER;

	for (struct pprof_request *pending = endpoint->all; pending < endpoint->all + REQUESTS_MAX;
	     pending++) {
		bool overdue = clock_now() >= pending->overdue_at;

		if (!pending->request)
			continue;
		if (fill(pending, endpoint->session, overdue ? UINT64_MAX : taken))
			answer(endpoint, pending);
		else if (overdue)
			due = MIN(due, clock_ms() + RETRY_TIME);
		else
			due = MIN(due, (int64_t)(pending->overdue_at / NSEC_PER_MSEC) + 1);
	}
	return due;
}
