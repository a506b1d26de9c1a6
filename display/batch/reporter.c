#include "display/batch/reporter.h"

#include "display/batch/adviser.h"
#include "display/formats/callers.h"
#include "display/formats/format.h"
#include "display/formats/lister.h"
#include "display/words/columns.h"
#include "display/words/figures.h"
#include "display/words/filter.h"
#include "live/pprof/builder.h"
#include "live/store/history.h"

struct reporter {
	const struct settings *settings;
	const struct session_info *info;
	const struct counterpart *baseline; /* or NULL */
	const struct format *format;
	struct digest *digest;	       /* for a format that prints the whole run */
	struct pprof_builder *profile; /* with pprof, the first reporter has one for all events */
	struct summary *summary;       /* for the others: the interval so far */
	struct roll_call *call;	       /* in its place, with --processes */
	struct adviser *adviser;
	unsigned int account_gaps;
	unsigned int account_gaps_told;
	bool had_losses; /* of its own event, in the interval so far */

	/* Of all its reports, for a format that has no place to tell what they leave out. */
	struct omitted_rows omitted;
	struct totals reported; /* only the weight */

	/* Of all events; only the first one's reporter counts them. */
	uint64_t lost;
	uint64_t throttled;
};

static const struct format pprof_format = {};

static const struct format *const formats[] = {
	[FORMAT_TEXT] = &text_format, [FORMAT_JSON] = &json_format,
	[FORMAT_TSV] = &tsv_format,   [FORMAT_FOLDED] = &folded_format,
	[FORMAT_HTML] = &html_format, [FORMAT_PPROF] = &pprof_format,
};

struct reporter *reporter_new(const struct session_info *info, const struct counterpart *baseline,
			      const struct reporter *first)
{
	const struct settings *settings = info->settings;
	struct reporter *reporter = g_new0(struct reporter, 1);

	reporter->settings = settings;
	reporter->info = info;
	reporter->baseline = baseline;
	reporter->format = formats[settings->output.format];
	reporter->adviser = adviser_new(info, first ? first->adviser : NULL);
	if (reporter->format->print_run)
		reporter->digest = digest_new();
	if (reporter->format == &pprof_format && !first)
		reporter->profile =
			pprof_builder_new(info, PPROF_SUMMED,
					  &(struct query){ .filter = settings->rows.filter,
							   .sort = settings->rows.sort });
	return reporter;
}

void reporter_free(struct reporter *reporter)
{
	g_clear_pointer(&reporter->digest, digest_free);
	pprof_builder_free(reporter->profile);
	g_clear_pointer(&reporter->summary, summary_free);
	if (reporter->call)
		roster_free(roll_call_finish(reporter->call));
	adviser_free(reporter->adviser);
	g_free(reporter);
}

void reporter_print_heading(const struct reporter *reporter, GString *out)
{
	if (reporter->settings->output.processes)
		lister_print_heading(out, reporter->info);
	else if (reporter->format->print_heading)
		reporter->format->print_heading(out, reporter->info);
}

static enum tree_direction direction_of(const struct reporter *reporter)
{
	return reporter->format->shows_callers ? callers_direction(reporter->settings) : TREE_NONE;
}

static void note_omitted(struct reporter *reporter, struct omitted_rows omitted,
			 const struct totals *totals)
{
	reporter->omitted.count += omitted.count;
	reporter->omitted.self += omitted.self;
	reporter->reported.weight += totals->weight;
}

static void print_table(struct reporter *reporter, GString *out, const struct table *table)
{
	struct report report = { reporter->settings, reporter->info, .totals = &table->totals,
				 .baseline = reporter->baseline };
	g_autofree struct row *rows = format_choose_rows(reporter->format, table, &report);
	g_autofree struct tree **callers = NULL;

	if (direction_of(reporter) != TREE_NONE)
		callers = g_new(struct tree *, report.count);
	for (size_t i = 0; callers && i < report.count; i++)
		callers[i] = summary_callers(reporter->summary, &rows[i]);
	report.callers = callers;
	if (table->totals.samples || reporter->had_losses || !reporter->info->from_wildcard)
		reporter->format->print_interval(out, &report);
	reporter->had_losses = false;
	note_omitted(reporter, report.omitted, &table->totals);
}

static int compare_changes(const void *a, const void *b, void *unused G_GNUC_UNUSED)
{
	return column_compare(&(struct column){ .unit = UNIT_CHANGE }, a, b);
}

static void print_changes(struct reporter *reporter, GString *out, const struct table *now)
{
	struct table *table = g_memdup2(now, sizeof(*now));

	table->rows = g_memdup2(now->rows, now->count * sizeof(*now->rows));
	for (size_t i = 0; i < table->count; i++)
		row_acquire_values(&table->rows[i]);
	change_subtract(table, reporter->info, reporter->baseline->table, reporter->baseline->info);
	/* The sort is stable, so ties stay in the order of their weights. */
	g_qsort_with_data(table->rows, table->count, sizeof(*table->rows), compare_changes, NULL);
	print_table(reporter, out, table);
	table_free(table);
}

