#include <inttypes.h>
#include <string.h>

#include "display/batch/callers.h"
#include "display/batch/format.h"
#include "display/columns.h"
#include "display/escape.h"

#define GAP 2
#define FIGURE_WIDTH 7 /* of 100.00%, so that figures line up from report to report */
#define PADDED_MAX 60  /* a longer name shifts its own line rather than widen all */

struct layout {
	const struct report *report;
	struct columns columns;
	size_t widths[COLUMNS_MAX];
	GString *cell;
};

static void print_summary(GString *out, const struct report *report)
{
	const struct session_info *info = report->info;
	const struct totals *totals = report->totals;
	char figure[FIGURE_SIZE];

	g_string_append_printf(out, "%s  ", figures_time(figure, totals->wall_time));
	escape_text(out, info->host);
	g_string_append(out, "  ");
	escape_text(out, info->event);
	g_string_append_printf(out, " %s  %.3f s", figures_rate(figure, info),
			       (double)totals->span / NSEC_PER_SEC);
	g_string_append_printf(out, "  samples %" PRIu64 "  lost %" PRIu64 "  throttled %" PRIu64,
			       totals->samples, totals->lost, totals->throttled);
	if (!report->settings->input)
		g_string_append_printf(out, "  busy %.0f%% of %u CPU%s", 100 * totals->busy,
				       info->cpus, info->cpus == 1 ? "" : "s");
	if (report->settings->stacks.enabled && totals->samples)
		g_string_append_printf(
			out, "  stacks %.1f%% complete (%" PRIu64 " truncated, %" PRIu64 " broken)",
			figures_complete_stacks(totals), totals->stacks[STACK_TRUNCATED],
			totals->stacks[STACK_BROKEN]);
	if (info->dump_size)
		g_string_append_printf(out, "  dump %u", info->dump_size);
	g_string_append_c(out, '\n');
}

/* By Unicode's rules and not the locale's, so that a report is the same everywhere. */
static size_t width_of(const char *text)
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

/* Without a row, the title. Valid until the next call. */
static const char *cell_of(struct layout *layout, unsigned int index, const struct row *row)
{
	char figure[FIGURE_SIZE];

	if (!row)
		return layout->columns.at[index].title;
	escape_text(g_string_truncate(layout->cell, 0),
		    columns_cell(&layout->columns, index, layout->report->totals, row, figure));
	return layout->cell->str;
}

static size_t measure_column(struct layout *layout, unsigned int index)
{
	size_t widest = width_of(cell_of(layout, index, NULL));

	if (layout->columns.at[index].unit == UNIT_SHARE)
		return MAX(widest, FIGURE_WIDTH);
	for (size_t i = 0; i < layout->report->count; i++) {
		size_t width = width_of(cell_of(layout, index, &layout->report->rows[i]));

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

static void print_line(GString *out, struct layout *layout, const struct row *row)
{
	size_t owed = 0; /* spaces, held back so that no line ends in them */

	for (unsigned int i = 0; i < layout->columns.count; i++) {
		const char *cell = cell_of(layout, i, row);
		size_t width = width_of(cell);
		size_t slack = MAX(layout->widths[i], width) - width;
		bool right = column_aligns_right(&layout->columns.at[i]);

		pad(out, owed + (right ? slack : 0));
		g_string_append(out, cell);
		owed = GAP + (right ? 0 : slack);
	}
	g_string_append_c(out, '\n');
}

static void text_print(GString *out, const struct report *report)
{
	g_autoptr(GString) cell = g_string_new(NULL);
	struct layout layout = { .report = report, .cell = cell };

	columns_choose(&layout.columns, report->settings, report->info);
	for (unsigned int i = 0; i < layout.columns.count; i++)
		layout.widths[i] = measure_column(&layout, i);

	print_summary(out, report);
	if (report->count)
		print_line(out, &layout, NULL);
	for (size_t i = 0; i < report->count; i++) {
		print_line(out, &layout, &report->rows[i]);
		if (report->callers)
			callers_print(out, report->callers[i], report->totals->weight,
				      report->settings->graph.threshold);
	}
	g_string_append_c(out, '\n');
}

const struct format text_format = {
	.print_interval = text_print,
	.shows_callers = true,
	.shows_losses = true,
};
