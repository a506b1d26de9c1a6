#include "display/outlets/server/pulls.h"

#include "config/clock.h"
#include "display/outlets/outlet.h"
#include "display/words/filter.h"
#include "live/pprof/builder.h"
#include "live/pprof/gzip.h"

#define PULLS_MAX 4
#define SECONDS_DEFAULT "30"
#define SECONDS_MAX 300

/* Scrapers allow as little as 3 s beyond the seconds that they ask for. Then names must wait. */
#define LATENESS_MAX (2 * NSEC_PER_SEC)
#define RETRY_TIME 100 /* milliseconds */

/*
 * A reply leaves up to a slice early, so a client that asks on a timer is back within about that.
 * One that dawdles every time must not fall ever further behind.
 */
#define RETURN_TIME (1500 * NSEC_PER_MSEC)
#define BACKLOG_MAX (5 * NSEC_PER_SEC)
#define BOOKMARKS_MAX 16

struct pull {
	struct request *request; /* NULL: this place is free */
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

struct pulls {
	struct session *session;
	struct pull all[PULLS_MAX];
	struct bookmark bookmarks[BOOKMARKS_MAX];
	size_t answered;
};

struct pulls *pulls_new(struct session *session)
{
	struct pulls *pulls = g_new0(struct pulls, 1);

	pulls->session = session;
	return pulls;
}

static void drop(struct pull *pull)
{
	pprof_builder_free(pull->builder);
	*pull = (struct pull){};
}

static void answer(struct pulls *pulls, struct pull *pull)
{
	g_autoptr(GBytes) plain = pprof_builder_take(pull->builder);
	g_autoptr(GBytes) packed = gzip_pack(plain);

	http_reply(pull->request, &(struct reply){ "application/octet-stream", NULL, packed });
	pulls->bookmarks[pulls->answered++ % BOOKMARKS_MAX] = (struct bookmark){
		pull->client,
		pull->length,
		pull->reached,
		clock_now() + RETURN_TIME,
	};
	drop(pull);
}

void pulls_free(struct pulls *pulls)
{
	for (struct pull *pull = pulls->all; pull < pulls->all + PULLS_MAX; pull++) {
		if (pull->request && pull->reached > pull->from) {
			answer(pulls, pull);
		} else if (pull->request) {
			http_refuse(pull->request, 503, "the run has ended");
			drop(pull);
		}
	}
	g_free(pulls);
}

static struct pull *find(struct pulls *pulls, const struct request *request)
{
	for (struct pull *pull = pulls->all; pull < pulls->all + PULLS_MAX; pull++)
		if (pull->request == request)
			return pull;
	return NULL;
}

/* Uses up the client's oldest bookmark, if it has one. */
static uint64_t choose_start(struct pulls *pulls, const struct pull *pull, uint64_t taken)
{
	uint64_t now = clock_now();

	for (size_t i = 0; i < BOOKMARKS_MAX; i++) {
		struct bookmark *mark = &pulls->bookmarks[(pulls->answered + i) % BOOKMARKS_MAX];

		if (mark->client == pull->client && mark->length == pull->length &&
		    now < mark->expires_at && mark->reached + BACKLOG_MAX >= taken) {
			mark->expires_at = 0;
			return mark->reached;
		}
	}
	return taken;
}

void pulls_start(struct pulls *pulls, struct request *request, uint64_t taken)
{
	const struct session_info *info = session_info(pulls->session);
	const struct row_settings *rows = &info->settings->rows;
	struct pull *pull = find(pulls, NULL);
	guint64 seconds;

	if (!g_ascii_string_to_unsigned(http_argument(request, "seconds") ?: SECONDS_DEFAULT, 10, 1,
					SECONDS_MAX, &seconds, NULL)) {
		http_refuse(request, 400,
			    "seconds must be a whole number from 1 to " G_STRINGIFY(SECONDS_MAX));
		return;
	}
	if (!pull) {
		http_refuse(request, 503,
			    G_STRINGIFY(PULLS_MAX) " profiles are being taken already");
		return;
	}
	pull->request = request;
	pull->builder = pprof_builder_new(
		info, PPROF_SUMMED, &(struct query){ .filter = rows->filter, .sort = rows->sort });
	pprof_builder_name_filter(pull->builder,
				  filter_describe(&(struct query){ .filter = rows->filter }, NULL));
	pull->client = http_client(request);
	pull->length = seconds * NSEC_PER_SEC;
	pull->from = pull->reached = choose_start(pulls, pull, taken);
	pull->overdue_at = clock_now() + pull->length + LATENESS_MAX;
}

void pulls_abandon(struct pulls *pulls, const struct request *request)
{
	struct pull *pull = find(pulls, request);

	if (pull)
		drop(pull);
}

/* In one sum, samples without stacks would pass for having no callers. */
static bool stacks_begin(const struct pull *pull, const struct session *session)
{
	uint64_t since = session_info(session)->stacks_since;

	return pull->from < since && since <= pull->reached;
}

/* Returns whether the pull is complete. */
static bool fill(struct pull *pull, struct session *session, uint64_t up_to)
{
	struct interval slice;

	while (pull->reached - pull->from < pull->length && !stacks_begin(pull, session)) {
		if (!session_next_slice(session, pull->reached, &slice) || slice.to > up_to)
			return false;
		pprof_builder_add(pull->builder, session_history(session), slice.from, slice.to);
		pull->reached = slice.to;
	}
	return true;
}

int64_t pulls_advance(struct pulls *pulls, uint64_t taken)
{
	int64_t due = OUTLET_NEVER;

	for (struct pull *pull = pulls->all; pull < pulls->all + PULLS_MAX; pull++) {
		bool overdue = clock_now() >= pull->overdue_at;

		if (!pull->request)
			continue;
		if (fill(pull, pulls->session, overdue ? UINT64_MAX : taken))
			answer(pulls, pull);
		else if (overdue)
			due = MIN(due, clock_ms() + RETRY_TIME);
		else
			due = MIN(due, (int64_t)(pull->overdue_at / NSEC_PER_MSEC) + 1);
	}
	return due;
}