static void count_losses(struct reporter *reporter, const struct history *history,
			 const struct query *query)
{
	/* The first event also speaks for losses that may have been of any. */
	struct event_counts losses =
		history_count_losses(history, query->from, query->to, query->event ?: EVENT_ANY);

	reporter->had_losses |= losses.lost || losses.throttled;
	if (query->event)
		return;
	reporter->lost += losses.lost;
	reporter->throttled += losses.throttled;
}

static struct query query_of(const struct reporter *reporter, const struct interval *interval)
{
	const struct settings *settings = reporter->settings;
	/* Limits can pass over top rows, so that lower ones move up. A hierarchy sums them all. */
	bool picky = settings->rows.percent_limit > 0 || settings->rows.min_samples ||
		     settings->rows.hierarchy || reporter->baseline;

	return (struct query){
		.from = interval->from,
		.to = interval->to,
		.event = reporter->info->event_index,
		.filter = settings->rows.filter,
		.sort = settings->rows.sort,
		.limit = picky ? 0 : settings->rows.limit,
		.children = figures_have_children(settings),
	};
}

void reporter_note_gaps(struct reporter *reporter, struct history *history,
			const struct interval *interval)
{
	const struct query query = query_of(reporter, interval);

	adviser_add(reporter->adviser, history, &query);
}

static void list_processes(struct reporter *reporter, GString *out, struct history *history,
			   const struct query *query, bool whole)
{
	struct roster *roster;

	if (!reporter->call)
		reporter->call = roll_call_new(query, lister_level(reporter->settings));
	roll_call_add(reporter->call, history, query->from, query->to);
	if (!whole)
		return;
	roster = roll_call_finish(g_steal_pointer(&reporter->call));
	if (roster->totals.samples || !reporter->info->from_wildcard)
		note_omitted(reporter, lister_print(out, reporter->info, roster), &roster->totals);
	if (!query->event)
		reporter->account_gaps |= roster->gaps;
	roster_free(roster);
}

void reporter_print_interval(struct reporter *reporter, GString *out, struct history *history,
			     const struct interval *interval)
{
	const struct query query = query_of(reporter, interval);

	reporter_note_gaps(reporter, history, interval);
	count_losses(reporter, history, &query);
	if (reporter->settings->output.processes) {
		list_processes(reporter, out, history, &query, interval->whole);
		return;
	}
	if (reporter->profile)
		pprof_builder_add(reporter->profile, history, query.from, query.to);
	if (reporter->format == &pprof_format)
		return;
	if (reporter->digest) {
		const struct query stacks = format_stack_query(reporter->format, &query);

		digest_add(reporter->digest, history, &stacks);
		return;
	}
	if (!reporter->summary)
		reporter->summary = summary_new(&query, direction_of(reporter));
	summary_add(reporter->summary, history, query.from, query.to, interval->whole);
	if (!interval->whole)
		return;
	if (reporter->baseline)
		print_changes(reporter, out, summary_table(reporter->summary));
	else
		print_table(reporter, out, summary_table(reporter->summary));
	g_clear_pointer(&reporter->summary, summary_free);
}

void reporter_print_end(struct reporter *reporter, GString *out)
{
	g_autofree char *filter =
		filter_describe(&(struct query){ .filter = reporter->settings->rows.filter }, NULL);
	const struct stack_report report = { reporter->settings, reporter->info, .filter = filter,
					     .digest = reporter->digest,
					     .baseline = reporter->baseline };

	if (reporter->digest)
		reporter->format->print_run(out, &report);
	if (reporter->profile) {
		pprof_builder_name_filter(reporter->profile, g_strdup(filter));
		pprof_builder_print(reporter->profile, out);
	}
}

bool reporter_has_gaps_to_tell(const struct reporter *reporter)
{
	return adviser_is_ready(reporter->adviser) ||
	       reporter->account_gaps != reporter->account_gaps_told;
}

static void tell_account_gaps(struct reporter *reporter)
{
	for (enum account_gap gap = 0; gap < ACCOUNT_GAP_COUNT; gap++)
		if (reporter->account_gaps & ~reporter->account_gaps_told & 1U << gap)
			g_message("%s", account_explain(gap));
	reporter->account_gaps_told = reporter->account_gaps;
}

void reporter_tell_gaps(struct reporter *reporter)
{
	tell_account_gaps(reporter);
	if (adviser_is_ready(reporter->adviser))
		adviser_tell(reporter->adviser);
}

static void tell_omitted(const struct reporter *reporter)
{
	g_autofree char *words = omitted_describe(&reporter->omitted, &reporter->reported, 2);

	if (words && reporter->info->event_count > 1)
		g_message("for %s, the reports leave out %s", reporter->info->event, words);
	else if (words)
		g_message("the reports leave out %s", words);
}

void reporter_tell_rest(struct reporter *reporter)
{
	tell_account_gaps(reporter);
	adviser_tell(reporter->adviser);
	if (reporter->format->shows_losses)
		return;
	adviser_tell_idle(reporter->adviser);
	tell_omitted(reporter);
	if (reporter->lost || reporter->throttled) {
		g_autofree char *losses = figures_losses(reporter->lost, reporter->throttled);

		g_message("%s; try %s or a larger -m", losses,
			  reporter->info->generic || reporter->info->frequency ? "a lower -F"
									       : "fewer events");
	}
}
