/*
 * What the page's profile tells of the run: of what it is, how it was sampled, and what it lacks.
 */
#include "display/formats/page_profile.h"
#include "display/text/diagnostic_advice.h"
#include "live/codec/pprof_keywords.h"
#include "live/store/weight_unit.h"

#define MISSING_MAX 20
#define PROGRAMS_MAX 3 /* in the heading of a run with -p or -t */

static int compare_names(const void *a, const void *b)
{
	return strcmp(*(const char *const *)a, *(const char *const *)b);
}

/* NULL if the stacks are of no command, of more than `most`, or of an unknown one. */
static char *list_commands(const struct call_tree *tree, size_t most)
{
	const char *names[PROGRAMS_MAX + 1] = { NULL };
	size_t count = 0;

	for (uint32_t i = CALL_ROOT + 1; i < tree->count; i++) {
		if (call_tree_parent(tree, i) != CALL_ROOT)
			continue;
		if (count == most || !strcmp(call_tree_location(tree, i)->symbol, NAME_UNKNOWN))
			return NULL;
		names[count++] = call_tree_location(tree, i)->symbol;
	}
	qsort(names, count, sizeof(*names), compare_names);
	return count ? g_strjoinv(", ", (char **)names) : NULL;
}

/* Arguments can hold secrets. The first field of folded stacks may be a whole command line. */
static char *find_program(const struct stack_report *report)
{
	const struct run_info *run = report->info->run;
	const struct target_settings *target = &run->settings->target;

	if (run->command_pid)
		return g_path_get_basename(target->command[0]);
	if (run->untimed || (run->cpu_wide && !run->foreign && !target->pids && !target->tids))
		return NULL;
	return list_commands(report->stacks, target->pids || target->tids ? PROGRAMS_MAX : 1);
}

/* Of the stacks whose innermost frame, or a caller, is JIT code without a name. */
static double share_of_unnamed_jit(const struct call_tree *tree, const char *command,
				   bool in_caller)
{
	g_autofree bool *chosen = g_new0(bool, tree->count);
	g_autofree bool *has_unnamed = g_new0(bool, tree->count);
	uint64_t weight = 0;

	for (uint32_t i = CALL_ROOT + 1; i < tree->count; i++) {
		const struct location *location = call_tree_location(tree, i);
		const uint32_t parent = call_tree_parent(tree, i);
		const bool unnamed =
			location->kind == FRAME_JIT && !strcmp(location->symbol, NAME_UNKNOWN);

		chosen[i] = parent == CALL_ROOT ? !command || !strcmp(location->symbol, command)
						: chosen[parent];
		has_unnamed[i] = unnamed || has_unnamed[parent];
		if (chosen[i] && (in_caller ? has_unnamed[parent] : unnamed))
			weight += call_tree_self(tree, i, SIDE_NOW)->weight;
	}
	return figures_percent(weight, tree->totals.weight) / 100;
}

/* What is still true of a problem in the finished page. */
static struct diagnostic settle(const struct stack_report *report, struct diagnostic problem)
{
	if (problem.reason == DIAG_NAME_LOADING && !report->served)
		problem.reason = DIAG_NAME_LATE;
	/* A map that came later has named past samples too. */
	if (advice_matters(&problem) &&
	    (problem.reason == DIAG_NO_JIT_MAP || problem.reason == DIAG_NOT_IN_JIT_MAP ||
	     problem.reason == DIAG_JIT_MAP_REFUSED)) {
		const bool by_thread = sort_order_command_key(&report->options->sort) == SORT_COMM;
		const double left = share_of_unnamed_jit(
			report->stacks, by_thread ? NULL : problem.subject, problem.in_caller);

		problem.share = MIN(problem.share, left);
	}
	return problem;
}

static void print_missing(GString *out, const struct stack_report *report)
{
	const struct event_info *info = report->info;
	g_autoptr(GPtrArray) lines = g_ptr_array_new_with_free_func(g_free);

	for (size_t i = 0; report->served && report->served->notes && report->served->notes[i]; i++)
		g_ptr_array_add(lines, g_strdup(report->served->notes[i]));
	if (info->status->shortfall)
		g_ptr_array_add(lines, g_strdup(info->status->shortfall));
	if (info->status->input_filter)
		g_ptr_array_add(lines, advice_recorded_filter(info->status->input_filter));
	for (size_t i = 0; report->gaps && i < report->gaps->list->len; i++) {
		const struct diagnostic problem =
			settle(report, *(struct diagnostic *)report->gaps->list->pdata[i]);

		if (lines->len < MISSING_MAX && advice_matters(&problem)) {
			g_autofree char *finding = advice_finding(&problem, info);
			g_autofree char *cure = advice_cure(&problem, info, NULL);

			g_ptr_array_add(lines, g_strjoin(" ", finding, cure, NULL));
		}
	}
	g_string_append(out, ",\n\"missing\":[");
	for (size_t i = 0; i < lines->len; i++)
		page_print_string(out, i ? "," : "", lines->pdata[i]);
	g_string_append_c(out, ']');
}

