#include "display/formats/format.h"

#include "display/text/figures.h"

struct row *format_choose_rows(const struct format *format, const struct table *table,
			       struct report *report)
{
	const struct settings *settings = report->settings;
	bool takes_all = format->nests && settings->rows.hierarchy;
	size_t limit =
		takes_all ? table->count : MIN(settings->rows.limit ?: SIZE_MAX, table->count);
	struct row *rows = g_new(struct row, limit);

	report->rows = rows;
	report->count = 0;
	report->omitted = table->omitted;
	for (size_t i = 0; i < table->count; i++) {
		const struct row *row = &table->rows[i];

		if (report->count < limit &&
		    (takes_all ||
		     row_reaches_limits(settings, &table->totals, report->comparison, row)))
			rows[report->count++] = *row;
		else
			omitted_add(&report->omitted, row);
	}
	return rows;
}

struct query format_stack_query(const struct format *format, const struct query *query)
{
	struct query stacks = *query;

	if (format->names_threads &&
	    (query->sort.process_by_default || !sort_order_has(&query->sort, SORT_PROCESS)))
		stacks.sort = (struct sort_order){ { SORT_COMM }, .count = 1 };
	return stacks;
}

static const char *avoid(const char *const *taken, const char *key)
{
	g_autofree char *other = NULL;

	if (!g_strv_contains(taken, key))
		return key;
	other = g_strconcat("field_", key, NULL);
	return g_intern_string(other);
}

const char *format_key_name(const struct settings *settings, const char *key)
{
	static const char *const always[] = { "time",	  "event",	 "self",
					      "children", "samples",	 "period",
					      "rate",	  "cpu_seconds", NULL };
	static const char *const with_baseline[] = { "change",	"before",	"now",
						     "measure", "within_noise", NULL };

	return avoid(always, settings->baseline ? avoid(with_baseline, key) : key);
}
