/* The menu that saves the window and its filter to a file. */
#include "display/screen/export.h"
#include "display/screen/scene.h"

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

static void save_ask(struct scene *scene, struct history *history)
{
	g_autoptr(GError) error = NULL;
	enum output_format format = choices[scene->covering.cursor.index].format;
	struct session_info info = *scene->info;
	g_autofree char *path = NULL;

	if (!scene->covering.must_save)
		return;
	info.settings = scene->settings;
	path = export_save(format, format == FORMAT_PPROF ? scene->info : &info, history,
			   &scene->query, scene->view == scene->tab ? scene->search->str : NULL,
			   &error);
	if (path)
		scene_notify(scene, "Saved %s", path);
	else
		scene_notify(scene, "Not saved: %s", error->message);
	scene_uncover(scene);
}

static void save_draw(struct scene *scene, struct area area)
{
	struct caret *cursor = &scene->covering.cursor;

	cursor->y = area.top;
	caret_fit(cursor, area.height, CHOICE_COUNT);
	for (int i = cursor->top; i < MIN(cursor->top + cursor->page, CHOICE_COUNT); i++) {
		int y = cursor->y + i - cursor->top;

		grid_put(area.grid, 2, y, area.grid->width, STYLE_PLAIN, choices[i].text);
		if (i == cursor->index)
			grid_paint(area.grid, y, STYLE_SELECTED);
	}
}

static void save_move(struct scene *scene, enum motion motion)
{
	caret_move(&scene->covering.cursor, motion, CHOICE_COUNT);
}

static void save_open(struct scene *scene)
{
	scene->covering.must_save = scene->must_ask = true;
}

static bool save_point(struct scene *scene, int x G_GNUC_UNUSED, int y)
{
	return caret_point(&scene->covering.cursor, y, CHOICE_COUNT);
}

const struct view save_view = {
	.title = "Save this window as",
	.open_hint = "save",
	.ask = save_ask,
	.draw = save_draw,
	.move = save_move,
	.open = save_open,
	.back = scene_uncover,
	.point = save_point,
};
