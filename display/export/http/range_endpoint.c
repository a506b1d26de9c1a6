#include "display/export/http/range_endpoint.h"

#include "config/base/errors.h"
#include "display/export/exporter.h"
#include "display/export/http/served_timeline.h"

#define BUILDS_MAX 8		    /* under way or queued */
#define CACHED_BYTES_MAX (32 << 20) /* besides the newest page */
#define CACHED_MAX 8
#define STEP_TIME (5 * NSEC_PER_MSEC)

/* However often one page is asked for, making it takes at most 1/TIME_PARTS of the time. */
#define TIME_PARTS 50

/* In milliseconds. */
#define FRESH_MIN 1000
#define INPUT_CHECK_TIME 20
#define INPUT_NAMES_WAIT 5000
#define CLOSING_WAIT 1000 /* for a file system */

#define INPUT_IS_CUT "Only the end of the input fits in --history."
#define BASELINE_IS_CUT "Only the end of the baseline fits in --history."

enum build_stage {
	BUILD_SUMMING,
	BUILD_READING, /* its task reads the archive */
	BUILD_PRUNING,
	BUILD_PRINTING,
	BUILD_DONE,
};

/* One answer, from the first request for it until it is stale. */
struct build {
	char *key;
	GPtrArray *waiting;
	enum build_stage stage;
	unsigned int side; /* that is being summed */
	bool needs_archive;
	struct served_run *served; /* NULL until work begins */
	struct range_answer answer;
	struct background_task task;
	uint64_t cpu_time; /* of the display */
	int64_t stale_at;
};

struct range_endpoint {
	struct session *session;
	struct background *background;
	struct served_timeline *timeline;
	bool has_archive;
	GPtrArray *builds;    /* oldest first */
	bool input_was_ready; /* asking again would walk the whole history at each step */
	struct name_wait input_wait;

	struct baseline_event baseline; /* its info is NULL if there is none */
	struct table *own_names;	/* these two if the baseline came without them */
	struct call_tree *own_stacks;
};

struct range_endpoint *range_endpoint_new(struct session *session, struct background *background)
{
	struct range_endpoint *endpoint = g_new0(struct range_endpoint, 1);

	endpoint->session = session;
	endpoint->background = background;
	endpoint->has_archive = archive_exists(session_run(session)->settings);
	endpoint->timeline = served_timeline_new(session, background, endpoint->has_archive);
	endpoint->builds = g_ptr_array_new();
	return endpoint;
}

static void build_free(struct build *build)
{
	range_answer_clear(&build->answer);
	g_ptr_array_unref(build->waiting);
	g_free(build->served);
	g_free(build->key);
	g_free(build);
}

void range_endpoint_free(struct range_endpoint *endpoint)
{
	const int64_t deadline = clock_ms() + CLOSING_WAIT;

	for (size_t i = 0; i < endpoint->builds->len; i++) {
		struct build *build = endpoint->builds->pdata[i];

		for (size_t j = 0; j < build->waiting->len; j++)
			http_refuse(build->waiting->pdata[j], 503, "the run has ended");
		/* Printing uses the baseline, and cannot hang. */
		if (background_stop(endpoint->background, &build->task,
				    build->stage == BUILD_PRINTING ? EXPORTER_NEVER : deadline))
			build_free(build);
	}
	served_timeline_free(endpoint->timeline, deadline);
	g_ptr_array_unref(endpoint->builds);
	table_free(endpoint->own_names);
	call_tree_free(endpoint->own_stacks);
	g_free(endpoint);
}

void range_endpoint_set_baseline(struct range_endpoint *endpoint,
				 const struct baseline_event *baseline)
{
	endpoint->baseline = *baseline;
}

/* For the screen, a baseline has only its history. It is summed up late, to have more names. */
static const struct baseline_event *summed_baseline(struct range_endpoint *endpoint)
{
	struct baseline_event *baseline = &endpoint->baseline;
	struct query query;

	if (baseline->stacks)
		return baseline;
	query = served_query(baseline->info);
	query.drop_inlined = baseline->drop_inlined;
	baseline->stacks = endpoint->own_stacks =
		call_tree_new(baseline->info->status->stacks ? CALLS_MARK_ENDS : 0);
	call_tree_add(baseline->stacks, baseline->history, &query);
	call_tree_name_jit(baseline->stacks);
	query = diff_names_query(&query);
	baseline->names = endpoint->own_names = query_table(baseline->history, &query);
	return baseline;
}

static unsigned int count_in_stage(const struct range_endpoint *endpoint, enum build_stage stage)
{
	unsigned int count = 0;

	for (size_t i = 0; i < endpoint->builds->len; i++)
		count += ((const struct build *)endpoint->builds->pdata[i])->stage == stage;
	return count;
}

/* By the times as they were written, so that a page of the last minutes has one key. */
static char *key_of(const struct request *request, enum answer_form form)
{
	g_auto(GStrv) names = http_argument_names(request);
	GString *key = g_string_new(NULL);

	g_string_printf(key, "%d", form);
	for (char **name = names; *name; name++)
		g_string_append_printf(key, "\n%s=%s", *name, http_argument(request, *name));
	return g_string_free(key, false);
}

