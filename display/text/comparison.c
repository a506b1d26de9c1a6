#include "display/text/comparison.h"

#include <string.h>

#include "config/base/compare.h"
#include "live/query/history_scan.h"
#include "live/store/weight_unit.h"

#define RENAMES_TOLD_MAX 4

static const struct {
	const char *name;
	const char *unit;
	const char *change_unit;
	unsigned int exact_decimals; /* for programs */
} measures[] = {
	[MEASURE_CPU] = { "cpu", "%", "%", 2 },	     [MEASURE_SECONDS] = { "total", "s", "s", 6 },
	[MEASURE_RATE] = { "rate", "/s", "/s", 2 },  [MEASURE_COUNT] = { "total", "", "", 0 },
	[MEASURE_SHARE] = { "share", "%", "pt", 2 },
};

static bool is_cpu_time(const struct event_info *info)
{
	return (info->tells_cpu_time || info->weighs_time) && !info->has_waits;
}

/* Folded stacks seldom say what they count, so the user is trusted with that. */
static bool counts_anything(const struct event_info *info)
{
	return info->run->untimed && !strcmp(info->name, "samples");
}

bool comparison_is_possible(const struct event_info *now, const struct event_info *before)
{
	return !strcmp(now->name, before->name) || (is_cpu_time(now) && is_cpu_time(before)) ||
	       counts_anything(now) || counts_anything(before);
}

bool comparison_lacks_objects(const struct event_info *now, const struct event_info *before,
			      const struct query *query)
{
	const char *zoom = query->zoom[SORT_DSO];

	return now->run->untimed != before->run->untimed &&
	       (query->filter.dsos || (zoom && strcmp(zoom, ZOOM_ALL_KERNEL)) ||
		(sort_order_has(&query->sort, SORT_DSO) &&
		 !sort_order_has(&query->sort, SORT_SYMBOL)));
}

/* Whether the range holds one run of a command, from its exec to its exit. */
static bool is_whole_command(const struct totals *totals)
{
	return totals->command_starts == 1 && totals->command_ends == 1;
}

static enum measure choose_measure(const struct comparison_side *now,
				   const struct comparison_side *before)
{
	enum compare_by wanted = now->info->run->settings->compare;
	bool timed = figures_know_cpu(now->info) && figures_know_cpu(before->info);

	if (now->info->run->sides && wanted != COMPARE_SHARE)
		return MEASURE_COUNT;
	if (wanted == COMPARE_SHARE || now->info->run->untimed || before->info->run->untimed)
		return MEASURE_SHARE;
	if (wanted == COMPARE_TOTAL || (wanted == COMPARE_AUTO && is_whole_command(&now->totals) &&
					is_whole_command(&before->totals)))
		return timed ? MEASURE_SECONDS : MEASURE_COUNT;
	return timed ? MEASURE_CPU : MEASURE_RATE;
}

/* The figure of one nanosecond of CPU time, or of one unit of weight. */
static double factor_of(enum measure measure, const struct comparison_side *side)
{
	const double factors[] = {
		[MEASURE_CPU] = figures_cpu(side->info, &side->totals, 1),
		[MEASURE_SECONDS] = figures_cpu_time(side->info, &side->totals, 1) / NSEC_PER_SEC,
		[MEASURE_RATE] = figures_per_second(&side->totals, 1),
		[MEASURE_COUNT] = 1 / (double)power_of_ten(unit_decimals(side->info->unit)),
		[MEASURE_SHARE] = figures_percent(1, side->totals.weight),
	};

	return factors[measure];
}

static struct diff_scale scale_of(enum measure measure, const struct comparison_side *side)
{
	const struct event_info *info = side->info;
	const struct totals *totals = &side->totals;
	/* Unlike a clock, a generic event such as page-faults can have a sample each time. */
	bool each_event = figures_count_events(info) ||
			  (info->period == 1 && !info->weighs_time && !totals->throttled);
	/* Every wait is timed, and so is not a sample. Wall time has sampled CPU time in it. */
	bool counted = (each_event && !totals->unwatched && !info->run->untimed) ||
		       (info->has_waits && !info->is_sum) ||
		       /* A delta does not tell how many samples cancelled out. */
		       info->run->sides == SIDES_DELTA;
	struct diff_scale scale = {
		.by_cpu_time = (measure == MEASURE_CPU || measure == MEASURE_SECONDS) &&
			       info->cpu_time_measured,
		.factor = factor_of(measure, side),
	};