/* Stacks can start within a window. */
static bool has_stacks(const struct stack_report *report)
{
	const uint64_t *ends = report->stacks->totals.stacks;

	return report->options->stacks.enabled || ends[STACK_COMPLETE];
}

static void print_heading(GString *out, const struct stack_report *report)
{
	const struct totals *totals = &report->stacks->totals;
	g_autofree char *program = find_program(report);
	g_autofree char *idle = omitted_describe_idle(totals);
	g_autofree char *shortened = shortened_describe(call_tree_shortened(report->stacks));
	g_autoptr(GString) summary = g_string_new(NULL);

	text_print_summary(summary,
			   &(struct report){ report->options, report->info, .totals = totals });
	if (idle)
		g_string_append_printf(summary, "  %s", idle);
	if (program)
		page_print_string(out, ",\"program\":", program);
	page_print_string(out, ",\"event\":", report->info->name);
	page_print_string(out, ",\"summary\":", summary->str);
	if (shortened)
		page_print_string(out, ",\"shortened\":", shortened);
	page_print_string(out, ",\"filter\":", report->filter ?: "");
	page_print_flag(out, ",\"stacks\":", has_stacks(report));
	if (report->state)
		page_print_string(out, ",\"state\":", report->state);
}

/* How weights become the figures that are shown. */
static void print_scales(GString *out, const struct stack_report *report)
{
	const struct event_info *info = report->info;
	const struct totals *totals = &report->stacks->totals;
	const bool is_delta = report->comparison && report->comparison->diff.is_delta;

	page_print_count(out, ",\n\"weight\":",
			 totals->weight + (is_delta ? report->before->totals.weight : 0));
	page_print_count(out, ",\"samples\":", totals->samples);
	/* The percent of a core that an amount of 1 is. */
	if (figures_know_cpu(info))
		page_print_real(out, ",\"cpu\":", figures_cpu(info, totals, 1));
	else
		g_string_append(out, ",\"cpu\":null");
	page_print_string(out, ",\"unit\":", figures_count_events(info) ? "events" : "samples");
	if (figures_estimate_cpu(info))
		page_print_flag(out, ",\"cpuEstimated\":", true);
	if (info->has_waits)
		page_print_string(out, ",\"time\":", info->is_sum ? "wall time" : "waiting");
	page_print_flag(out, ",\"fixedPeriod\":", info->period);
	page_print_real(
		out, ",\"sampleWeight\":",
		comparison_sample_weight(&(struct comparison_side){ info, .totals = *totals }));
}

/* A download from the page has the same figures as ktop's own folded stacks and pprof. */
static void print_sampling(GString *out, const struct stack_report *report)
{
	const struct event_info *info = report->info;
	const struct totals *totals = &report->stacks->totals;

	page_print_real(out, ",\n\"recorded\":{\"seconds\":", (double)totals->span / NSEC_PER_SEC);
	page_print_count(out, ",\"ticks\":", totals->ticks);
	page_print_count(out, ",\"cpuTime\":", totals->cpu_time);
	page_print_count(out, ",\"lost\":", totals->lost);
	page_print_count(out, ",\"throttled\":", totals->throttled);

	page_print_count(out, "},\n\"sampling\":{\"frequency\":", info->frequency);
	page_print_count(out, ",\"period\":", info->period);
	page_print_flag(out, ",\"weighsTime\":", info->weighs_time);
	page_print_flag(out, ",\"tellsCpu\":", info->tells_cpu_time);
	page_print_flag(out, ",\"generic\":", info->generic);
	page_print_flag(out, ",\"hasWaits\":", info->has_waits);
	page_print_flag(out, ",\"isSum\":", info->is_sum);
	page_print_flag(out, ",\"lowerBound\":", info->lower_bound);
	page_print_flag(
		out, ",\"estimated\":", totals->unwatched && !totals_are_multiplexed(totals, info));
	if (info->unit)
		page_print_string(out, ",\"unit\":", info->unit);
	page_print_count(out, ",\"decimals\":", unit_decimals(info->unit));
	if (has_stacks(report))
		page_print_string(
			out, ",\"method\":", pprof_stack_methods[report->options->stacks.method]);
	page_print_count(out, ",\"cpus\":", info->status->cpus);
	g_string_append_c(out, '}');
}

void page_context_print(GString *out, const struct stack_report *report)
{
	print_heading(out, report);
	print_missing(out, report);
	print_scales(out, report);
	print_sampling(out, report);
}
