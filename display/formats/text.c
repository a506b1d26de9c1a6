#include <inttypes.h>

#include "display/formats/format.h"
#include "display/formats/process_list.h"
#include "display/formats/text_call_graph.h"
#include "display/formats/timed_calls.h"
#include "display/formats/trace_line.h"
#include "display/text/escape.h"
#include "display/text/hierarchy.h"
#include "display/text/process_totals.h"

#define TITLES SIZE_MAX /* in place of the number of a line */

#define GAP 2
#define LEVEL_WIDTH 3
#define FIGURE_WIDTH 7 /* of 100.00%, so that figures line up from report to report */
#define PADDED_MAX 60  /* a longer name shifts its own line rather than widen all */

struct layout {
	const struct report *report;
	GArray *nested; /* the lines of a hierarchy; if NULL, each row is a line */
	size_t lines;
	struct omitted_rows omitted;
	struct columns columns;
	size_t widths[COLUMNS_MAX];
	GString *cell;
};

void text_print_summary(GString *out, const struct report *report)
{
	const struct event_info *info = report->info;
	const struct totals *totals = report->totals;
	char figure[FIGURE_SIZE];

	g_string_append_printf(out, "%s  ", figures_time(figure, totals->wall_time));
	escape_text(out, info->run->host);
	g_string_append(out, "  ");
	escape_text(out, info->name);
	g_string_append_printf(out, " %s", figures_rate(figure, info, totals));
	if (!info->run->untimed)
		g_string_append_printf(out, "  %.3f s", (double)totals->span / NSEC_PER_SEC);
	if (info->run->sides != SIDES_DELTA)
		g_string_append_printf(out, "  samples %" PRIu64, totals->samples);
	if (!info->run->foreign)
		g_string_append_printf(out, "  lost %" PRIu64, totals->lost);
	if (totals->throttled)
		g_string_append_printf(out, "  skipped %" PRIu64, totals->throttled);
	if (info->run->measured_busy)
		g_string_append_printf(out, "  busy %.0f%% of %u CPU%s", 100 * totals->busy,
				       info->status->cpus, info->status->cpus == 1 ? "" : "s");
	if (report->options->stacks.enabled && figures_know_stack_ends(info, totals))
		g_string_append_printf(
			out, "  stacks %.1f%% complete (%" PRIu64 " truncated, %" PRIu64 " broken)",
			figures_complete_stacks(totals), totals->stacks[STACK_TRUNCATED],
			totals->stacks[STACK_BROKEN]);
	if (totals->partial)
		g_string_append_printf(out, "  partial %.1f%% of time",
				       figures_percent(totals->partial, totals->weight));
	if (info->status->dump_size)
		g_string_append_printf(out, "  dump %u", info->status->dump_size);
}

void text_print_baseline(GString *out, const struct comparison *comparison)
{
	const struct event_info *info = comparison->sides[SIDE_BEFORE].info;
	const struct totals *totals = &comparison->sides[SIDE_BEFORE].totals;
	g_autofree char *whole = comparison_describe_whole(comparison);
	char figure[FIGURE_SIZE];

	escape_text(g_string_append(out, comparison->diff.is_delta ? "delta "
					 : info->run->sides	   ? "against the first counts of "
					 : comparison->path	   ? "against "
								   : "against the time up to "),
		    comparison->path ?: figures_time(figure, totals->wall_time));
	escape_text(g_string_append(out, "  "), info->name);
	if (figures_count_caveat(info, totals))
		g_string_append_printf(out, " %s", figures_rate(figure, info, totals));
	if (!info->run->untimed)
		g_string_append_printf(out, "  %.3f s  samples %" PRIu64 "  lost %" PRIu64,
				       (double)totals->span / NSEC_PER_SEC, totals->samples,
				       totals->lost);
	g_string_append_printf(out, "  %s", whole);
}

void text_print_omitted(GString *out, const struct omitted_rows *omitted,
			const struct event_info *info, const struct totals *totals)
{
	g_autofree char *words = omitted_describe(omitted, info, totals, 2);
	g_autofree char *idle = omitted_describe_idle(totals);

	if (idle)
		g_string_append_printf(out, "... %s\n", idle);
	if (words)
		g_string_append_printf(out, "... %s\n", words);
}

size_t text_width(const char *text)
{
	size_t width = 0;

	for (; *text; text = g_utf8_next_char(text)) {
		gunichar character = g_utf8_get_char(text);

		if (character < 0x80)
			width++;
		else if (!g_unichar_iszerowidth(character))
			width += g_unichar_iswide(character) ? 2 : 1;
	}
	return width;
}

static const struct hierarchy_line *nested_line(const struct layout *layout, size_t line)
{
	return &g_array_index(layout->nested, struct hierarchy_line, line);
}

/* In a hierarchy all keys share one column, each level further in. */
static void write_nested_names(struct layout *layout, size_t line)
{
	const struct sort_order *sort = &layout->report->options->sort;

	if (line == TITLES) {
		for (unsigned int i = 0; i < sort->count; i++)
			escape_text(g_string_append(layout->cell, i ? " / " : ""),
				    sort_key_describe(sort, sort->keys[i]).title);
		return;
	}
	g_string_append_printf(layout->cell, "%*s", nested_line(layout, line)->level * LEVEL_WIDTH,
			       "");
	escape_text(layout->cell, nested_line(layout, line)->value);
}

