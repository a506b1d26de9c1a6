#include "display/batch/report_printer.h"

#include "display/batch/warnings.h"
#include "display/formats/format.h"
#include "display/formats/process_list.h"
#include "display/formats/text_call_graph.h"
#include "display/text/columns.h"
#include "display/text/figures.h"
#include "display/text/filter_description.h"
#include "live/codec/pprof_builder.h"
#include "live/history/history.h"

struct report_printer {
	const struct settings *settings;
	const struct event_info *info;
	const struct baseline_event *baseline; /* or NULL */
	const struct format *format;
	struct call_tree *stacks;      /* for a format that prints the whole run */
	struct pprof_builder *profile; /* with pprof, the first reporter has one for all events */
	struct long_report *summary;   /* for the others: the interval so far */
	struct long_report
		*names;		 /* with a baseline: of the report so far, for diff_match_names() */
	char *baseline_notes[2]; /* the first on renames and the first on few matches, as they came
				  */
	unsigned int baseline_note_count;
	unsigned int baseline_notes_told;
	bool noted_renames;
	bool noted_few_matches;
	struct task_table_builder *call; /* in its place, with --processes */
	struct warnings *warnings;
	unsigned int taskstats_problems;
	unsigned int taskstats_problems_told;
	struct report_losses untold; /* the worst since they were last told */
	bool had_losses;	     /* of its own event, in the interval so far */

	/* Of all its reports, for a format that has no place to tell what they leave out. */
	struct omitted_rows omitted;
	struct totals reported; /* only the weight */

	/* Of all events; only the first one's reporter counts them. */
	uint64_t lost;
	uint64_t throttled;
};

static const struct format pprof_format = {};

static const struct format *const formats[] = {
	[FORMAT_TEXT] = &text_format, [FORMAT_JSON] = &json_format,
	[FORMAT_TSV] = &tsv_format,   [FORMAT_FOLDED] = &folded_format,
	[FORMAT_HTML] = &html_format, [FORMAT_PPROF] = &pprof_format,
};

struct report_printer *report_printer_new(const struct event_info *info,
					  const struct baseline_event *baseline,
					  const struct report_printer *first)
{
	const struct settings *settings = info->run->settings;
	struct report_printer *report_printer = g_new0(struct report_printer, 1);

	report_printer->settings = settings;
	report_printer->info = info;
	report_printer->baseline = baseline;
	report_printer->format = formats[settings->output.format];
	report_printer->warnings = warnings_new(info, first ? first->warnings : NULL);
	if (report_printer->format->print_run)
		report_printer->stacks =
			call_tree_new(settings->stacks.enabled ? CALLS_MARK_ENDS : 0);
	if (report_printer->format == &pprof_format && !first)
		report_printer->profile =
			pprof_builder_new(info, PPROF_SUMMED,
					  &(struct query){ .filter = settings->rows.filter,
							   .sort = settings->rows.sort });
	return report_printer;
}

void report_printer_free(struct report_printer *report_printer)
{
	g_clear_pointer(&report_printer->stacks, call_tree_free);
	pprof_builder_free(report_printer->profile);
	g_clear_pointer(&report_printer->summary, long_report_free);
	if (report_printer->call)
		task_table_free(task_table_builder_finish(report_printer->call));
	g_clear_pointer(&report_printer->names, long_report_free);
	g_free(report_printer->baseline_notes[0]);
	g_free(report_printer->baseline_notes[1]);
	warnings_free(report_printer->warnings);
	g_free(report_printer);
}

void report_printer_print_heading(const struct report_printer *report_printer, GString *out)
{
	if (report_printer->settings->output.processes)
		process_list_print_heading(out, report_printer->info);
	else if (report_printer->format->print_heading)
		report_printer->format->print_heading(out, report_printer->info);
}

static enum tree_direction direction_of(const struct report_printer *report_printer)
{
	return report_printer->format->shows_callers
		       ? call_graph_direction(report_printer->settings)
		       : TREE_NONE;
}

static void note_omitted(struct report_printer *report_printer, struct omitted_rows omitted,
			 const struct totals *totals)
{
	report_printer->omitted.count += omitted.count;
	report_printer->omitted.self += omitted.self;
	report_printer->reported.weight += totals->weight;
}

static void print_table(struct report_printer *report_printer, GString *out,
			const struct table *table, const struct comparison *comparison)
{
	struct report report = { report_printer->settings, report_printer->info,
				 .totals = &table->totals, .comparison = comparison };
	g_autofree struct row *rows = format_choose_rows(report_printer->format, table, &report);

	report.callers = long_report_trees(report_printer->summary);
	if (table->totals.samples || report_printer->had_losses ||
	    !report_printer->info->from_wildcard)
		report_printer->format->print_interval(out, &report);
	report_printer->had_losses = false;
	note_omitted(report_printer, report.omitted, &table->totals);
}

