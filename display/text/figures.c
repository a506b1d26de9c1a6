#include "display/text/figures.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

#include "live/query/diagnostics.h"
#include "live/store/weight_unit.h"

/* A unit comes from a file, and figures are not escaped. */
#define UNIT_LETTERS G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_-/"

double figures_percent(uint64_t part, uint64_t whole)
{
	return whole ? 100.0 * part / whole : 0;
}

bool figures_know_cpu(const struct event_info *info)
{
	return !info->run->untimed && (info->weighs_time || info->tells_cpu_time);
}

bool figures_estimate_cpu(const struct event_info *info)
{
	return !info->run->untimed && info->tells_cpu_time && !info->cpu_time_measured;
}

bool figures_know_stack_ends(const struct event_info *info, const struct totals *totals)
{
	return totals->samples &&
	       (!info->run->foreign || totals->stacks[STACK_COMPLETE] < totals->samples);
}

const char *figures_time_title(const struct event_info *info)
{
	if (figures_estimate_cpu(info))
		return "~CPU";
	return info->is_sum ? "Wall" : info->has_waits ? "Waiting" : "CPU";
}

uint64_t figures_amount(const struct event_info *info, uint64_t weight, uint64_t cpu_time)
{
	return info->cpu_time_measured ? cpu_time : weight;
}

double figures_cpu_time(const struct event_info *info, const struct totals *totals, uint64_t amount)
{
	if (info->cpu_time_measured || info->weighs_time)
		return (double)amount;
	return figures_percent(amount, totals->weight) / 100 * (double)totals->cpu_time;
}

double figures_cpu(const struct event_info *info, const struct totals *totals, uint64_t amount)
{
	return totals->span ? 100 * figures_cpu_time(info, totals, amount) / (double)totals->span
			    : 0;
}

double figures_row_cpu(const struct event_info *info, const struct totals *totals,
		       const struct row *row)
{
	return figures_cpu(info, totals, figures_amount(info, row->self, row->cpu_time));
}

double figures_per_second(const struct totals *totals, uint64_t weight)
{
	return totals->span ? (double)weight * NSEC_PER_SEC / (double)totals->span : 0;
}

bool figures_count_events(const struct event_info *info)
{
	return info->period == 1 && !info->generic;
}

bool figures_print_rates(const struct event_info *info)
{
	return !info->run->untimed &&
	       (info->run->event_count > 1 || (!info->generic && !info->has_waits));
}

double figures_complete_stacks(const struct totals *totals)
{
	uint64_t all = 0;

	for (int end = 0; end < STACK_END_COUNT; end++)
		all += totals->stacks[end];
	return floor(figures_percent(10 * totals->stacks[STACK_COMPLETE], all)) / 10;
}

bool figures_have_children(const struct report_options *options)
{
	return options->stacks.enabled && options->stacks.children;
}

bool figures_reach_limits(const struct report_options *options, const struct totals *totals,
			  const struct row *row)
{
	uint64_t weight = figures_have_children(options) ? row->children : row->self;

	return row->samples >= options->settings->rows.min_samples &&
	       figures_percent(weight, totals->weight) >= options->settings->rows.percent_limit;
}

char *figures_fixed(char text[FIGURE_SIZE], double value, unsigned int decimals, const char *unit)
{
	/* What rounds to zero has no sign. */
	if (signbit(value) && -value * pow(10, decimals) <= 0.5)
		value = 0;
	snprintf(text, FIGURE_SIZE, "%.*f%s", decimals, value, unit);
	return text;
}

char *figures_count(char text[FIGURE_SIZE], uint64_t count)
{
	snprintf(text, FIGURE_SIZE, "%" PRIu64, count);
	return text;
}

char *figures_weight(char text[FIGURE_SIZE], const struct event_info *info, uint64_t weight)
{
	const unsigned int decimals = unit_decimals(info->unit);
	const uint64_t one = power_of_ten(decimals);

	if (!(weight % one))
		return figures_count(text, weight / one);
	g_snprintf(text, FIGURE_SIZE, "%" PRIu64 ".%0*" PRIu64, weight / one, (int)decimals,
		   weight % one);
	return text;
}

const char *figures_count_caveat(const struct event_info *info, const struct totals *totals)
{
	return totals->unwatched ? "estimated" : info->lower_bound ? "at least" : NULL;
}

char *figures_rate(char text[FIGURE_SIZE], const struct event_info *info,
		   const struct totals *totals)
{
	double watched = 100 - fmin(figures_percent(totals->unwatched, totals->span), 100);

	if (totals->unwatched)
		snprintf(text, FIGURE_SIZE, "%s from %.*f%%",
			 totals_are_multiplexed(totals, info) ? "multiplexed, scaled" : "estimated",
			 watched < 10, fmin(watched, 99));
	else if (info->lower_bound)
		snprintf(text, FIGURE_SIZE, "%s", figures_count_caveat(info, totals));
	else if (info->has_waits)
		snprintf(text, FIGURE_SIZE, "time");
	else if (unit_decimals(info->unit))
		snprintf(text, FIGURE_SIZE, "count");
	else if (info->unit)
		snprintf(text, FIGURE_SIZE, "%.*s", (int)strspn(info->unit, UNIT_LETTERS),
			 info->unit);
	else if (info->frequency)
		snprintf(text, FIGURE_SIZE, "%" PRIu64 " Hz",
			 info->status->frequency_now ?: info->frequency);
	else if (figures_count_events(info))
		snprintf(text, FIGURE_SIZE, "exact");
	else
		snprintf(text, FIGURE_SIZE, "period %" PRIu64, info->period);
	return text;
}

char *figures_losses(uint64_t lost, uint64_t throttled)
{
	if (!throttled)
		return g_strdup_printf("lost %" PRIu64, lost);
	return g_strdup_printf("lost %" PRIu64 ", skipped %" PRIu64, lost, throttled);
}

static char *write_time(char text[FIGURE_SIZE], time_t seconds, int digits, int fraction)
{
	struct tm utc;
	size_t length = strftime(text, FIGURE_SIZE, "%FT%T", gmtime_r(&seconds, &utc));

	snprintf(text + length, FIGURE_SIZE - length, ".%0*dZ", digits, fraction);
	return text;
}

char *figures_time(char text[FIGURE_SIZE], int64_t wall_time)
{
	if (!wall_time)
		return memcpy(text, "-", sizeof("-"));
	return write_time(text, wall_time / G_USEC_PER_SEC, 3,
			  (int)(wall_time % G_USEC_PER_SEC / 1000));
}

char *figures_exact_time(char text[FIGURE_SIZE], uint64_t nanoseconds)
{
	return write_time(text, (time_t)(nanoseconds / NSEC_PER_SEC), 9,
			  (int)(nanoseconds % NSEC_PER_SEC));
}