	scale.whole =
		scale.factor * (double)(scale.by_cpu_time ? totals->cpu_time : totals->weight);
	scale.whole_is_exact = scale.by_cpu_time || measure == MEASURE_SHARE;
	if (info->is_sum && info->frequency && measure != MEASURE_SHARE)
		scale.per_sample = scale.factor * NSEC_PER_SEC / (double)info->frequency;
	else if (!counted)
		scale.per_sample = scale.whole / (double)MAX(totals->samples, 1);
	return scale;
}

double comparison_sample_weight(const struct comparison_side *side)
{
	const struct diff_scale scale = scale_of(MEASURE_COUNT, side);

	return scale.per_sample / scale.factor;
}

struct comparison *comparison_new(const struct comparison_side *now,
				  const struct comparison_side *before, const char *path)
{
	struct comparison *comparison = g_new(struct comparison, 1);
	enum measure measure = choose_measure(now, before);

	*comparison = (struct comparison){
		.sides = { [SIDE_NOW] = *now, [SIDE_BEFORE] = *before },
		.path = path,
		.measure = measure,
		.diff = { .scales = { [SIDE_NOW] = scale_of(measure, now),
				      [SIDE_BEFORE] = scale_of(measure, before) },
			  .is_delta = now->info->run->sides == SIDES_DELTA,
			  .matched = 1 },
	};
	if (now->names && !now->info->run->sides)
		diff_match_names(&comparison->diff, now->names, before->names,
				 !now->info->run->untimed && !before->info->run->untimed);
	return comparison;
}

void comparison_free(struct comparison *comparison)
{
	if (comparison)
		diff_clear(&comparison->diff);
	g_free(comparison);
}

const char *comparison_side_title(const struct event_info *info, enum call_side side)
{
	if (info->run->sides == SIDES_DELTA)
		return side == SIDE_NOW ? "Rose" : "Fell";
	return side == SIDE_NOW ? "Now" : "Before";
}

const char *comparison_measure_name(const struct comparison *comparison)
{
	return comparison->diff.is_delta ? "delta" : measures[comparison->measure].name;
}

bool comparison_reaches_limit(const struct comparison *comparison, struct change change,
			      double limit)
{
	const struct diff_scale *scales = comparison->diff.scales;

	if (comparison->diff.is_delta)
		limit *= (scales[SIDE_NOW].whole + scales[SIDE_BEFORE].whole) / 100;
	else if (comparison->measure == MEASURE_SECONDS || comparison->measure == MEASURE_COUNT)
		limit *= MAX(scales[SIDE_NOW].whole, scales[SIDE_BEFORE].whole) / 100;
	return change_size(change) >= limit;
}

static unsigned int decimals_of(const struct comparison *comparison, unsigned int decimals)
{
	if (comparison->measure == MEASURE_COUNT)
		return unit_decimals(comparison->sides[SIDE_NOW].info->unit);
	return comparison->measure == MEASURE_SECONDS ? 3 : decimals;
}

char *comparison_figure(char text[FIGURE_SIZE], const struct comparison *comparison, double figure,
			unsigned int decimals)
{
	return figures_fixed(text, figure, decimals_of(comparison, decimals),
			     measures[comparison->measure].unit);
}

char *comparison_change(char text[FIGURE_SIZE], const struct comparison *comparison,
			struct change change, unsigned int decimals)
{
	char number[FIGURE_SIZE];

	figures_fixed(number, change.now - change.before, decimals_of(comparison, decimals),
		      measures[comparison->measure].change_unit);
	g_snprintf(text, FIGURE_SIZE, "%s%s%s",
		   diff_is_noise(&comparison->diff, change) ? NOISE_MARK : "",
		   *number == '-' ? "" : "+", number);
	return text;
}

char *comparison_number(char text[FIGURE_SIZE], const struct comparison *comparison, double figure)
{
	return figures_fixed(
		text, figure,
		measures[comparison->measure].exact_decimals ?: decimals_of(comparison, 0), "");
}

static const char *name_whole(const struct comparison *comparison)
{
	const struct event_info *now = comparison->sides[SIDE_NOW].info;

	if (comparison->measure == MEASURE_RATE || comparison->measure == MEASURE_COUNT)
		return comparison_measure_name(comparison);
	if (figures_estimate_cpu(now) || figures_estimate_cpu(comparison->sides[SIDE_BEFORE].info))
		return "estimated CPU";
	return figures_time_title(now);
}

