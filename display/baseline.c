#include "display/baseline.h"

#include <poll.h>
#include <stdio.h>
#include <sys/stat.h>

#include "config/base/clock.h"
#include "config/base/errors.h"
#include "config/base/progress.h"
#include "live/history/history.h"
#include "live/source/source.h"

/* Longer than any recording, so that all of it is one interval. */
#define FOREVER (NSEC_PER_SEC * 86400 * 3650)
#define NAMES_WAIT_MS 5000

struct sums {
	struct long_report *names;
	struct long_report *rows;
	struct call_tree *stacks;
};

struct baseline {
	char *inputs[2];
	struct session *session;
	bool drop_inlined;
	struct sums *sums; /* by its own event; NULL on the screen */
	struct baseline_event *events;
};

/* By reading, since a mapped file that is cut short would kill ktop. */
static bool have_same_bytes(const char *one, const char *other)
{
	FILE *files[] = { fopen(one, "re"), fopen(other, "re") };
	bool same = files[0] && files[1];
	char blocks[2][BUFSIZ];

	for (size_t size = 1; same && size;) {
		size = fread(blocks[0], 1, BUFSIZ, files[0]);
		same = fread(blocks[1], 1, BUFSIZ, files[1]) == size &&
		       !memcmp(blocks[0], blocks[1], size);
	}
	for (size_t i = 0; i < G_N_ELEMENTS(files); i++)
		if (files[i])
			fclose(files[i]);
	return same;
}

/* Whether the baseline is one of the inputs, or a copy of one. */
static bool is_same_recording(const struct settings *shown)
{
	struct stat baseline, input;

	if (!shown->inputs || stat(shown->baseline, &baseline))
		return false;
	for (char **path = shown->inputs; *path; path++) {
		if (stat(*path, &input))
			continue;
		if (input.st_dev == baseline.st_dev && input.st_ino == baseline.st_ino)
			return true;
		if (S_ISREG(input.st_mode) && S_ISREG(baseline.st_mode) &&
		    input.st_size == baseline.st_size && have_same_bytes(*path, shown->baseline))
			return true;
	}
	return false;
}

/*
 * The baseline is grouped, named and filtered by name like what is shown. The ids of -p, -t and -C
 * mean something only in the run that they are from. --since and --until never apply.
 */
static struct settings settings_of(struct baseline *baseline, const struct settings *shown)
{
	struct settings settings = {
		.verbose = shown->verbose,
		.inputs = baseline->inputs,
		.input = baseline->inputs[0],
		.baseline = shown->baseline,
		.event = { .name = "*",
			   .branches = shown->event.branches,
			   .memory = shown->event.memory },
		.stacks = shown->stacks,
		.rows = shown->rows,
		.time = { .refresh = shown->output.batch ? FOREVER : NSEC_PER_SEC,
			  .window = FOREVER,
			  .history_size = shown->time.history_size,
			  .history_stretches = shown->time.history_stretches },
		.symbols = shown->symbols,
		.output = { .batch = shown->output.batch, .path = shown->output.path },
	};
	const struct target_settings *target = &shown->target;

	if ((target->pids || target->tids || target->cpus) &&
	    (!shown->baseline || is_same_recording(shown)))
		settings.target = *target;
	settings.stacks.enabled = false;
	settings.rows.sort = source_sort_order(shown);
	return settings;
}

static struct query query_of(const struct event_info *info, const struct interval *interval)
{
	return (struct query){ .from = interval->from,
			       .to = interval->to,
			       .event = info->index,
			       .filter = info->run->settings->rows.filter,
			       .sort = info->run->options.sort,
			       .children = info->run->sides == SIDES_DELTA };
}

static void begin_sums(struct baseline *baseline, const struct settings *shown)
{
	const bool of_stacks = format_can(shown->output.format, FORMAT_WHOLE_RUN);
	const struct event_info *infos = session_events(baseline->session);

	baseline->sums = g_new0(struct sums, infos->run->event_count);
	for (unsigned int i = 0; i < infos->run->event_count; i++) {
		struct query query = query_of(&infos[i], &(struct interval){});

		query.drop_inlined = baseline->drop_inlined;
		if (of_stacks || shown->listen.any.sa_family)
			baseline->sums[i].stacks =
				call_tree_new(infos->status->stacks ? CALLS_MARK_ENDS : 0);
		if (of_stacks)
			call_tree_widen(baseline->sums[i].stacks, infos->run->settings);
		else
			baseline->sums[i].rows = long_report_new(&query, TREE_NONE);
		query = diff_names_query(&query);
		baseline->sums[i].names = long_report_new(&query, TREE_NONE);
	}
}