/* Valid until the next call. */
static const char *cell_of(struct layout *layout, unsigned int index, size_t line)
{
	const struct columns *columns = &layout->columns;
	const struct report *report = layout->report;
	GString *cell = g_string_truncate(layout->cell, 0);
	char figure[FIGURE_SIZE];

	if (layout->nested && columns->at[index].unit == UNIT_NAME)
		write_nested_names(layout, line);
	else if (line == TITLES)
		escape_text(cell, columns->at[index].title);
	else if (layout->nested)
		g_string_append(cell, hierarchy_cell(columns, index, report->totals,
						     nested_line(layout, line), figure));
	else
		escape_text(cell, columns_cell(columns, index, report->totals, &report->rows[line],
					       figure));
	return cell->str;
}

static size_t measure_column(struct layout *layout, unsigned int index)
{
	size_t widest = text_width(cell_of(layout, index, TITLES));

	if (layout->columns.at[index].unit == UNIT_SHARE)
		return MAX(widest,
			   FIGURE_WIDTH + (layout->report->info->run->sides == SIDES_DELTA));
	for (size_t i = 0; i < layout->lines; i++) {
		size_t width = text_width(cell_of(layout, index, i));

		if (width > widest && width <= PADDED_MAX)
			widest = width;
	}
	return widest;
}

static void pad(GString *out, size_t spaces)
{
	while (spaces--)
		g_string_append_c(out, ' ');
}

static void print_line(GString *out, struct layout *layout, size_t line)
{
	size_t owed = 0; /* spaces, held back so that no line ends in them */

	for (unsigned int i = 0; i < layout->columns.count; i++) {
		const char *cell = cell_of(layout, i, line);
		size_t width = text_width(cell);
		size_t slack = MAX(layout->widths[i], width) - width;
		const struct column *column = &layout->columns.at[i];
		bool right =
			layout->nested ? column->unit != UNIT_NAME : column_aligns_right(column);

		pad(out, owed + (right ? slack : 0));
		g_string_append(out, cell);
		owed = GAP + (right ? 0 : slack);
	}
	g_string_append_c(out, '\n');
}

static void nest_rows(struct layout *layout)
{
	const struct report *report = layout->report;
	g_autofree const struct row **rows = g_new(const struct row *, report->count);

	for (size_t i = 0; i < report->count; i++)
		rows[i] = &report->rows[i];
	layout->nested = hierarchy_nest(rows, report->count, &report->options->sort,
					report->comparison ? layout->columns.at : NULL);
	layout->omitted = hierarchy_trim(layout->nested, report->options, report->totals,
					 report->comparison, report->options->limit);
	layout->lines = layout->nested->len;
	layout->columns.count -= report->options->sort.count - 1;
}

static void print_callers(GString *out, const struct layout *layout, size_t line)
{
	const struct report *report = layout->report;
	size_t row =
		layout->nested ? (size_t)(nested_line(layout, line)->first - report->rows) : line;

	if (report->callers && (!layout->nested || nested_line(layout, line)->is_leaf))
		call_graph_print(out, report->options, report->rows[row].values[SORT_SYMBOL],
				 report->callers->calls,
				 row_trees_top(report->callers, &report->rows[row]),
				 report->totals->weight);
}

static bool has_noise(const struct layout *layout)
{
	const struct report *report = layout->report;

	for (size_t line = 0; report->comparison && line < layout->lines; line++) {
		const struct row *row =
			layout->nested ? &nested_line(layout, line)->sums : &report->rows[line];

		if (diff_is_noise(&report->comparison->diff, row->change))
			return true;
	}
	return false;
}

static void text_print(GString *out, const struct report *report)
{
	g_autofree char *processes =
		report->processes ? process_totals_describe(report->processes, report->info->run)
				  : NULL;
	g_autoptr(GString) cell = g_string_new(NULL);
	struct layout layout = {
		.report = report, .lines = report->count, .omitted = report->omitted, .cell = cell
	};

	columns_choose(&layout.columns, report->options, report->info);
	if (report->comparison)
		columns_lead_with_change(&layout.columns, report->comparison, false);
	if (report->options->hierarchy)
		nest_rows(&layout);
	for (unsigned int i = 0; i < layout.columns.count; i++)
		layout.widths[i] = measure_column(&layout, i);

	text_print_summary(out, report);
	g_string_append_c(out, '\n');
	if (report->comparison) {
		text_print_baseline(out, report->comparison);
		g_string_append_c(out, '\n');
	}
	if (processes)
		g_string_append_printf(out, "by process: %s\n", processes);
	if (layout.lines)
		print_line(out, &layout, TITLES);
	for (size_t line = 0; line < layout.lines; line++) {
		print_line(out, &layout, line);
		print_callers(out, &layout, line);
	}
	if (has_noise(&layout))
		g_string_append(out, "... " NOISE_MARK
				     " marks a change that is within sampling noise\n");
	text_print_omitted(out, &layout.omitted, report->info, report->totals);
	if (report->slow_calls)
		timed_calls_print_text(out, report);
	g_string_append_c(out, '\n');
	g_clear_pointer(&layout.nested, g_array_unref);
}

const struct format text_format = {
	.print_interval = text_print,
	.print_processes = process_list_print_text,
	.print_annotation = annotation_print_text,
	.print_findings = findings_print_text,
	.trace = &trace_text_style,
	.shows_callers = true,
	.shows_process_totals = true,
	.shows_losses = true,
	.nests = true,
};