char *comparison_describe_whole(const struct comparison *comparison)
{
	double before = comparison->diff.scales[SIDE_BEFORE].whole;
	double now = comparison->diff.scales[SIDE_NOW].whole;
	char first[FIGURE_SIZE], second[FIGURE_SIZE];
	GString *text;

	if (comparison->diff.is_delta)
		return g_strdup_printf("%.0f rose and %.0f fell, net %+.0f, total %.0f", now,
				       before, now - before, now + before);
	if (!comparison->sides[SIDE_NOW].info->run->sides &&
	    (comparison->sides[SIDE_NOW].info->run->untimed ||
	     comparison->sides[SIDE_BEFORE].info->run->untimed))
		return g_strdup("by share, since one side has no duration");
	if (comparison->measure == MEASURE_SHARE)
		return g_strdup("by share");
	text = g_string_new(name_whole(comparison));
	g_string_append_printf(text, " %s before, %s now",
			       comparison_figure(first, comparison, before, 2),
			       comparison_figure(second, comparison, now, 2));
	if ((comparison->measure == MEASURE_SECONDS || comparison->measure == MEASURE_COUNT) &&
	    before > 0)
		g_string_append_printf(text, " (%.2f times)", now / before);
	return g_string_free(text, false);
}

static void list_renames(GPtrArray *pairs, GHashTable *renames)
{
	GHashTableIter iter;
	void *old, *new;

	for (g_hash_table_iter_init(&iter, renames); g_hash_table_iter_next(&iter, &old, &new);) {
		g_autofree char *pair = g_strconcat(old, " as ", new, NULL);

		if (!g_ptr_array_find_with_equal_func(pairs, pair, g_str_equal, NULL))
			g_ptr_array_add(pairs, g_steal_pointer(&pair));
	}
}

static bool is_process_listed(char **comms, char *name)
{
	return scan_comms_match(comms, &(struct task){ .comm = name });
}

/* --dsos takes names and paths. */
static bool is_object_listed(char **dsos, char *name)
{
	for (; *dsos; dsos++) {
		const char *slash = strrchr(*dsos, '/');

		if (!strcmp(slash ? slash + 1 : *dsos, name))
			return true;
	}
	return false;
}

/* Filters see the names as recorded, so one that has only one name of a pair empties a side. */
static void warn_of_filter(GString *text, GHashTable *renames, const char *flag, char **list,
			   bool (*is_listed)(char **list, char *name))
{
	GHashTableIter iter;
	void *old, *new;

	g_hash_table_iter_init(&iter, renames);
	while (list && g_hash_table_iter_next(&iter, &old, &new))
		if (is_listed(list, old) != is_listed(list, new))
			g_string_append_printf(text, " %s hides one side: give it both %s and %s.",
					       flag, (char *)old, (char *)new);
}

char *comparison_describe_renames(const struct comparison *comparison)
{
	const struct run_info *run = comparison->sides[SIDE_NOW].info->run;
	const struct row_filter *filter = &run->settings->rows.filter;
	g_autoptr(GPtrArray) pairs = g_ptr_array_new_with_free_func(g_free);
	GString *text;

	if (comparison->diff.objects) {
		list_renames(pairs, comparison->diff.objects);
		list_renames(pairs, comparison->diff.processes);
	}
	if (!pairs->len)
		return NULL;
	g_ptr_array_sort(pairs, compare_strings);
	text = g_string_new("Counting the baseline's ");
	for (size_t i = 0; i < MIN(pairs->len, RENAMES_TOLD_MAX); i++)
		g_string_append_printf(text, "%s%s", i ? ", " : "", (char *)pairs->pdata[i]);
	if (pairs->len > RENAMES_TOLD_MAX)
		g_string_append_printf(text, ", and %u more", pairs->len - RENAMES_TOLD_MAX);
	g_string_append_c(text, '.');
	warn_of_filter(text, comparison->diff.processes, "--comms", filter->comms,
		       is_process_listed);
	warn_of_filter(text, comparison->diff.objects, "--dsos", filter->dsos, is_object_listed);
	return g_string_free(text, false);
}

char *comparison_describe_few_matches(const struct comparison *comparison, const char *things,
				      const struct sort_order *sort)
{
	const struct run_info *now = comparison->sides[SIDE_NOW].info->run;
	const struct run_info *before = comparison->sides[SIDE_BEFORE].info->run;
	const char *hint = "Check that both are of the same program, with symbols.";

	if (!comparison->path || now->sides || comparison->diff.matched >= MATCHED_MIN)
		return NULL;
	if (sort && (sort_order_has(sort, SORT_PID) || sort_order_has(sort, SORT_TID)))
		hint = "Process and thread ids differ from run to run.";
	else if (now->untimed != before->untimed)
		hint = "Check the program, and give --inline only if the folded stacks were made with it.";
	return g_strdup_printf("Few %s match the baseline's: %d%% by weight. %s", things,
			       (int)(100 * comparison->diff.matched), hint);
}
