#include "display/export/http/range_sum.h"

#include "config/base/errors.h"
#include "config/parse/date_time.h"
#include "display/export/http/pprof_endpoint.h"
#include "live/codec/pprof_builder.h"
#include "live/query/diff.h"

#define DEFAULT_SPAN (60 * NSEC_PER_SEC)

/* Of the history, at a time. */
#define STEP_BYTES (256 << 10)

/* Slices can leave the history while the archive is read, and are then read from there. */
#define ARCHIVE_READS_MAX 5

struct served_run *served_run_copy(const struct session *session, bool has_archive)
{
	const struct run_info *run = session_run(session);
	struct served_run *copy =
		g_malloc(sizeof(*copy) + run->event_count * sizeof(struct event_info));

	copy->run = *run;
	copy->status = *session_status(session);
	copy->has_archive = has_archive;
	for (unsigned int i = 0; i < run->event_count; i++) {
		copy->events[i] = session_events(session)[i];
		copy->events[i].run = &copy->run;
		copy->events[i].status = &copy->status;
	}
	return copy;
}

struct query served_query(const struct event_info *info)
{
	return (struct query){
		.to = UINT64_MAX,
		.event = info->index,
		.filter = info->run->settings->rows.filter,
		.sort = { { sort_order_command_key(&info->run->options.sort) }, .count = 1 },
	};
}

void served_steps_add(struct time_steps *steps, struct session *session,
		      const struct event_info *info, const struct interval *piece)
{
	struct query query = served_query(info);

	query.from = piece->from;
	query.to = piece->to;
	time_steps_add(steps, session_history(session), &query);
}

void range_sum_clear(struct range_sum *sum)
{
	pprof_builder_free(g_steal_pointer(&sum->builder));
	g_clear_pointer(&sum->stacks, call_tree_free);
	g_clear_pointer(&sum->part, call_tree_free);
	g_clear_pointer(&sum->timeline, time_steps_free);
	g_clear_pointer(&sum->gaps, diagnostics_free);
	g_clear_pointer(&sum->name_rows, long_report_free);
	g_clear_pointer(&sum->archive, session_destroy);
	g_clear_error(&sum->failure);
}

/* Each history names managed functions in its own way, so each fills a tree of its own. */
static void end_part(struct range_sum *sum)
{
	struct call_tree *part = g_steal_pointer(&sum->part);

	if (!part)
		return;
	call_tree_name_jit(part);
	if (!sum->stacks) {
		sum->stacks = part;
		return;
	}
	call_tree_copy(sum->stacks, part, &(struct call_copy){ .side = SIDE_NOW });
	call_tree_prune(sum->stacks);
	sum->stacks->totals = part->totals;
	call_tree_free(part);
}

static void add_stacks(struct range_sum *sum, struct history *history,
		       const struct event_info *info, const struct interval *piece)
{
	struct query query = served_query(info);

	query.from = piece->from;
	query.to = piece->to;
	query.drop_inlined = sum->drop_inlined;
	if (!sum->part) {
		sum->part = call_tree_new(info->status->stacks ? CALLS_MARK_ENDS : 0);
		if (sum->stacks)
			sum->part->totals = sum->stacks->totals;
	}
	call_tree_add(sum->part, history, &query);

	/* The names come from one history, which is the last. */
	if (sum->with_names && (sum->in_history || sum->archive_has_all)) {
		const struct query of_names = diff_names_query(&query);

		sum->name_rows = sum->name_rows ?: long_report_new(&of_names, TREE_NONE);
		long_report_add(sum->name_rows, history, piece->from, piece->to, false);
	}
	query.children = info->status->stacks;
	sum->gaps = sum->gaps ?: diagnostics_new();
	diagnostics_add(sum->gaps, history, &query, info);
}

