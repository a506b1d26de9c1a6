#include "display/batch/report_printer.h"

#include "display/batch/warnings.h"
#include "display/formats/format.h"
#include "display/formats/process_list.h"
#include "display/formats/text_call_graph.h"
#include "display/text/columns.h"
#include "display/text/figures.h"
#include "display/text/filter_description.h"
#include "display/text/process_totals.h"
#include "live/history/history.h"
#include "live/query/slow_calls.h"

struct report_printer {
	const struct report_options *options;
	const struct event_info *info;
	const struct baseline_event *baseline; /* or NULL */
	const struct format *format;

	/* The report so far is in one of these. */
	void *run_sum;			   /* for a format that prints the whole run */
	struct long_report *summary;	   /* for the others */
	struct process_weights *processes; /* beside it, if the report opens with their totals */
	struct task_table_builder *tasks;  /* with --processes */
	struct slow_calls *slow_calls;	   /* beside the summary, with --latency */
	bool had_losses;		   /* of its own event, in the interval so far */

	/* With a baseline. There is at most one note on renames and one on few matches. */
	struct long_report *names; /* of the report so far, for diff_match_names() */
	char *baseline_notes[2];
	unsigned int baseline_note_count;
	unsigned int baseline_notes_told;
	bool noted_renames;
	bool noted_few_matches;

	struct warnings *warnings;
	unsigned int taskstats_problems;
	unsigned int taskstats_problems_told;
	struct report_losses untold; /* the worst since the last warning */

	/* Rows left out of all reports so far, for a format that cannot show that itself. */
	struct omitted_rows omitted;
	struct totals reported; /* only the weight */

	/* Summed over all events, and only by the first event's printer. */
	uint64_t lost;
	uint64_t throttled;
};

static struct query query_of(const struct report_printer *printer, const struct interval *interval)
{
	const struct report_options *options = printer->options;
	/* A limit may hide top rows, so that lower ones move up, and a hierarchy sums all rows. */
	bool needs_all_rows = options->settings->rows.percent_limit > 0 ||
			      options->settings->rows.min_samples || options->hierarchy ||
			      printer->baseline;

	return (struct query){
		.from = interval->from,
		.to = interval->to,
		.event = printer->info->index,
		.filter = options->settings->rows.filter,
		.sort = options->sort,
		.limit = needs_all_rows ? 0 : options->limit,
		.children = figures_have_children(options),
		.by_application = options->settings->output.format == FORMAT_TEXT &&
				  !options->settings->annotate.symbol && !printer->baseline,
		.drop_inlined = printer->baseline && printer->baseline->drop_inlined,
	};
}

struct report_printer *report_printer_new(const struct event_info *info,
					  const struct baseline_event *baseline,
					  const struct report_printer *first)
{
	const struct settings *settings = info->run->settings;
	struct report_printer *printer = g_new0(struct report_printer, 1);

	printer->options = &info->run->options;
	printer->info = info;
	printer->baseline = baseline;
	printer->format = formats[settings->output.format];
	printer->warnings = warnings_new(info, first ? first->warnings : NULL);
	if (printer->format->whole_run &&
	    !(first && format_can(settings->output.format, FORMAT_ALL_EVENTS))) {
		const struct query query = query_of(printer, &(struct interval){});

		printer->run_sum = printer->format->whole_run->begin(printer->format, info, &query);
	}
	return printer;
}

void report_printer_free(struct report_printer *printer)
{
	if (printer->run_sum)
		printer->format->whole_run->free(printer->run_sum);
	g_clear_pointer(&printer->summary, long_report_free);
	g_clear_pointer(&printer->processes, process_weights_free);
	slow_calls_free(printer->slow_calls);
	if (printer->tasks)
		task_table_free(task_table_builder_finish(printer->tasks));
	g_clear_pointer(&printer->names, long_report_free);
	g_free(printer->baseline_notes[0]);
	g_free(printer->baseline_notes[1]);
	warnings_free(printer->warnings);
	g_free(printer);
}

void report_printer_print_heading(const struct report_printer *printer, GString *out)
{
	void (*print)(GString *, const struct event_info *) =
		printer->options->settings->output.processes
			? printer->format->print_processes_heading
			: printer->format->print_heading;

	if (print)
		print(out, printer->info);
}

static enum tree_direction direction_of(const struct report_printer *printer)
{
	/* The callers of a delta's row would be only those that rose. */
	if (printer->info->run->sides == SIDES_DELTA)
		return TREE_NONE;
	return printer->format->shows_callers ? call_graph_direction(printer->options) : TREE_NONE;
}

static void note_omitted(struct report_printer *printer, struct omitted_rows omitted,
			 const struct totals *totals)
{
	printer->omitted.count += omitted.count;
	printer->omitted.self += omitted.self;
	printer->reported.weight += totals->weight;
}