static void add_names(struct report_printer *report_printer, struct history *history,
		      const struct query *query, bool last)
{
	const struct query of_names = diff_names_query(query);

	if (!report_printer->names)
		report_printer->names = long_report_new(&of_names, TREE_NONE);
	long_report_add(report_printer->names, history, query->from, query->to, last);
}

static struct comparison *begin_comparison(const struct report_printer *report_printer)
{
	const struct baseline_event *baseline = report_printer->baseline;
	const struct table *names = long_report_table(report_printer->names);

	return comparison_new(
		&(struct comparison_side){ report_printer->info, names->totals, names },
		&(struct comparison_side){ baseline->info,
					   (baseline->table ?: baseline->names)->totals,
					   baseline->names },
		baseline->path);
}

/* Takes over the note, which may be NULL. */
static void add_baseline_note(struct report_printer *report_printer, char *note, bool *noted)
{
	if (!note || *noted) {
		g_free(note);
		return;
	}
	report_printer->baseline_notes[report_printer->baseline_note_count++] = note;
	*noted = true;
}

/* `things` are what it has joined, and `sort` their keys or NULL. */
static void end_comparison(struct report_printer *report_printer, struct comparison *comparison,
			   const char *things, const struct sort_order *sort)
{
	add_baseline_note(report_printer, comparison_describe_renames(comparison),
			  &report_printer->noted_renames);
	add_baseline_note(report_printer, comparison_describe_few_matches(comparison, things, sort),
			  &report_printer->noted_few_matches);
	comparison_free(comparison);
	g_clear_pointer(&report_printer->names, long_report_free);
}

static void tell_baseline_notes(struct report_printer *report_printer)
{
	while (report_printer->baseline_notes_told < report_printer->baseline_note_count)
		g_message("%s",
			  report_printer->baseline_notes[report_printer->baseline_notes_told++]);
}

static void print_changes(struct report_printer *report_printer, GString *out,
			  const struct table *now)
{
	struct comparison *comparison = begin_comparison(report_printer);
	struct table *table = diff_tables(&comparison->diff, now, report_printer->baseline->table);

	print_table(report_printer, out, table, comparison);
	table_free(table);
	end_comparison(report_printer, comparison, "rows", &report_printer->settings->rows.sort);
}

static void note_report_losses(struct report_printer *report_printer)
{
	struct report_losses losses = long_report_losses(report_printer->summary);
	struct report_losses *untold = &report_printer->untold;

	untold->merged = MAX(untold->merged, losses.merged);
	untold->shortened = MAX(untold->shortened, losses.shortened);
}

static void tell_report_losses(struct report_printer *report_printer)
{
	g_autofree char *merged = merged_describe(report_printer->untold.merged);
	g_autofree char *shortened = shortened_describe(report_printer->untold.shortened);

	if (merged)
		g_message("%s", merged);
	if (shortened)
		g_message("%s", shortened);
	report_printer->untold = (struct report_losses){};
}

static void count_losses(struct report_printer *report_printer, const struct history *history,
			 const struct query *query)
{
	/* The first event also speaks for losses that may have been of any. */
	struct event_counts losses =
		history_count_losses(history, query->from, query->to, query->event ?: EVENT_ANY);

	report_printer->had_losses |= losses.lost || losses.throttled;
	if (query->event)
		return;
	report_printer->lost += losses.lost;
	report_printer->throttled += losses.throttled;
}

static struct query query_of(const struct report_printer *report_printer,
			     const struct interval *interval)
{
	const struct settings *settings = report_printer->settings;
	/* Limits can pass over top rows, so that lower ones move up. A hierarchy sums them all. */
	bool picky = settings->rows.percent_limit > 0 || settings->rows.min_samples ||
		     settings->rows.hierarchy || report_printer->baseline;

	return (struct query){
		.from = interval->from,
		.to = interval->to,
		.event = report_printer->info->index,
		.filter = settings->rows.filter,
		.sort = settings->rows.sort,
		.limit = picky ? 0 : settings->rows.limit,
		.children = figures_have_children(settings),
		.drop_inlined = report_printer->baseline && report_printer->baseline->drop_inlined,
	};
}

void report_printer_note_gaps(struct report_printer *report_printer, struct history *history,
			      const struct interval *interval)
{
	const struct query query = query_of(report_printer, interval);

	warnings_add(report_printer->warnings, history, &query);
}

static void list_processes(struct report_printer *report_printer, GString *out,
			   struct history *history, const struct query *query, bool whole)
{
	struct task_table *task_table;

