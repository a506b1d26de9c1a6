/* The menu that saves the window and its filter to a file. */
#include "display/screen/save_to_file.h"
#include "display/screen/ui_state.h"

static const struct choice {
	enum output_format format;
	const char *text;
} choices[] = {
	{ FORMAT_HTML, "html    a flame graph for any browser, in one file" },
	{ FORMAT_TEXT, "text    the table, as --batch prints it" },
	{ FORMAT_FOLDED, "folded  stacks for other tools" },
	{ FORMAT_PPROF, "pprof   a profile with labels, for go tool pprof, Parca or Pyroscope" },
};

#define CHOICE_COUNT ((int)G_N_ELEMENTS(choices))

static void save_update(struct ui_state *ui, struct history *history)
{
	g_autoptr(GError) error = NULL;
	enum output_format format = choices[ui->overlay_state.cursor.index].format;
	struct event_info info = *ui->info;
	struct run_info run = *info.run;
	g_autofree char *path = NULL;

	if (!ui->overlay_state.must_save)
		return;
	run.settings = ui->settings;
	info.run = &run;
	path = save_to_file(format, format == FORMAT_PPROF ? ui->info : &info, history, &ui->query,
			    ui->view == ui->tab ? ui->search->str : NULL, &error);
	if (path)
		ui_notify(ui, "Saved %s", path);
	else
		ui_notify(ui, "Not saved: %s", error->message);
	ui_close_overlay(ui);
}

static void save_draw(struct ui_state *ui, struct area area)
{
	struct list_cursor *cursor = &ui->overlay_state.cursor;

	cursor->y = area.top;
	list_cursor_fit(cursor, area.height, CHOICE_COUNT);
	for (int i = cursor->top; i < MIN(cursor->top + cursor->page, CHOICE_COUNT); i++) {
		int y = cursor->y + i - cursor->top;

		grid_put(area.grid, 2, y, area.grid->width, STYLE_PLAIN, choices[i].text);
		if (i == cursor->index)
			grid_paint(area.grid, y, STYLE_SELECTED);
	}
}

static void save_move(struct ui_state *ui, enum motion motion)
{
	list_cursor_move(&ui->overlay_state.cursor, motion, CHOICE_COUNT);
}

static void save_open(struct ui_state *ui)
{
	ui->overlay_state.must_save = ui->must_update = true;
}

static bool save_point(struct ui_state *ui, int x G_GNUC_UNUSED, int y)
{
	return list_cursor_point(&ui->overlay_state.cursor, y, CHOICE_COUNT);
}

const struct view_ops save_view = {
	.title = "Save this window as",
	.open_hint = "save",
	.update = save_update,
	.draw = save_draw,
	.move = save_move,
	.open = save_open,
	.back = ui_close_overlay,
	.point = save_point,
};
