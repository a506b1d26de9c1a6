#include "live/query/row_trend.h"

struct trend {
	uint64_t weights[TREND_STEPS];
};

struct trends {
	const struct grouping *grouping;
	GArray *by_row;
	struct trend highest;
	uint64_t spans[TREND_STEPS]; /* how much of each step the history holds */
	int step;		     /* being scanned */
};

static void add_entry(struct scan *scan, const struct entry *entry)
{
	struct grouping *grouping = (struct grouping *)scan;
	struct trends *trends = grouping->context;
	uint64_t *highest = &trends->highest.weights[trends->step], *weight;
	uint32_t row = grouping_row_of(grouping, entry);

	if (row == ROW_NONE)
		return;
	if (row >= trends->by_row->len)
		g_array_set_size(trends->by_row, grouping->cells->len);
	weight = &g_array_index(trends->by_row, struct trend, row).weights[trends->step];
	*weight += entry->weight;
	*highest = MAX(*highest, *weight);
}

struct trends *trends_new(struct grouping *grouping, struct history *history, uint64_t step)
{
	struct trends *trends = g_new0(struct trends, 1);
	struct query part = *grouping->scan.query;

	trends->grouping = grouping;
	trends->by_row = g_array_new(false, true, sizeof(struct trend));
	grouping->context = trends;
	for (trends->step = TREND_STEPS; trends->step--; part.to = part.from) {
		struct totals totals = {};

		part.from = part.to - MIN(part.to, step);
		grouping_run_again(grouping, history,
				   &(struct scan){ &part, &totals, .visit = add_entry });
		trends->spans[trends->step] = totals.span;
	}
	return trends;
}

void trends_free(struct trends *trends)
{
	if (!trends)
		return;
	g_array_unref(trends->by_row);
	g_free(trends);
}

static const struct trend *trend_of(const struct trends *trends, const struct row *row)
{
	static const struct trend none;
	uint32_t index;

	if (!row)
		return &trends->highest;
	index = grouping_find(trends->grouping, row);
	return index < trends->by_row->len ? &g_array_index(trends->by_row, struct trend, index)
					   : &none;
}

void trends_read(const struct trends *trends, const struct row *row, double loads[TREND_STEPS])
{
	const struct trend *trend = trend_of(trends, row);

	for (int step = 0; step < TREND_STEPS; step++) {
		double weight = (double)trend->weights[step];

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
