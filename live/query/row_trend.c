#include "live/query/row_trend.h"

#include "live/query/row_grouping.h"

struct trend_scan {
	struct grouping grouping;
	GArray *trends; /* by row */
	int step;
};

static void add_entry(struct scan *scan, const struct entry *entry)
{
	struct trend_scan *counter = (struct trend_scan *)scan;
	uint32_t row = grouping_row_of(&counter->grouping, entry);

	if (row == ROW_NONE)
		return;
	if (row >= counter->trends->len)
		g_array_set_size(counter->trends, row + 1);
	g_array_index(counter->trends, struct trend, row).weights[counter->step] += entry->weight;
}

struct trends *query_trends(struct history *history, const struct query *query, uint64_t step)
{
	struct trend_scan counter = { .trends = g_array_new(false, true, sizeof(struct trend)) };
	struct trends *trends = g_new0(struct trends, 1);
	struct query part = *query;
	struct totals totals;

	grouping_init(&counter.grouping, &part, &totals);
	counter.grouping.scan.visit = add_entry;
	for (counter.step = TREND_STEPS; counter.step--; part.to = part.from) {
		part.from = part.to - MIN(part.to, step);
		totals = (struct totals){};
		grouping_run(&counter.grouping, history);
		trends->spans[counter.step] = totals.span;
	}

	trends->count = counter.trends->len;
	trends->all = (struct trend *)g_array_free(counter.trends, false);
	trends->by_row = g_hash_table_new(row_hash, row_equal);
	for (size_t i = 0; i < trends->count; i++) {
		trends->all[i].row = grouping_describe(&counter.grouping, i);
		row_acquire_values(&trends->all[i].row);
		g_hash_table_add(trends->by_row, &trends->all[i]);
	}
	grouping_clear(&counter.grouping);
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

double trends_peak(const struct trends *trends, const struct row *row)
{
	double loads[TREND_STEPS], peak = 0;

	trends_read(trends, row, loads);
	for (int step = 0; step < TREND_STEPS; step++)
		peak = MAX(peak, loads[step]);
	return peak;
}
