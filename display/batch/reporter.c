#include "display/batch/reporter.h"

#include <inttypes.h>

#include "display/batch/adviser.h"
#include "display/batch/format.h"
#include "display/figures.h"

struct reporter {
	const struct settings *settings;
	const struct session_info *info;
	const struct format *format;
	struct digest *digest;	 /* for a format that prints the whole run */
	struct summary *summary; /* for the others: the interval so far */
	struct adviser *adviser;
	uint64_t lost;
	uint64_t throttled;
};

static const struct format *const formats[] = {
	[FORMAT_TEXT] = &text_format,
	[FORMAT_JSON] = &json_format,
	[FORMAT_TSV] = &tsv_format,
	[FORMAT_FOLDED] = &folded_format,
};

struct reporter *reporter_new(const struct settings *settings, const struct session_info *info)
{
	struct reporter *reporter = g_new0(struct reporter, 1);

	reporter->settings = settings;
	reporter->info = info;
	reporter->format = formats[settings->output.format];
	reporter->adviser = adviser_new(info);
	if (reporter->format->print_run)
		reporter->digest = digest_new();
	return reporter;
}

void reporter_free(struct reporter *reporter)
{
	g_clear_pointer(&reporter->digest, digest_free);
	g_clear_pointer(&reporter->summary, summary_free);
	adviser_free(reporter->adviser);
	g_free(reporter);
}

void reporter_print_heading(const struct reporter *reporter, GString *out)
{
	if (reporter->format->print_heading)
		reporter->format->print_heading(out, reporter->settings);
}

/* The copies borrow their names from the table. */
static struct row *choose_rows(const struct settings *settings, const struct table *table,
			       size_t *count)
{
	size_t limit = MIN(settings->rows.limit ?: SIZE_MAX, table->count);
	struct row *rows = g_new(struct row, limit);

	*count = 0;
	for (size_t i = 0; i < table->count && *count < limit; i++) {
		if (figures_reach_limits(settings, &table->totals, &table->rows[i]))
			rows[(*count)++] = table->rows[i];
	}
	return rows;
}

static bool shows_callers(const struct reporter *reporter)
{
	return reporter->format->shows_callers && reporter->settings->stacks.enabled;
}

static void print_summary(struct reporter *reporter, GString *out)
{
	const struct table *table = summary_table(reporter->summary);
	struct report report = { reporter->settings, reporter->info, .totals = &table->totals };
	g_autofree struct row *rows = choose_rows(reporter->settings, table, &report.count);
	g_autofree struct tree **callers = NULL;

	if (shows_callers(reporter))
		callers = g_new(struct tree *, report.count);
	for (size_t i = 0; callers && i < report.count; i++)
		callers[i] = summary_callers(reporter->summary, &rows[i]);
	report.rows = rows;
	report.callers = callers;
	reporter->format->print_interval(out, &report);
	reporter->lost += table->totals.lost;
	reporter->throttled += table->totals.throttled;
}

static struct query query_of(const struct settings *settings, const struct interval *interval)
{
	/* These two can pass over top rows, so that lower ones move up. */
	bool picky = settings->rows.percent_limit > 0 || settings->rows.min_samples;

	return (struct query){
		.from = interval->from,
		.to = interval->to,
		.filter = settings->rows.filter,
		.sort = settings->rows.sort,
		.limit = picky ? 0 : settings->rows.limit,
		.children = figures_have_children(settings),
	};
}

void reporter_print_interval(struct reporter *reporter, GString *out, struct history *history,
			     const struct interval *interval)
{
	const struct query query = query_of(reporter->settings, interval);

	adviser_add(reporter->adviser, history, &query);
	if (reporter->digest) {
		digest_add(reporter->digest, history, &query);
		return;
	}
	if (!reporter->summary)
		reporter->summary = summary_new(&query, shows_callers(reporter));
	summary_add(reporter->summary, history, query.from, query.to, interval->whole);
	if (interval->whole) {
		print_summary(reporter, out);
		g_clear_pointer(&reporter->summary, summary_free);
	}
}

void reporter_print_end(struct reporter *reporter, GString *out)
{
	if (!reporter->digest)
		return;
	reporter->format->print_run(out, reporter->settings, reporter->digest);
	reporter->lost = digest_totals(reporter->digest)->lost;
	reporter->throttled = digest_totals(reporter->digest)->throttled;
}

void reporter_tell_gaps(struct reporter *reporter)
{
	if (adviser_is_ready(reporter->adviser))
		adviser_tell(reporter->adviser);
}

void reporter_tell_rest(struct reporter *reporter)
{
	adviser_tell(reporter->adviser);
	if (!reporter->format->shows_losses && (reporter->lost || reporter->throttled))
		g_message("lost %" PRIu64 ", throttled %" PRIu64 "; try a lower -F or a larger -m",
			  reporter->lost, reporter->throttled);
}
