#include "live/query/row_trend.h"

#include "live/query/row_grouping.h"

struct tracing {
	struct grouping grouping;
	GArray *trends; /* by row */
	int step;
};

static void add_entry(struct scan *scan, const struct entry *entry)
{
	struct tracing *tracing = (struct tracing *)scan;
	struct grouping *grouping = &tracing->grouping;
	uint32_t code_key = grouping_code_key(grouping, node_location(scan->symbols, entry->stack));
	uint32_t row = grouping_row(grouping, grouping_group(grouping, entry), code_key);

	if (row == ROW_NONE)
		return;
	if (row >= tracing->trends->len)
		g_array_set_size(tracing->trends, row + 1);
	g_array_index(tracing->trends, struct trend, row).weights[tracing->step] += entry->weight;
}

struct trends *query_trends(struct history *history, const struct query *query, uint64_t step)
{
	struct tracing tracing = { .trends = g_array_new(false, true, sizeof(struct trend)) };
	struct trends *trends = g_new0(struct trends, 1);
	struct query part = *query;
	struct totals totals;

	grouping_init(&tracing.grouping, &part, &totals);
	tracing.grouping.scan.visit = add_entry;
	for (tracing.step = TREND_STEPS; tracing.step--; part.to = part.from) {
		part.from = part.to - MIN(part.to, step);
		totals = (struct totals){};
		grouping_run(&tracing.grouping, history);
		trends->spans[tracing.step] = totals.span;
	}

	trends->count = tracing.trends->len;
	trends->all = (struct trend *)g_array_free(tracing.trends, false);
	trends->by_row = g_hash_table_new(row_hash, row_equal);
	for (size_t i = 0; i < trends->count; i++) {
		trends->all[i].row = grouping_describe(&tracing.grouping, i);
		row_acquire_values(&trends->all[i].row);
		g_hash_table_add(trends->by_row, &trends->all[i]);
	}
	grouping_clear(&tracing.grouping);
	return trends;
}

void trends_free(struct trends *trends)
{
	if (!trends)
		return;
	g_hash_table_unref(trends->by_row);
	for (size_t i = 0; i < trends->count; i++)
		row_release_values(&trends->all[i].row);
	g_free(trends->all);
	g_free(trends);
}

void trends_read(const struct trends *trends, const struct row *row, double loads[TREND_STEPS])
{
	const struct trend *trend = g_hash_table_lookup(trends->by_row, row);

	for (int step = 0; step < TREND_STEPS; step++) {
		double weight = trend ? (double)trend->weights[step] : 0;

		loads[step] = trends->spans[step] ? weight / (double)trends->spans[step] : -1;
	}
}
