#include "display/batch/reporter.h"

#include <inttypes.h>

#include "display/batch/adviser.h"
#include "display/batch/format.h"
#include "display/figures.h"

struct reporter {
	const struct settings *settings;
	const struct session_info *info;
	const struct format *format;
	struct digest *digest; /* for a format that prints the whole run */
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

static void print_table(struct reporter *reporter, GString *out, struct history *history,
			const struct query *query)
{
	const struct settings *settings = reporter->settings;
	struct table *table = query_table(history, query);
	struct report report = { settings, reporter->info, .totals = &table->totals };
	g_autofree struct row *rows = choose_rows(settings, table, &report.count);
	g_autofree struct tree **callers = NULL;

	if (reporter->format->shows_callers && settings->stacks.enabled && report.count) {
		callers = g_new(struct tree *, report.count);
		query_trees(history, query, TREE_SELF_CALLERS, rows, report.count, callers);
	}
	report.rows = rows;
	report.callers = callers;
	reporter->format->print_interval(out, &report);
	reporter->lost += table->totals.lost;
	reporter->throttled += table->totals.throttled;

	for (size_t i = 0; callers && i < report.count; i++)
		tree_free(callers[i]);
	table_free(table);
}

void reporter_print_interval(struct reporter *reporter, GString *out, struct history *history,
			     uint64_t from, uint64_t to)
{
	const struct query query = {
		.from = from,
		.to = to,
		.filter = reporter->settings->rows.filter,
		.sort = reporter->settings->rows.sort,
		.children = figures_have_children(reporter->settings),
	};

	if (reporter->digest)
		digest_add(reporter->digest, history, &query);
	else
		print_table(reporter, out, history, &query);
	adviser_add(reporter->adviser, history, &query);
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
