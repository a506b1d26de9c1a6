/*
 * A comparison is a diff with the choice of what it measures, and the words for its figures. Every
 * view and format that compares with a baseline makes one. Display thread.
 */
#pragma once

#include "display/text/figures.h"
#include "live/query/diff.h"

#define NOISE_MARK "~"

enum measure {
	MEASURE_CPU,	 /* percent of one core */
	MEASURE_SECONDS, /* CPU seconds in all */
	MEASURE_RATE,	 /* events a second */
	MEASURE_COUNT,	 /* events in all */
	MEASURE_SHARE,	 /* percent of the side's own whole */
};

struct comparison_side {
	const struct event_info *info;
	struct totals totals;
	const struct table *names; /* from diff_names_query(); NULL if both are of one run */
};

struct comparison {
	struct comparison_side sides[SIDE_COUNT];
	const char *path; /* of --baseline, or NULL */
	enum measure measure;
	struct diff diff;
};

/* Whether the two events count the same thing. */
bool comparison_is_possible(const struct event_info *now, const struct event_info *before);

/* Whether the query goes by objects while only one side has them: the other would seem idle. */
bool comparison_lacks_objects(const struct event_info *now, const struct event_info *before,
			      const struct query *query);

/* The weight that one sample stands for; 0 if every event was counted, so there is no noise. */
double comparison_sample_weight(const struct comparison_side *side);

/* The sides are copied. Their tables must outlive the comparison. */
struct comparison *comparison_new(const struct comparison_side *now,
				  const struct comparison_side *before, const char *path);
void comparison_free(struct comparison *comparison); /* takes NULL */

/* A delta's sides are not a before and a now, but what "Fell" and what "Rose". */
const char *comparison_side_title(const struct event_info *info, enum call_side side);

/* A row's weights. In a delta they have a sign. */
static inline double row_signed_self(const struct event_info *info, const struct row *row)
{
	return info->run->sides == SIDES_DELTA ? row->change.now - row->change.before
					       : (double)row->self;
}

static inline double row_signed_children(const struct row *row)
{
	return row->children_fell ? -(double)row->children : (double)row->children;
}

/* For programs: "cpu", "total", "rate" or "share". */
const char *comparison_measure_name(const struct comparison *comparison);

/* Whether the change is as large as --percent-limit. A total counts in percent of the whole. */
bool comparison_reaches_limit(const struct comparison *comparison, struct change change,
			      double limit);

/*
 * These write to `text` and return it. `decimals` are those for a percentage. The first two add the
 * unit, and the second puts NOISE_MARK before a change that is within sampling noise.
 */
char *comparison_figure(char text[FIGURE_SIZE], const struct comparison *comparison, double figure,
			unsigned int decimals);
char *comparison_change(char text[FIGURE_SIZE], const struct comparison *comparison,
			struct change change, unsigned int decimals);
char *comparison_number(char text[FIGURE_SIZE], const struct comparison *comparison, double figure);

/* "CPU 65.00% before, 80.00% now", of all samples. To be freed. */
char *comparison_describe_whole(const struct comparison *comparison);

/* These give a sentence to be freed and escaped, or NULL if there is nothing to tell. */
char *comparison_describe_renames(const struct comparison *comparison);
char *comparison_describe_few_matches(const struct comparison *comparison, const char *things,
				      const struct sort_order *sort);

/* Whether a report has the row: by its change if there is a comparison, else by its weight. */
static inline bool row_reaches_limits(const struct report_options *options,
				      const struct totals *totals,
				      const struct comparison *comparison, const struct row *row)
{
	return comparison ? comparison_reaches_limit(comparison, row->change,
						     options->settings->rows.percent_limit)
			  : figures_reach_limits(options, totals, row);
}
