#include "display/precedent.h"

#include <poll.h>
#include <signal.h>

#include "display/signals.h"
#include "live/history/history.h"

/* Longer than any recording, so that all of it is one interval. */
#define FOREVER (NSEC_PER_SEC * 86400 * 3650)
#define NAMES_WAIT_MS 1000

struct sums {
	struct long_report *summary;
	struct digest *digest;
};

struct precedent {
	char *inputs[2];
	struct session *session;
	struct sums *sums; /* by its own event; NULL on the screen */
	struct counterpart *counterparts;
};

/* It is grouped, filtered and named like what is shown. What chooses the samples is not for it. */
static struct settings settings_of(struct precedent *precedent, const struct settings *shown)
{
	struct settings settings = {
		.verbose = shown->verbose,
		.inputs = precedent->inputs,
		.input = precedent->inputs[0],
		.event = { .name = "*",
			   .branches = shown->event.branches,
			   .memory = shown->event.memory },
		.stacks = shown->stacks,
		.rows = shown->rows,
		.time = { .refresh = shown->output.batch ? FOREVER : NSEC_PER_SEC,
			  .window = FOREVER,
			  .history_size = shown->time.history_size },
		.symbols = shown->symbols,
		.output = { .batch = shown->output.batch, .path = shown->output.path },
	};

	settings.stacks.enabled = false;
	return settings;
}

static struct query query_of(const struct session_info *info, const struct interval *interval)
{
	return (struct query){ .from = interval->from,
			       .to = interval->to,
			       .event = info->event_index,
			       .filter = info->settings->rows.filter,
			       .sort = info->settings->rows.sort };
}

static void begin_sums(struct precedent *precedent, bool of_stacks)
{
	const struct session_info *infos = session_info(precedent->session);

	precedent->sums = g_new0(struct sums, infos->event_count);
	for (unsigned int i = 0; i < infos->event_count; i++) {
		const struct query query = query_of(&infos[i], &(struct interval){});

		if (of_stacks)
			precedent->sums[i].digest = digest_new();
		else
			precedent->sums[i].summary = long_report_new(&query, TREE_NONE);
	}
}

static void add_to_sums(struct precedent *precedent, const struct interval *interval, bool last)
{
	const struct session_info *infos = session_info(precedent->session);
	struct history *history = session_history(precedent->session);

	for (unsigned int i = 0; i < infos->event_count; i++) {
		const struct query query = query_of(&infos[i], interval);
		const struct sums *sums = &precedent->sums[i];

		if (sums->digest)
			digest_add(sums->digest, history, &query);
		else
			long_report_add(sums->summary, history, query.from, query.to, last);
	}
}

static bool is_interrupted(int signals)
{
	int number;

	while ((number = signals_next(signals)))
		if (number != SIGWINCH && number != SIGCONT && number != SIGTSTP)
			return true;
	return false;
}

static void wait_for_names(struct session *session, const struct interval *interval)
{
	struct pollfd news = { .fd = session_fd(session), .events = POLLIN };

	while (session_names_pending(session, interval->from, interval->to) &&
	       poll(&news, 1, NAMES_WAIT_MS) > 0)
		session_update(session);
}

/* False if a signal came first. */
static bool play(struct precedent *precedent, int signals)
{
	struct session *session = precedent->session;
	struct pollfd fds[] = { { session_fd(session), POLLIN, 0 }, { signals, POLLIN, 0 } };
	struct interval interval;

	while (!is_interrupted(signals)) {
		if (precedent->sums && session_next_interval(session, &interval)) {
			wait_for_names(session, &interval);
			add_to_sums(precedent, &interval, false);
			session_interval_done(session, &interval);
		} else if (session_state(session) != SESSION_RUNNING) {
			return true;
		} else if (poll(fds, G_N_ELEMENTS(fds), -1) > 0 && fds[0].revents) {
			session_update(session);
		}
	}
	return false;
}

static bool run(struct precedent *precedent, const struct settings *shown, int signals,
		GError **error)
{
	const struct settings settings = settings_of(precedent, shown);

	precedent->session = session_start(&settings, error);
	if (!precedent->session)
		return false;
	if (settings.output.batch)
		begin_sums(precedent, shown->output.format == FORMAT_HTML);
	if (!play(precedent, signals)) {
		g_set_error_literal(error, G_FILE_ERROR, G_FILE_ERROR_INTR, "interrupted");
		return false;
	}
	if (precedent->sums)
		add_to_sums(precedent, &(struct interval){}, true);
	return true;
}