static struct build *find(const struct range_endpoint *endpoint, const char *key)
{
	for (size_t i = 0; i < endpoint->builds->len; i++) {
		struct build *build = endpoint->builds->pdata[i];

		if (!strcmp(build->key, key) && !build->task.cancelled)
			return build;
	}
	return NULL;
}

static bool read_ranges(const struct range_endpoint *endpoint, const struct request *request,
			struct range_answer *answer, GError **error)
{
	const struct run_info *run = session_run(endpoint->session);
	struct wall_range *now = &answer->sums[SIDE_NOW].wanted;
	struct wall_range *before = &answer->sums[SIDE_BEFORE].wanted;

	if (!parameters_read_range(request, "since", "until", now, error) ||
	    !parameters_read_range(request, "before_since", "before_until", before, error))
		return false;
	answer->sides = wall_range_is_given(*before) ? 2 : 1;
	if (run->untimed && (wall_range_is_given(*now) || answer->sides > 1))
		return option_error(error, "the input has no times to choose from");
	if (run->sides == SIDES_DELTA && answer->form == ANSWER_PPROF)
		return option_error(error, "the input is a delta, and this would lack what fell");
	return true;
}

void range_endpoint_ask(struct range_endpoint *endpoint, struct request *request,
			enum answer_form form)
{
	g_autofree char *key = NULL;
	g_autoptr(GError) error = NULL;
	struct range_answer answer = { .form = form };
	struct build *build;

	if (!read_ranges(endpoint, request, &answer, &error)) {
		http_refuse(request, 400, error->message);
		return;
	}
	key = key_of(request, form);
	build = find(endpoint, key);
	if (build && build->stage == BUILD_DONE) {
		range_answer_send(&build->answer, request);
		return;
	}
	if (!build && endpoint->builds->len - count_in_stage(endpoint, BUILD_DONE) >= BUILDS_MAX) {
		http_refuse(request, 503, G_STRINGIFY(BUILDS_MAX) " ranges are being read already");
		return;
	}
	if (!build) {
		build = g_new(struct build, 1);
		*build = (struct build){ g_steal_pointer(&key), g_ptr_array_new(),
					 .answer = answer };
		g_ptr_array_add(endpoint->builds, build);
	}
	g_ptr_array_add(build->waiting, request);
}

/* The default page goes on, or clients that disconnect could make it restart again and again. */
void range_endpoint_abandon(struct range_endpoint *endpoint, struct request *request)
{
	for (size_t i = 0; i < endpoint->builds->len; i++) {
		struct build *build = endpoint->builds->pdata[i];

		if (g_ptr_array_remove_fast(build->waiting, request) && !build->waiting->len &&
		    strchr(build->key, '='))
			build->task.cancelled = true;
	}
}

static void begin(struct range_endpoint *endpoint, struct build *build)
{
	struct range_answer *answer = &build->answer;
	const struct history *history = session_history(endpoint->session);

	build->served = served_run_copy(endpoint->session, endpoint->has_archive);
	if (endpoint->baseline.info && answer->sides == 1 && answer->form != ANSWER_PPROF)
		answer->baseline = summed_baseline(endpoint);
	for (struct range_sum *sum = answer->sums; sum < answer->sums + answer->sides; sum++) {
		sum->served = build->served;
		sum->as_pprof = answer->form == ANSWER_PPROF;
		sum->with_names = answer->baseline;
		sum->drop_inlined = answer->baseline && answer->baseline->drop_inlined;
	}
	if (answer->baseline && answer->baseline->history && answer->baseline->history->shortened)
		answer->notes[0] = BASELINE_IS_CUT;
	else if (build->served->run.settings->input && history->shortened && !endpoint->has_archive)
		answer->notes[0] = INPUT_IS_CUT;
}

static void read_archive(void *context)
{
	struct build *build = context;

	range_sum_read_archive(&build->answer.sums[build->side], &build->task);
}

static void prune(void *context)
{
	struct build *build = context;

	range_sum_prune(&build->answer.sums[build->side]);
}

static void print(void *context)
{
	range_answer_print(&((struct build *)context)->answer);
}

static int64_t start_task(struct range_endpoint *endpoint, struct build *build,
			  enum build_stage stage, void (*work)(void *build))
{
	build->stage = stage;
	background_start(endpoint->background, &build->task, work, build);
	return EXPORTER_NEVER;
}

bool range_endpoint_is_computing(const struct range_endpoint *endpoint)
{
	return count_in_stage(endpoint, BUILD_PRUNING) || count_in_stage(endpoint, BUILD_PRINTING);
}

/*
 * Only one build reads the archive at a time, and none is summed while another computes, which
 * bounds the memory. Returns when it can go on, unless the end of a task will tell.
 */
