/* The menu that saves the window and its filter to a file. */
#include "display/formats/page_state.h"
#include "display/screen/compare_mode.h"
#include "display/screen/save_to_file.h"

/* The format on that line of the menu, counted from 0; or OUTPUT_FORMAT_COUNT. */
static enum output_format format_at(int line)
{
	enum output_format format = 0;

	while (format < OUTPUT_FORMAT_COUNT && format_infos[format].menu.line != line + 1)
		format++;
	return format;
}

static int line_count(void)
{
	int count = 0;

	while (format_at(count) != OUTPUT_FORMAT_COUNT)
		count++;
	return count;
}

struct save_menu {
	struct list_cursor cursor;
	bool must_save; /* at the next update, which has the history */
};

static struct save_menu *state_of(const struct ui_state *ui)
{
	return ui_view_state(ui, &save_view);
}

static char *page_fragment(const struct ui_state *ui, const char *search)
{
	struct page_state page = { .view = "functions", .search = search };
	struct row row;

	if (ui_selected(ui, &row)) {
		page.function = row.values[SORT_SYMBOL];
		page.object = row.values[SORT_DSO];
	}
	if (ui->view->set_page)
		ui->view->set_page(ui, &page);
	return page_state_fragment(&page);
}

static void save_update(struct ui_state *ui, struct history *history)
{
	g_autoptr(GError) error = NULL;
	enum output_format format = format_at(state_of(ui)->cursor.index);
	struct event_info info = *ui->info;
	struct run_info run = *info.run;
	struct saved_view view = { .search = ui->view == ui->tab ? ui->search->str : NULL };
	const bool compares = format == FORMAT_HTML && ui->baseline.marked;
	g_autofree char *fragment = NULL;
	g_autofree char *path = NULL;

	if (!state_of(ui)->must_save)
		return;
	run.options = ui->options;
	info.run = &run;
	fragment = page_fragment(ui, view.search);
	view.fragment = fragment;
	if (compares)
		view.comparison = compare_mode_for_page(ui, history, &view.before);
	path = save_to_file(format, format_can(format, FORMAT_ALL_EVENTS) ? ui->info : &info,
			    history, &ui->query, &view, &error);
	if (path)
		ui_notify(ui, "Saved %s%s", path,
			  compares && !view.comparison
				  ? ", but stacks are missing for the comparison"
				  : "");
	else
		ui_notify(ui, "Not saved: %s", error->message);
	comparison_free(view.comparison);
	call_tree_free(view.before);
	ui_close_overlay(ui);
}

static void save_draw(struct ui_state *ui, struct area area)
{
	struct list_cursor *cursor = &state_of(ui)->cursor;

	cursor->y = area.top;
	list_cursor_fit(cursor, area.height, line_count());
	for (int i = cursor->top; i < MIN(cursor->top + cursor->page, line_count()); i++) {
		const struct format_info *format = &format_infos[format_at(i)];
		g_autofree char *text =
			g_strdup_printf("%-7s %s", format->name, format->menu.description);
		int y = cursor->y + i - cursor->top;

		grid_put(area.grid, 2, y, area.grid->width, STYLE_PLAIN, text);
		if (i == cursor->index)
			grid_paint(area.grid, y, STYLE_SELECTED);
	}
}

static void save_move(struct ui_state *ui, enum motion motion)
{
	list_cursor_move(&state_of(ui)->cursor, motion, line_count());
}

static void save_open(struct ui_state *ui)
{
	state_of(ui)->must_save = ui->must_update = true;
}

static bool save_point(struct ui_state *ui, int x G_GNUC_UNUSED, int y)
{
	return list_cursor_point(&state_of(ui)->cursor, y, line_count());
}

const struct view_ops save_view = {
	.title = "Save this window as",
	.state_size = sizeof(struct save_menu),
	.open_hint = "save",
	.update = save_update,
	.draw = save_draw,
	.move = save_move,
	.open = save_open,
	.back = ui_close_overlay,
	.point = save_point,
};
