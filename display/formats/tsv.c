#include "display/formats/format.h"
#include "display/formats/process_list.h"
#include "display/formats/trace_line.h"
#include "display/text/columns.h"
#include "display/text/escape.h"

static const char *counts_of(const struct report *report)
{
	return figures_count_caveat(report->info, report->totals)
		       ?: report->info->period == 1 ? "exact"
						    : "sampled";
}

static void tsv_print_heading(GString *out, const struct event_info *info)
{
	struct columns columns;

	columns_choose_for_programs(&columns, &info->run->options, info);
	g_string_append(out, "time\tevent");
	for (const struct column *column = columns.at; column < columns.at + columns.count;
	     column++)
		escape_tsv(g_string_append_c(out, '\t'),
			   column->unit == UNIT_NAME ? format_key_name(info->run, column->name)
						     : column->name);
	if (info->run->settings->baseline || info->run->sides)
		g_string_append(out, "\tchange\tbefore\tnow\tmeasure");
	if (info->run->has_probes)
		g_string_append(out, "\tcounts");
	if (info->run->settings->baseline || info->run->sides)
		g_string_append(out, "\twithin_noise");
	g_string_append_c(out, '\n');
}

static void print_cell(GString *out, const struct columns *columns, const struct column *column,
		       const struct totals *totals, const struct row *row)
{
	char figure[FIGURE_SIZE];

	if (column->unit == UNIT_DURATION && !row->samples)
		return;
	if (column->unit == UNIT_SHARE)
		g_string_append(
			out,
			figures_fixed(figure, columns_share(columns, column, totals, row), 2, ""));
	else if (column->unit == UNIT_RATE)
		g_string_append_printf(out, "%.2f",
				       figures_per_second(totals, column->amount(row)));
	else if (column->unit == UNIT_COUNT || column->unit == UNIT_DURATION)
		g_string_append(out, columns_count(figure, columns, column, row));
	else if (column->numeric)
		g_string_append(out, row->values[column->key]);
	else
		escape_tsv(out, row->values[column->key]);
}

static void print_change(GString *out, const struct comparison *comparison, struct change change)
{
	const double figures[] = { change.now - change.before, change.before, change.now };
	char text[FIGURE_SIZE];

	for (size_t i = 0; i < G_N_ELEMENTS(figures); i++)
		g_string_append_printf(out, "\t%s",
				       comparison_number(text, comparison, figures[i]));
	g_string_append_printf(out, "\t%s", comparison_measure_name(comparison));
}

static void tsv_print(GString *out, const struct report *report)
{
	struct columns columns;
	char time[FIGURE_SIZE];

	columns_choose_for_programs(&columns, report->options, report->info);
	figures_time(time, report->totals->wall_time);
	for (size_t row = 0; row < report->count; row++) {
		g_string_append(out, time);
		escape_tsv(g_string_append_c(out, '\t'), report->info->name);
		for (unsigned int i = 0; i < columns.count; i++)
			print_cell(g_string_append_c(out, '\t'), &columns, &columns.at[i],
				   report->totals, &report->rows[row]);
		if (report->comparison)
			print_change(out, report->comparison, report->rows[row].change);
		if (report->info->run->has_probes)
			g_string_append_printf(out, "\t%s", counts_of(report));
		if (report->comparison)
			g_string_append_printf(
				out, "\t%d",
				diff_is_noise(&report->comparison->diff, report->rows[row].change));
		g_string_append_c(out, '\n');
	}
}

const struct format tsv_format = {
	.print_heading = tsv_print_heading,
	.print_interval = tsv_print,
	.print_processes_heading = process_list_print_tsv_heading,
	.print_processes = process_list_print_tsv,
	.trace = &trace_tsv_style,
};