static void print_table(struct report_printer *printer, GString *out, const struct table *table,
			const struct comparison *comparison)
{
	struct report report = { printer->options, printer->info, .totals = &table->totals,
				 .comparison = comparison };
	struct row *rows = format_choose_rows(printer->format, table, &report);

	report.callers = long_report_trees(printer->summary);
	report.processes = printer->processes;
	report.slow_calls = printer->slow_calls;
	if (table->totals.samples || printer->had_losses || !printer->info->from_wildcard)
		printer->format->print_interval(out, &report);
	printer->had_losses = false;
	note_omitted(printer, report.omitted, &table->totals);
	g_free(rows);
}

static void add_names(struct report_printer *printer, struct history *history,
		      const struct query *query, bool last)
{
	const struct query of_names = diff_names_query(query);

	if (!printer->names)
		printer->names = long_report_new(&of_names, TREE_NONE);
	long_report_add(printer->names, history, query->from, query->to, last);
}

static void add_processes(struct report_printer *printer, struct history *history,
			  const struct query *query, bool last)
{
	if (!printer->format->shows_process_totals || printer->baseline ||
	    !process_totals_apply(query, printer->info))
		return;
	if (!printer->processes)
		printer->processes = process_weights_new();
	process_weights_add(printer->processes, history, query);
	if (last)
		process_weights_finish(printer->processes);
}

static struct comparison *begin_comparison(const struct report_printer *printer)
{
	const struct baseline_event *baseline = printer->baseline;
	const struct table *names = long_report_table(printer->names);

	return comparison_new(&(struct comparison_side){ printer->info, names->totals, names },
			      &(struct comparison_side){
				      baseline->info, (baseline->table ?: baseline->names)->totals,
				      baseline->names },
			      baseline->path);
}

/* Takes over the note, which may be NULL. */
static void add_baseline_note(struct report_printer *printer, char *note, bool *noted)
{
	if (!note || *noted) {
		g_free(note);
		return;
	}
	printer->baseline_notes[printer->baseline_note_count++] = note;
	*noted = true;
}

/* `things` are what it has joined, and `sort` their keys or NULL. */
static void end_comparison(struct report_printer *printer, struct comparison *comparison,
			   const char *things, const struct sort_order *sort)
{
	add_baseline_note(printer, comparison_describe_renames(comparison),
			  &printer->noted_renames);
	add_baseline_note(printer, comparison_describe_few_matches(comparison, things, sort),
			  &printer->noted_few_matches);
	comparison_free(comparison);
	g_clear_pointer(&printer->names, long_report_free);
}

static void tell_baseline_notes(struct report_printer *printer)
{
	while (printer->baseline_notes_told < printer->baseline_note_count)
		g_message("%s", printer->baseline_notes[printer->baseline_notes_told++]);
}

static void print_changes(struct report_printer *printer, GString *out, const struct table *now)
{
	struct comparison *comparison = begin_comparison(printer);
	struct table *table = diff_tables(&comparison->diff, now, printer->baseline->table);

	print_table(printer, out, table, comparison);
	table_free(table);
	end_comparison(printer, comparison, "rows", &printer->options->sort);
}

static void note_report_losses(struct report_printer *printer)
{
	struct report_losses losses = long_report_losses(printer->summary);
	struct report_losses *untold = &printer->untold;

	untold->merged = MAX(untold->merged, losses.merged);
	untold->shortened = MAX(untold->shortened, losses.shortened);
}

static void tell_report_losses(struct report_printer *printer)
{
	g_autofree char *merged = merged_describe(printer->untold.merged);
	g_autofree char *shortened = shortened_describe(printer->untold.shortened);

	if (merged)
		g_message("%s", merged);
	if (shortened)
		g_message("%s", shortened);
	printer->untold = (struct report_losses){};
}

static void count_losses(struct report_printer *printer, const struct history *history,
			 const struct query *query)
{
	/* Losses that cannot be attributed to an event count for the first. */
	struct event_counts losses =
		history_count_losses(history, query->from, query->to, query->event ?: EVENT_ANY);

	printer->had_losses |= losses.lost || losses.throttled;
	if (query->event)
		return;
	printer->lost += losses.lost;
	printer->throttled += losses.throttled;
}

void report_printer_diagnose(struct report_printer *printer, struct history *history,
			     const struct interval *interval)
{
	const struct query query = query_of(printer, interval);

	warnings_add(printer->warnings, history, &query);
}

