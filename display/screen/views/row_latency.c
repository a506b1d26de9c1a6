/* The overlay that shows the histogram and the slowest calls of the selected row of --latency. */
#include "display/screen/widgets/text_page.h"
#include "display/text/call_lines.h"

struct row_latency {
	struct text_scroll scroll;
	struct row row; /* held */
	struct slow_calls *calls;
};

static struct row_latency *state_of(const struct ui_state *ui)
{
	return ui_view_state(ui, &row_latency_view);
}

static void row_latency_init(void *state, const struct ui_state *ui)
{
	struct row row;

	if (ui_selected(ui, &row))
		ui_hold_row(&((struct row_latency *)state)->row, &row);
}

static void row_latency_clear(void *state)
{
	struct row_latency *view = state;

	ui_hold_row(&view->row, NULL);
	slow_calls_free(view->calls);
}

static void row_latency_update(struct ui_state *ui, struct history *history)
{
	struct table *table = query_table(history, &ui->query);
	struct row_latency *view = state_of(ui);
	struct row now = view->row;

	now.times = NULL;
	for (size_t i = 0; i < table->count; i++)
		if (row_equal(&table->rows[i], &now))
			now = table->rows[i];
	ui_hold_row(&view->row, &now);
	table_free(table);
	slow_calls_free(view->calls);
	view->calls = slow_calls_new();
	slow_calls_add(view->calls, history, &ui->query, &view->row);
}

static void add_line(void *data, int indent, bool is_title, const char *text)
{
	struct text_page *page = data;

	if (*text || page->count)
		text_page_add(page, 1 + indent, is_title ? STYLE_STRONG : STYLE_PLAIN,
			      *text ? text : " ");
}

static void lay_out(const struct ui_state *ui, struct text_page *page)
{
	const struct row_latency *view = state_of(ui);
	const struct line_sink sink = { add_line, page };

	call_lines_histogram(&sink, &ui->query.sort, &view->row);
	if (view->calls)
		call_lines_slowest(&sink, view->calls);
}

static void row_latency_draw(struct ui_state *ui, struct area area)
{
	if (!text_page_draw(ui, area, lay_out))
		ui_show_message(area, "This row has no calls in this window.");
}

const struct view_ops row_latency_view = {
	.title = "Slowest calls",
	.state_size = sizeof(struct row_latency),
	.init = row_latency_init,
	.clear = row_latency_clear,
	.update = row_latency_update,
	.draw = row_latency_draw,
	.move = text_page_move,
	.back = ui_close_overlay,
};