static void add_to_sums(struct baseline *baseline, const struct interval *interval, bool last)
{
	const struct event_info *infos = session_events(baseline->session);
	struct history *history = session_history(baseline->session);

	for (unsigned int i = 0; i < infos->run->event_count; i++) {
		struct query query = query_of(&infos[i], interval);
		const struct sums *sums = &baseline->sums[i];

		query.drop_inlined = baseline->drop_inlined;
		long_report_add(sums->names, history, query.from, query.to, last);
		if (sums->stacks)
			call_tree_add(sums->stacks, history, &query);
		if (sums->rows)
			long_report_add(sums->rows, history, query.from, query.to, last);
		if (sums->stacks && last) {
			call_tree_name_jit(sums->stacks);
			call_tree_narrow(sums->stacks);
		}
	}
}

static void play(struct baseline *baseline)
{
	struct session *session = baseline->session;
	struct pollfd news = { session_fd(session), POLLIN, 0 };
	struct name_wait wait = {};
	struct interval interval;

	for (;;) {
		bool ready = baseline->sums && session_next_interval(session, &interval);
		int64_t deadline = ready ? session_wait_for_names(session, &wait, &interval,
								  NAMES_WAIT_MS, false)
					 : 0;

		if (ready && !deadline) {
			add_to_sums(baseline, &interval, false);
			session_interval_done(session, &interval);
		} else if (!ready && session_state(session) != SESSION_RUNNING) {
			return;
		} else {
			poll(&news, 1,
			     ready ? (int)CLAMP(deadline - clock_ms(), 0, NAMES_WAIT_MS) : -1);
			if (news.revents)
				session_update(session);
		}
	}
}

/* Folded stacks do not tell inlined functions from others, so for them the user decides. */
static bool has_inlined(const struct run_info *run)
{
	return run->resolved ? run->has_inlined : run->settings->symbols.inline_frames;
}

static void read_all(struct baseline *baseline, const struct run_info *shown)
{
	SCOPED_PROGRESS struct progress *progress = progress_begin(0, "reading the baseline");
	const struct run_info *run = session_run(baseline->session);

	baseline->drop_inlined =
		!run->untimed && !shown->untimed && has_inlined(run) != has_inlined(shown);
	if (shown->settings->output.batch)
		begin_sums(baseline, shown->settings);
	play(baseline);
	if (baseline->sums)
		add_to_sums(baseline, &(struct interval){}, true);
}

bool baseline_open(const struct settings *settings, struct baseline **baseline, GError **error)
{
	static struct settings own; /* they must outlive the session: see source_open() */
	struct baseline *opened;

	*baseline = NULL;
	if (!settings->baseline)
		return true;
	opened = g_new(struct baseline, 1);
	*opened = (struct baseline){ .inputs[0] = settings->baseline };
	own = settings_of(opened, settings);
	opened->session = session_start(&own, error);
	if (!opened->session) {
		g_prefix_error(error, "--baseline: ");
		baseline_free(opened);
		return false;
	}
	/*
	 * A live run must not start until it is read. An input waits, and first tells what it has.
	 */
	if (!settings->input)
		read_all(opened, &(struct run_info){ .settings = settings });
	*baseline = opened;
	return true;
}

bool baseline_open_own(const struct session *shown, struct baseline **baseline, GError **error)
{
	static struct settings own;
	const struct run_info *run = session_run(shown);
	const struct settings *settings = run->settings;

	if (settings->compare && settings->output.batch && !*baseline && !run->sides)
		return option_error(error, "--compare needs --baseline");
	if (!run->sides)
		return true;
	if (settings->compare == COMPARE_CPU ||
	    (settings->compare == COMPARE_SHARE && run->sides == SIDES_DELTA))
		return option_error(error, "%s lacks what that measure needs; drop --compare",
				    settings->input);
	*baseline = g_new(struct baseline, 1);
	**baseline = (struct baseline){ .inputs[0] = settings->inputs[0] };
	own = settings_of(*baseline, settings);
	(*baseline)->session = session_start_before(&own, shown, error);
	return (*baseline)->session;
}