/* `info` is the history's own. */
static void add(struct range_sum *sum, struct history *history, const struct event_info *info,
		const struct interval *piece)
{
	for (const GList *link = history_seek(history, piece->from);
	     link && ((const struct slice *)link->data)->end <= piece->to; link = link->next) {
		const struct slice *slice = link->data;

		if (!sum->has_slices)
			sum->covered.since = MAX(slice_wall_start(slice), 0);
		sum->covered.until = slice->wall_time;
		sum->has_slices = true;
	}
	if (!sum->as_pprof) {
		add_stacks(sum, history, info, piece);
		return;
	}
	sum->builder = sum->builder ?: pprof_endpoint_new_builder(sum->info);
	pprof_builder_add(sum->builder, history, piece->from, piece->to);
}

/* The table is made by a last add, which needs a history but takes nothing from it. */
static void end_names(struct range_sum *sum, struct history *history)
{
	if (!sum->name_rows)
		return;
	long_report_add(sum->name_rows, history, 0, 0, true);
	sum->names = long_report_table(sum->name_rows);
}

/* A pprof profile has all events, and one rate for each. */
static bool has_same_events(const struct served_run *served, const struct session *session)
{
	const struct event_info *infos = session_events(session);
	bool same = true;

	for (unsigned int i = 0; same && i < served->run.event_count; i++)
		same = archive_find_event(session, &served->events[i]) == &infos[i] &&
		       infos[i].frequency == served->events[i].frequency &&
		       infos[i].period == served->events[i].period;
	return same;
}

static bool refuse_mixture(const struct range_sum *sum, GError **error)
{
	g_autoptr(GTimeZone) zone = g_time_zone_new_local();
	g_autofree char *when = date_time_format(sum->to_read.until * NSEC_PER_USEC, zone);

	return option_error(error,
			    "an earlier run had other events, rates or stacks, so it does not add "
			    "up with this one; choose a range that ends before %s, or a later one",
			    when);
}

static bool add_archived(void *context, struct session *session, const struct interval *piece,
			 GError **error)
{
	struct range_sum *sum = context;
	struct served_run *served = sum->served;
	const struct event_info *info = archive_find_event(session, served->events);

	if (info && sum->archive_has_all && !sum->as_pprof && !wall_range_is_given(sum->wanted)) {
		sum->timeline = sum->timeline ?: time_steps_new();
		served_steps_add(sum->timeline, session, info, piece);
	}
	if (sum->archive_has_all) {
		info = info && !sum->as_pprof ? info : session_events(session);
		sum->info = info;
	} else if (!info || info->run->event_count != served->run.event_count ||
		   (info->status->stacks && !served->status.stacks) ||
		   (sum->as_pprof && !has_same_events(served, session))) {
		return refuse_mixture(sum, error);
	} else {
		served->events->cpu_time_measured &= info->cpu_time_measured;
		served->status.input_filter = info->status->input_filter;
	}
	add(sum, session_history(session), info, piece);
	return true;
}

void range_sum_read_archive(struct range_sum *sum, const struct background_task *task)
{
	struct session *session = archive_read(sum->served->run.settings, sum->to_read,
					       &task->cancelled, add_archived, sum, &sum->failure);

	sum->archive_reads++;
	end_part(sum);
	if (!session)
		return;
	sum->skipped_files = MAX(sum->skipped_files, session_status(session)->skipped_files);
	end_names(sum, session_history(session));
	if (sum->archive_has_all)
		sum->archive = session;
	else
		session_destroy(session);
}

/* The slices that touch the range. `whole` says that none reaches far out of it. */
static struct interval find_slices(const struct history *history, struct wall_range range,
				   uint64_t taken)
{
	struct interval found = { .whole = true };

	for (const GList *link = history->slices.head; link; link = link->next) {
		const struct slice *slice = link->data;
		const int64_t start = slice_wall_start(slice);

		if (slice->end > taken || slice->wall_time <= range.since || start >= range.until)
			continue;
		if (!found.to)
			found.from = slice->start;
		found.to = slice->end;
		found.whole &= range.since - start < G_USEC_PER_SEC &&
			       slice->wall_time - G_USEC_PER_SEC < range.until;
	}
	return found;
}