static void list_processes(struct report_printer *printer, GString *out, struct history *history,
			   const struct query *query, bool whole)
{
	struct task_table *task_table;

	if (!printer->tasks)
		printer->tasks =
			task_table_builder_new(query, process_list_level(printer->options));
	task_table_builder_add(printer->tasks, history, query->from, query->to);
	if (!whole)
		return;
	task_table = task_table_builder_finish(g_steal_pointer(&printer->tasks));
	if (task_table->totals.samples || !printer->info->from_wildcard)
		note_omitted(printer, process_list_print(out, printer->info, task_table),
			     &task_table->totals);
	if (!query->event)
		printer->taskstats_problems |= task_table->problems;
	task_table_free(task_table);
}

void report_printer_print_interval(struct report_printer *printer, GString *out,
				   struct history *history, const struct interval *interval)
{
	const struct query query = query_of(printer, interval);

	report_printer_diagnose(printer, history, interval);
	count_losses(printer, history, &query);
	if (printer->baseline)
		add_names(printer, history, &query, interval->whole);
	if (printer->options->settings->output.processes) {
		list_processes(printer, out, history, &query, interval->whole);
		return;
	}
	if (printer->run_sum)
		printer->format->whole_run->add(printer->run_sum, history, query.from, query.to);
	if (printer->format->whole_run)
		return;
	if (!printer->summary) {
		printer->summary = long_report_new(&query, direction_of(printer));
		long_report_set_threshold(printer->summary,
					  call_graph_row_threshold(printer->options));
	}
	long_report_add(printer->summary, history, query.from, query.to, interval->whole);
	add_processes(printer, history, &query, interval->whole);
	if (printer->info->times_calls) {
		printer->slow_calls = printer->slow_calls ?: slow_calls_new();
		slow_calls_add(printer->slow_calls, history, &query, NULL);
	}
	if (!interval->whole)
		return;
	if (printer->baseline)
		print_changes(printer, out, long_report_table(printer->summary));
	else
		print_table(printer, out, long_report_table(printer->summary), NULL);
	note_report_losses(printer);
	g_clear_pointer(&printer->slow_calls, slow_calls_free);
	g_clear_pointer(&printer->summary, long_report_free);
	g_clear_pointer(&printer->processes, process_weights_free);
}

void report_printer_print_end(struct report_printer *printer, GString *out)
{
	g_autofree char *filter = filter_describe(
		&(struct query){ .filter = printer->options->settings->rows.filter }, NULL);
	struct diagnostics *gaps = warnings_sum_up(printer->warnings);
	struct stack_report report = { printer->options, printer->info, .filter = filter,
				       .gaps = gaps };

	if (printer->names && printer->baseline->stacks) {
		report.comparison = begin_comparison(printer);
		report.before = printer->baseline->stacks;
	}
	if (printer->run_sum)
		printer->untold.shortened =
			printer->format->whole_run->print(out, printer->run_sum, &report);
	if (report.comparison)
		end_comparison(printer, report.comparison, "frames", NULL);
	diagnostics_free(gaps);
}

bool report_printer_has_warnings(const struct report_printer *printer)
{
	return warnings_is_ready(printer->warnings) ||
	       printer->baseline_note_count > printer->baseline_notes_told ||
	       printer->untold.merged > 0 || printer->untold.shortened > 0 ||
	       printer->taskstats_problems != printer->taskstats_problems_told;
}

static void tell_taskstats_problems(struct report_printer *printer)
{
	for (enum taskstats_problem problem = 0; problem < TASKSTATS_PROBLEM_COUNT; problem++)
		if (printer->taskstats_problems & ~printer->taskstats_problems_told & 1U << problem)
			g_message("%s", taskstats_problem_text(problem));
	printer->taskstats_problems_told = printer->taskstats_problems;
}

void report_printer_warn(struct report_printer *printer)
{
	tell_taskstats_problems(printer);
	tell_report_losses(printer);
	tell_baseline_notes(printer);
	if (warnings_is_ready(printer->warnings))
		warnings_tell(printer->warnings);
}

static void tell_omitted(const struct report_printer *printer)
{
	g_autofree char *words =
		omitted_describe(&printer->omitted, printer->info, &printer->reported, 2);

	if (words && printer->info->run->event_count > 1)
		g_message("for %s, the reports leave out %s", printer->info->name, words);
	else if (words)
		g_message("the reports leave out %s", words);
}

void report_printer_tell_rest(struct report_printer *printer)
{
	tell_taskstats_problems(printer);
	tell_report_losses(printer);
	tell_baseline_notes(printer);
	warnings_tell(printer->warnings);
	if (printer->format->shows_losses)
		return;
	warnings_tell_idle(printer->warnings);
	tell_omitted(printer);
	if (printer->lost || printer->throttled) {
		g_autofree char *losses = figures_losses(printer->lost, printer->throttled);

		g_message("%s; try %s or a larger -m", losses,
			  printer->info->generic || printer->info->frequency ? "a lower -F"
									     : "fewer events");
	}
}
