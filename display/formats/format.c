#include "display/formats/format.h"

#include "display/words/figures.h"

struct row *format_choose_rows(const struct format *format, const struct settings *settings,
			       const struct table *table, size_t *count)
{
	size_t limit = MIN(settings->rows.limit ?: SIZE_MAX, table->count);
	struct row *rows;

	if (format->nests && settings->rows.hierarchy) {
		*count = table->count;
		return g_memdup2(table->rows, table->count * sizeof(*rows));
	}
	rows = g_new(struct row, limit);
	*count = 0;
	for (size_t i = 0; i < table->count && *count < limit; i++) {
		if (figures_reach_limits(settings, &table->totals, &table->rows[i]))
			rows[(*count)++] = table->rows[i];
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
	static const char *const always[] = { "time",	 "event",  "self", "children",
					      "samples", "period", "rate", NULL };
	static const char *const with_baseline[] = { "change", "before", "now", "measure", NULL };

	return avoid(always, settings->baseline ? avoid(with_baseline, key) : key);
}