/* An input comes from either place, as its hosts' seconds need not begin together. */
static bool plan_input(struct range_sum *sum, const struct history *history)
{
	const struct slice *newest = history->slices.tail->data;
	const bool lacks_start =
		history->shortened && sum->wanted.since < archive_boundary(history);
	const bool is_coarse = history->resolution > NSEC_PER_SEC && !sum->rest.whole;

	sum->to_read =
		(struct wall_range){ sum->wanted.since, MIN(sum->wanted.until, newest->wall_time) };
	sum->archive_has_all = lacks_start || is_coarse;
	return sum->archive_has_all;
}

static bool plan_live(struct range_sum *sum, const struct history *history)
{
	const int64_t since = sum->archive_reads ? sum->to_read.until : sum->wanted.since;
	const int64_t boundary = archive_boundary(history);

	if (since >= boundary || since >= sum->wanted.until || !wall_range_is_given(sum->wanted) ||
	    sum->archive_reads == ARCHIVE_READS_MAX)
		return false;
	/* The last reading took the slice that ended just after its boundary. */
	sum->to_read = (struct wall_range){ since + (sum->archive_reads ? 2 * ARCHIVE_MARGIN : 0),
					    MIN(sum->wanted.until, boundary) };
	sum->archive_has_all = !sum->archive_reads && sum->wanted.until <= boundary;
	return true;
}

/* Sets `rest`, and returns whether the archive must be read first. */
static bool plan(struct range_sum *sum, const struct history *history, uint64_t taken)
{
	const bool is_live = !sum->served->run.settings->input;

	if (wall_range_is_given(sum->wanted))
		sum->rest = find_slices(history, sum->wanted, taken);
	else
		sum->rest = (struct interval){ is_live ? taken - MIN(taken, DEFAULT_SPAN) : 0,
					       taken, true };
	if (!sum->served->has_archive || !history->slices.length)
		return false;
	return is_live ? plan_live(sum, history) : plan_input(sum, history);
}

static struct call_tree *growing_tree(const struct range_sum *sum)
{
	return sum->builder ? pprof_builder_tree(sum->builder) : sum->part;
}

/* A tree that reaches its limit prunes itself, which would hold up the display for too long. */
static bool is_nearly_full(const struct call_tree *tree)
{
	return tree && tree->count >= tree->limit - tree->limit / 8;
}

void range_sum_prune(struct range_sum *sum)
{
	struct call_tree *tree = growing_tree(sum);
	const uint32_t limit = tree->limit;

	tree->limit = tree->count;
	call_tree_prune(tree);
	tree->limit = MAX(tree->limit, limit);
}

enum range_step range_sum_advance(struct range_sum *sum, struct session *session, uint64_t taken,
				  uint64_t deadline)
{
	struct history *history = session_history(session);

	if (sum->failure || sum->archive_has_all)
		return RANGE_DONE;
	sum->info = sum->served->events;
	if (!sum->in_history && plan(sum, history, taken))
		return RANGE_NEEDS_ARCHIVE;
	sum->in_history = true;
	do {
		const struct interval piece = {
			.from = sum->rest.from,
			.to = history_reach(history, sum->rest.from, sum->rest.to, STEP_BYTES),
		};

		/* JIT maps are for this thread to read. */
		if (is_nearly_full(growing_tree(sum))) {
			call_tree_name_jit(growing_tree(sum));
			return RANGE_NEEDS_PRUNING;
		}
		add(sum, history, session_events(session), &piece);
		sum->rest.from = piece.to;
	} while (sum->rest.from < sum->rest.to && clock_now() < deadline);
	if (sum->rest.from < sum->rest.to)
		return RANGE_BUSY;
	call_tree_name_jit(growing_tree(sum));
	end_names(sum, history);
	return RANGE_DONE;
}

void range_sum_finish(struct range_sum *sum)
{
	end_part(sum);
}