void baseline_free(struct baseline *baseline)
{
	if (!baseline)
		return;
	for (size_t i = 0; baseline->sums && i < session_run(baseline->session)->event_count; i++) {
		g_clear_pointer(&baseline->sums[i].rows, long_report_free);
		long_report_free(baseline->sums[i].names);
		call_tree_free(baseline->sums[i].stacks);
	}
	g_clear_pointer(&baseline->session, session_destroy);
	g_free(baseline->sums);
	g_free(baseline->events);
	g_free(baseline);
}

/* The event of the same name, else the first that will do, else NULL. */
static const struct event_info *find_event(const struct event_info *infos,
					   const struct event_info *shown)
{
	const struct event_info *found = NULL;

	for (const struct event_info *info = infos; info < infos + infos->run->event_count;
	     info++) {
		if (!strcmp(info->name, shown->name))
			return info;
		if (!found && comparison_is_possible(shown, info))
			found = info;
	}
	return found;
}

static bool refuse_event(const struct baseline *baseline, const struct event_info *shown,
			 GError **error)
{
	const struct event_info *infos = session_events(baseline->session);
	g_autoptr(GString) names = g_string_new(infos->name);

	for (unsigned int i = 1; i < infos->run->event_count; i++)
		g_string_append_printf(names, ", %s", infos[i].name);
	return format_error(error,
			    "cannot compare %s with %s, which has %s; both need the same event, "
			    "or one that tells CPU time",
			    shown->name, baseline->inputs[0], names->str);
}

/* What only one side can tell would all seem new. */
static bool check_detail(const struct event_info *shown, const struct event_info *before,
			 GError **error)
{
	const struct query query = query_of(shown, &(struct interval){});
	const char *obstacle = NULL;

	if (comparison_lacks_objects(shown, before, &query))
		obstacle = "folded stacks name no objects; drop --dsos, and sort by symbol";
	else if ((shown->run->untimed || before->run->untimed) && !shown->run->sides &&
		 (shown->run->settings->compare == COMPARE_CPU ||
		  shown->run->settings->compare == COMPARE_TOTAL))
		obstacle = "one side has no duration, so only --compare=share is possible";
	else if (format_can(shown->run->settings->output.format, FORMAT_WHOLE_RUN) &&
		 shown->status->stacks != before->status->stacks)
		obstacle = "only one side has stacks, so flame graphs do not compare; "
			   "use --format=text, or record both with -g";
	if (obstacle)
		format_error(error, "--baseline: %s", obstacle);
	return !obstacle;
}

static struct baseline_event baseline_event_of(const struct baseline *baseline,
					       const struct event_info *info)
{
	const struct sums *sums = baseline->sums ? &baseline->sums[info->index] : NULL;

	return (struct baseline_event){
		.path = baseline->inputs[0],
		.info = info,
		.drop_inlined = baseline->drop_inlined,
		.names = sums ? long_report_table(sums->names) : NULL,
		.history = sums ? NULL : session_history(baseline->session),
		.table = sums && sums->rows ? long_report_table(sums->rows) : NULL,
		.stacks = sums ? sums->stacks : NULL,
	};
}

bool baseline_match(struct baseline *baseline, const struct event_info *shown, GError **error)
{
	if (!baseline)
		return true;
	if (shown->run->settings->input)
		read_all(baseline, shown->run);
	baseline->events = g_new(struct baseline_event, shown->run->event_count);
	for (unsigned int i = 0; i < shown->run->event_count; i++) {
		const struct event_info *info =
			find_event(session_events(baseline->session), &shown[i]);

		if (!info)
			return refuse_event(baseline, &shown[i], error);
		if (!check_detail(&shown[i], info, error))
			return false;
		baseline->events[i] = baseline_event_of(baseline, info);
	}
	if (baseline->drop_inlined && baseline->sums)
		g_message(BASELINE_DROPS_INLINED);
	return true;
}

const struct baseline_event *baseline_get_events(const struct baseline *baseline)
{
	return baseline ? baseline->events : NULL;
}

struct session *baseline_session(const struct baseline *baseline)
{
	return baseline->session;
}

bool baseline_is_cut(const struct baseline *baseline)
{
	return session_history(baseline->session)->shortened;
}