	if (!report_printer->call)
		report_printer->call =
			task_table_builder_new(query, process_list_level(report_printer->settings));
	task_table_builder_add(report_printer->call, history, query->from, query->to);
	if (!whole)
		return;
	task_table = task_table_builder_finish(g_steal_pointer(&report_printer->call));
	if (task_table->totals.samples || !report_printer->info->from_wildcard)
		note_omitted(report_printer,
			     process_list_print(out, report_printer->info, task_table),
			     &task_table->totals);
	if (!query->event)
		report_printer->taskstats_problems |= task_table->gaps;
	task_table_free(task_table);
}

void report_printer_print_interval(struct report_printer *report_printer, GString *out,
				   struct history *history, const struct interval *interval)
{
	const struct query query = query_of(report_printer, interval);

	report_printer_note_gaps(report_printer, history, interval);
	count_losses(report_printer, history, &query);
	if (report_printer->baseline)
		add_names(report_printer, history, &query, interval->whole);
	if (report_printer->settings->output.processes) {
		list_processes(report_printer, out, history, &query, interval->whole);
		return;
	}
	if (report_printer->profile)
		pprof_builder_add(report_printer->profile, history, query.from, query.to);
	if (report_printer->format == &pprof_format)
		return;
	if (report_printer->stacks) {
		const struct query of_stacks = format_stack_query(report_printer->format, &query);

		call_tree_add(report_printer->stacks, history, &of_stacks);
		return;
	}
	if (!report_printer->summary)
		report_printer->summary = long_report_new(&query, direction_of(report_printer));
	long_report_add(report_printer->summary, history, query.from, query.to, interval->whole);
	if (!interval->whole)
		return;
	if (report_printer->baseline)
		print_changes(report_printer, out, long_report_table(report_printer->summary));
	else
		print_table(report_printer, out, long_report_table(report_printer->summary), NULL);
	note_report_losses(report_printer);
	g_clear_pointer(&report_printer->summary, long_report_free);
}

void report_printer_print_end(struct report_printer *report_printer, GString *out)
{
	g_autofree char *filter = filter_describe(
		&(struct query){ .filter = report_printer->settings->rows.filter }, NULL);
	struct stack_report report = { report_printer->settings, report_printer->info,
				       .filter = filter, .stacks = report_printer->stacks };

	if (report_printer->names && report_printer->baseline->stacks) {
		report.comparison = begin_comparison(report_printer);
		report.before = report_printer->baseline->stacks;
	}
	if (report_printer->stacks)
		report_printer->format->print_run(out, &report);
	if (report_printer->profile) {
		pprof_builder_name_filter(report_printer->profile, g_strdup(filter));
		pprof_builder_print(report_printer->profile, out);
	}
	if (report.comparison)
		end_comparison(report_printer, report.comparison, "frames", NULL);
}

bool report_printer_has_gaps_to_tell(const struct report_printer *report_printer)
{
	return warnings_is_ready(report_printer->warnings) ||
	       report_printer->baseline_note_count > report_printer->baseline_notes_told ||
	       report_printer->untold.merged > 0 || report_printer->untold.shortened > 0 ||
	       report_printer->taskstats_problems != report_printer->taskstats_problems_told;
}

static void tell_taskstats_problems(struct report_printer *report_printer)
{
	for (enum taskstats_problem gap = 0; gap < TASKSTATS_PROBLEM_COUNT; gap++)
		if (report_printer->taskstats_problems & ~report_printer->taskstats_problems_told &
		    1U << gap)
			g_message("%s", taskstats_problem_text(gap));
	report_printer->taskstats_problems_told = report_printer->taskstats_problems;
}

void report_printer_tell_gaps(struct report_printer *report_printer)
{
	tell_taskstats_problems(report_printer);
	tell_report_losses(report_printer);
	tell_baseline_notes(report_printer);
	if (warnings_is_ready(report_printer->warnings))
		warnings_tell(report_printer->warnings);
}

static void tell_omitted(const struct report_printer *report_printer)
{
	g_autofree char *words =
		omitted_describe(&report_printer->omitted, &report_printer->reported, 2);

	if (words && report_printer->info->run->event_count > 1)
		g_message("for %s, the reports leave out %s", report_printer->info->name, words);
	else if (words)
		g_message("the reports leave out %s", words);
}

void report_printer_tell_rest(struct report_printer *report_printer)
{
	tell_taskstats_problems(report_printer);
	tell_report_losses(report_printer);
	tell_baseline_notes(report_printer);
	warnings_tell(report_printer->warnings);
	if (report_printer->format->shows_losses)
		return;
	warnings_tell_idle(report_printer->warnings);
	tell_omitted(report_printer);
	if (report_printer->lost || report_printer->throttled) {
		g_autofree char *losses =
			figures_losses(report_printer->lost, report_printer->throttled);

		g_message("%s; try %s or a larger -m", losses,
			  report_printer->info->generic || report_printer->info->frequency
				  ? "a lower -F"
				  : "fewer events");
	}
}