static int64_t sum_up(struct range_endpoint *endpoint, struct build *build, uint64_t taken)
{
	const uint64_t deadline = clock_now() + STEP_TIME;
	struct range_answer *answer = &build->answer;
	int64_t due;

	if (!build->served)
		begin(endpoint, build);
	while (build->side < answer->sides && !build->needs_archive) {
		enum range_step step = range_sum_advance(&answer->sums[build->side],
							 endpoint->session, taken, deadline);

		if (step == RANGE_BUSY)
			return 0;
		if (step == RANGE_NEEDS_PRUNING)
			return start_task(endpoint, build, BUILD_PRUNING, prune);
		build->needs_archive = step == RANGE_NEEDS_ARCHIVE;
		build->side += step == RANGE_DONE;
	}
	if (build->needs_archive) {
		if (count_in_stage(endpoint, BUILD_READING))
			return EXPORTER_NEVER;
		build->needs_archive = false;
		return start_task(endpoint, build, BUILD_READING, read_archive);
	}
	if (answer->sums->timeline && !answer->sums->failure)
		served_timeline_adopt(endpoint->timeline, g_steal_pointer(&answer->sums->timeline));
	if (answer->form != ANSWER_PPROF) {
		due = served_timeline_advance(endpoint->timeline, taken, deadline);
		if (due)
			return due;
		answer->timeline = time_steps_copy(served_timeline_steps(endpoint->timeline));
		answer->notes[1] = served_timeline_note(endpoint->timeline);
	}
	return start_task(endpoint, build, BUILD_PRINTING, print);
}

/* Only pages are kept: a profile of the last seconds must be of these very seconds. */
static void deliver(struct build *build)
{
	const int64_t cost =
		(int64_t)((build->cpu_time + build->task.cpu_time) * TIME_PARTS / NSEC_PER_MSEC);

	build->stage = BUILD_DONE;
	if (build->answer.body && build->answer.form != ANSWER_PPROF)
		build->stale_at = clock_ms() + MAX(cost, FRESH_MIN);
	while (build->waiting->len)
		range_answer_send(&build->answer, g_ptr_array_steal_index_fast(build->waiting, 0));
}

/* Takes the results of tasks, and frees what is stale. Returns when to call again. */
static int64_t collect(struct range_endpoint *endpoint)
{
	int64_t due = EXPORTER_NEVER;
	size_t cached = 0, bytes = 0;

	for (size_t i = endpoint->builds->len; i--;) {
		struct build *build = endpoint->builds->pdata[i];
		bool keep = !build->task.cancelled;

		if (build->task.running)
			continue;
		if (keep && (build->stage == BUILD_READING || build->stage == BUILD_PRUNING))
			build->stage = BUILD_SUMMING;
		if (keep && build->stage == BUILD_PRINTING) {
			deliver(build);
			due = 0;
		}
		if (build->stage == BUILD_DONE)
			keep = clock_ms() < build->stale_at && cached < CACHED_MAX &&
			       bytes < CACHED_BYTES_MAX;
		if (!keep) {
			build_free(g_ptr_array_steal_index(endpoint->builds, i));
		} else if (build->stage == BUILD_DONE) {
			cached++;
			bytes += g_bytes_get_size(build->answer.body);
			due = MIN(due, build->stale_at);
		}
	}
	return due;
}

/* An input is served once it has been read, and has its names. */
static bool input_is_ready(struct range_endpoint *endpoint, uint64_t *taken)
{
	*taken = session_newest(endpoint->session);
	if (!endpoint->input_was_ready)
		endpoint->input_was_ready =
			session_state(endpoint->session) != SESSION_RUNNING &&
			!session_wait_for_names(endpoint->session, &endpoint->input_wait,
						&(struct interval){ .to = *taken },
						INPUT_NAMES_WAIT, false);
	return endpoint->input_was_ready;
}

int64_t range_endpoint_advance(struct range_endpoint *endpoint, uint64_t taken)
{
	const struct run_info *run = session_run(endpoint->session);
	int64_t due;

	mailbox_clear_wake(&endpoint->background->ended);
	due = collect(endpoint);
	/* It is the first slice that tells where the archive ends. */
	if (!count_in_stage(endpoint, BUILD_SUMMING) ||
	    (!run->settings->input && taken == run->start))
		return due;
	if (run->settings->input && !input_is_ready(endpoint, &taken))
		return MIN(due, clock_ms() + INPUT_CHECK_TIME);
	for (size_t i = 0; i < endpoint->builds->len && due > clock_ms() &&
			   !range_endpoint_is_computing(endpoint);
	     i++) {
		struct build *build = endpoint->builds->pdata[i];
		const uint64_t start = clock_read(CLOCK_THREAD_CPUTIME_ID);
		int64_t next;

		if (build->stage != BUILD_SUMMING)
			continue;
		next = sum_up(endpoint, build, taken);
		due = MIN(due, next);
		build->cpu_time += clock_read(CLOCK_THREAD_CPUTIME_ID) - start;
	}
	return due;
}