bool precedent_read(const struct settings *settings, int signals, struct precedent **precedent,
		    GError **error)
{
	*precedent = NULL;
	if (!settings->baseline)
		return true;
	*precedent = g_new0(struct precedent, 1);
	(*precedent)->inputs[0] = settings->baseline;
	if (run(*precedent, settings, signals, error))
		return true;
	g_prefix_error(error, "--baseline: ");
	g_clear_pointer(precedent, precedent_free);
	return false;
}

void precedent_free(struct precedent *precedent)
{
	if (!precedent)
		return;
	for (size_t i = 0; precedent->sums && i < session_info(precedent->session)->event_count;
	     i++) {
		g_clear_pointer(&precedent->sums[i].summary, long_report_free);
		digest_free(precedent->sums[i].digest);
	}
	g_clear_pointer(&precedent->session, session_destroy);
	g_free(precedent->sums);
	g_free(precedent->counterparts);
	g_free(precedent);
}

/* The event of the same name, else the first that will do, else NULL. */
static const struct session_info *find_event(const struct session_info *infos,
					     const struct session_info *shown)
{
	const struct session_info *found = NULL;

	for (const struct session_info *info = infos; info < infos + infos->event_count; info++) {
		if (!strcmp(info->event, shown->event))
			return info;
		if (!found && change_is_defined(shown, info))
			found = info;
	}
	return found;
}

static bool refuse_event(const struct precedent *precedent, const struct session_info *shown,
			 GError **error)
{
	const struct session_info *infos = session_info(precedent->session);
	g_autoptr(GString) names = g_string_new(infos->event);

	for (unsigned int i = 1; i < infos->event_count; i++)
		g_string_append_printf(names, ", %s", infos[i].event);
	g_set_error(error, G_FILE_ERROR, G_FILE_ERROR_INVAL,
		    "cannot compare %s with %s, which has %s; both need the same event, "
		    "or one that tells CPU time",
		    shown->event, precedent->inputs[0], names->str);
	return false;
}

/* What only one side can tell would all seem new. */
static bool check_detail(const struct session_info *shown, const struct session_info *before,
			 GError **error)
{
	const struct query query = query_of(shown, &(struct interval){});
	const char *obstacle = NULL;

	if (change_lacks_objects(shown, before, &query))
		obstacle = "folded stacks name no objects; drop --dsos, and sort by symbol";
	else if (shown->settings->output.format == FORMAT_HTML && shown->stacks != before->stacks)
		obstacle = "only one side has stacks, so flame graphs do not compare; "
			   "use --format=text, or record both with -g";
	if (obstacle)
		g_set_error(error, G_FILE_ERROR, G_FILE_ERROR_INVAL, "--baseline: %s", obstacle);
	return !obstacle;
}

static struct counterpart counterpart_of(const struct precedent *precedent,
					 const struct session_info *info)
{
	const struct sums *sums = precedent->sums ? &precedent->sums[info->event_index] : NULL;

	return (struct counterpart){
		.path = precedent->inputs[0],
		.info = info,
		.history = sums ? NULL : session_history(precedent->session),
		.table = sums && sums->summary ? long_report_table(sums->summary) : NULL,
		.digest = sums ? sums->digest : NULL,
	};
}

bool precedent_match(struct precedent *precedent, const struct session_info *shown, GError **error)
{
	if (!precedent)
		return true;
	precedent->counterparts = g_new(struct counterpart, shown->event_count);
	for (unsigned int i = 0; i < shown->event_count; i++) {
		const struct session_info *info =
			find_event(session_info(precedent->session), &shown[i]);

		if (!info)
			return refuse_event(precedent, &shown[i], error);
		if (!check_detail(&shown[i], info, error))
			return false;
		precedent->counterparts[i] = counterpart_of(precedent, info);
	}
	return true;
}

const struct counterpart *precedent_counterparts(const struct precedent *precedent)
{
	return precedent ? precedent->counterparts : NULL;
}

struct session *precedent_session(const struct precedent *precedent)
{
	return precedent->session;
}

bool precedent_is_cut(const struct precedent *precedent)
{
	return session_history(precedent->session)->shortened;
}
