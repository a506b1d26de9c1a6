#include "display/screen/views/function_columns.h"

#include <math.h>
#include <string.h>

#include "display/screen/compare_mode.h"
#include "display/screen/time_bar.h"

#define PERCENT_WIDTH 6	   /* of 100.0% */
#define NOTABLE_CHANGE 1.0 /* percent */
#define HEADROOM 1.4	   /* a full bar would touch the row above */
#define FAINT_PERCENT 5
#define LEVEL_INDENT 2
#define SOURCE_TREND (-1)

void layout_clear(struct layout *layout)
{
	g_free(layout->nested_title);
	trends_free(layout->trends);
}

static void add(struct layout *layout, int source, const char *title, enum cell_kind kind,
		int width)
{
	layout->sources[layout->widget.count] = source;
	table_widget_add_column(&layout->widget, title, kind, width);
}

static void add_nested_names(struct layout *layout, unsigned int first)
{
	GString *title = g_string_new(NULL);

	for (unsigned int i = first; i < layout->columns.count; i++)
		g_string_append_printf(title, "%s%s", i > first ? " / " : "",
				       layout->columns.at[i].title);
	g_free(layout->nested_title);
	layout->nested_title = g_string_free(title, false);
	add(layout, first, layout->nested_title, CELL_SYMBOL, 0);
}

static void build_table_widget(struct layout *layout)
{
	const struct column *at = layout->columns.at;
	unsigned int i = 0;

	layout->widget = (struct table_widget){ .cursor = layout->widget.cursor };
	for (; at[i].unit != UNIT_NAME; i++)
		if (!layout->nested || column_adds_up(&at[i]))
			add(layout, i, at[i].title, CELL_FIGURE,
			    at[i].unit == UNIT_COUNT ? 0 : PERCENT_WIDTH);
	if (layout->nested) {
		add_nested_names(layout, i);
		return;
	}
	add(layout, SOURCE_TREND, "Trend", CELL_EXTRA, TREND_STEPS);
	for (; i < layout->columns.count; i++) {
		enum cell_kind kind = at[i].key == SORT_SYMBOL ? CELL_SYMBOL : CELL_NAME;

		add(layout, i, at[i].title, column_aligns_right(&at[i]) ? CELL_NUMBER : kind, 0);
	}
}

static bool have_same_titles(const struct columns *a, const struct columns *b)
{
	for (unsigned int i = 0; a->count == b->count && i < a->count; i++)
		if (strcmp(a->at[i].title, b->at[i].title) || a->at[i].key != b->at[i].key)
			return false;
	return a->count == b->count;
}

/* The user's choice of order stays, unless a baseline has come to lead. */
static void choose_columns(struct layout *layout, const struct ui_state *ui)
{
	const char *sorted = layout->widget.count ? layout_sorted_column(layout)->title : "";
	bool compared = layout->columns.at[0].unit == UNIT_CHANGE;
	struct columns columns;

	columns_choose(&columns, ui->settings, ui->info);
	if (ui->baseline.marked)
		columns_lead_with_change(&columns, compare_mode_measure(ui), false);
	layout->columns.info = ui->info;
	layout->columns.measure = columns.measure;
	if (have_same_titles(&columns, &layout->columns) &&
	    layout->nested == ui->settings->rows.hierarchy)
		return;
	layout->columns = columns;
	layout->nested = ui->settings->rows.hierarchy;
	build_table_widget(layout);
	for (int i = 0; compared == ui->baseline.marked && i < layout->widget.count; i++)
		if (!strcmp(layout->widget.columns[i].title, sorted))
			layout->widget.sorted_by = i;
}

/* Whole slices, and together no less than the window. */
static uint64_t trend_step(const struct ui_state *ui)
{
	uint64_t slice = MIN(ui->settings->time.refresh, NSEC_PER_SEC);
	uint64_t length = ui->totals.span, all;

	/* An archive may have gaps, and steps longer than a second. */
	if (ui->info->run->resolved && ui->timeline) {
		slice = ui->timeline->resolution;
		length = ui->query.to - CLAMP(ui->timeline->from, ui->query.from, ui->query.to);
	}
	all = TREND_STEPS * slice;
	return MAX((length + all - 1) / all, 1) * slice;
}

/* A zoom into a small process leaves only small shares. */
static bool is_faint(const struct ui_state *ui, const struct table *table)
{
	return ui->zoomed.count && table->count &&
	       figures_percent(table->rows[0].self, table->totals.weight) < FAINT_PERCENT;
}

void layout_update(struct layout *layout, const struct ui_state *ui, struct history *history,
		   const struct table *table)
{
	choose_columns(layout, ui);
	layout->columns.decimals = is_faint(ui, table) ? 2 : 1;
	g_clear_pointer(&layout->trends, trends_free);
	if (!layout->nested)
		layout->trends = query_trends(history, &ui->query, trend_step(ui));
}

const struct column *layout_sorted_column(const struct layout *layout)
{
	return &layout->columns.at[layout->sources[layout->widget.sorted_by]];
}

/* Each row has a scale of its own. A step without samples is blank. */
static void fill_trend(const struct trends *trends, const struct row *row, struct table_cell *cell)
{
	double loads[TREND_STEPS], peak = 0;

	trends_read(trends, row, loads);
	for (int step = 0; step < TREND_STEPS; step++)
		peak = MAX(peak, loads[step]);
	for (int step = 0; step < TREND_STEPS; step++)
		g_strlcat(cell->figure,
			  loads[step] > 0 ? time_bar_glyph(loads[step], peak * HEADROOM) : " ",
			  sizeof(cell->figure));
	cell->text = cell->figure;
	cell->style = STYLE_FAINT;
}

static enum style name_style(enum sort_key key, const struct row *row)
{
	return key == SORT_DSO || key == SORT_SYMBOL ? ui_code_style(row->kind) : STYLE_PLAIN;
}

static enum style style_of(const struct ui_state *ui, const struct column *column,
			   const struct row *row)
{
	if (column->unit == UNIT_CHANGE && fabs(row->change) >= NOTABLE_CHANGE)
		return row->change > 0 ? STYLE_HOT : STYLE_FALLEN;
	if (column->unit == UNIT_SHARE)
		return ui_share_style(ui, column->amount(row));
	return column->unit == UNIT_NAME ? name_style(column->key, row) : STYLE_PLAIN;
}

void layout_fill(const struct layout *layout, const struct ui_state *ui,
		 const struct hierarchy_line *line, int index, struct table_cell *cell)
{
	int source = layout->sources[index];

	if (source == SOURCE_TREND) {
		fill_trend(layout->trends, &line->sums, cell);
	} else if (layout->nested && layout->columns.at[source].unit == UNIT_NAME) {
		cell->text = line->value;
		cell->indent = (int)line->level * LEVEL_INDENT;
		cell->style = name_style(line->key, line->first);
	} else {
		cell->text = columns_cell(&layout->columns, source, &ui->totals, &line->sums,
					  cell->figure);
		cell->style = style_of(ui, &layout->columns.at[source], &line->sums);
	}
}
