#include <inttypes.h>

#include "display/batch/format.h"
#include "display/escape.h"
#include "display/figures.h"

static void tsv_print_heading(GString *out, const struct session_info *info)
{
	const struct settings *settings = info->settings;
	const struct sort_order *sort = &settings->rows.sort;

	g_string_append(out, "time\tevent\tself");
	if (figures_have_children(settings))
		g_string_append(out, "\tchildren");
	g_string_append(out, "\tsamples\tperiod");
	if (figures_print_rates(info))
		g_string_append(out, "\trate");
	for (unsigned int i = 0; i < sort->count; i++)
		g_string_append_printf(out, "\t%s", sort_key_describe(sort, sort->keys[i]).name);
	g_string_append_c(out, '\n');
}

static void print_row(GString *out, const struct report *report, const struct row *row)
{
	const struct sort_order *sort = &report->settings->rows.sort;
	uint64_t whole = report->totals->weight;

	g_string_append_printf(out, "\t%.2f", figures_percent(row->self, whole));
	if (figures_have_children(report->settings))
		g_string_append_printf(out, "\t%.2f", figures_percent(row->children, whole));
	g_string_append_printf(out, "\t%" PRIu64 "\t%" PRIu64, row->samples, row->self);
	if (figures_print_rates(report->info))
		g_string_append_printf(out, "\t%.2f",
				       figures_per_second(report->totals, row->self));

	for (unsigned int i = 0; i < sort->count; i++) {
		enum sort_key key = sort->keys[i];

		g_string_append_c(out, '\t');
		if (sort_key_describe(sort, key).numeric)
			g_string_append(out, row->values[key]);
		else
			escape_tsv(out, row->values[key]);
	}
}

static void tsv_print(GString *out, const struct report *report)
{
	char time[FIGURE_SIZE];

	figures_time(time, report->totals->wall_time);
	for (size_t i = 0; i < report->count; i++) {
		g_string_append(out, time);
		g_string_append_c(out, '\t');
		escape_tsv(out, report->info->event);
		print_row(out, report, &report->rows[i]);
		g_string_append_c(out, '\n');
	}
}

const struct format tsv_format = {
	.print_heading = tsv_print_heading,
	.print_interval = tsv_print,
};
