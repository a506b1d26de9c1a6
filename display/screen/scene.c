#include "display/screen/scene.h"

#include "display/screen/frame/baseline.h"
#include "display/screen/frame/frame.h"
#include "display/screen/frame/window.h"
#include "display/screen/frame/zoom.h"
#include "display/screen/stacks/call_tree.h"
#include "display/screen/stacks/flame.h"
#include "display/screen/tables/calls.h"
#include "display/screen/tables/functions.h"

#define HOT_PERCENT 5
#define WARM_PERCENT 0.5

struct scene *scene_new(const struct settings *settings, const struct session_info *info)
{
	struct scene *scene = g_new0(struct scene, 1);

	scene->settings = settings;
	scene->info = info;
	scene->query.filter = settings->rows.filter;
	scene->query.sort = settings->rows.sort;
	scene->query.children = figures_have_children(settings);
	scene->window = settings->time.window;
	scene->must_ask = true;
	scene->view = &functions_view;
	scene->search = g_string_new(NULL);
	functions_init(scene);
	calls_init(scene);
	scene->call_tree = call_tree_new();
	scene->flame = flame_new();
	return scene;
}

void scene_free(struct scene *scene)
{
	while (zoom_out(scene))
		;
	g_clear_pointer(&scene->timeline, timeline_free);
	flame_free(scene->flame);
	call_tree_free(scene->call_tree);
	calls_release(scene);
	functions_release(scene);
	g_clear_pointer(&scene->table, table_free);
	g_clear_pointer(&scene->gaps, gaps_free);
	g_string_free(scene->search, true);
	g_free(scene);
}

static void ask_gaps(struct scene *scene, struct history *history)
{
	struct query query = scene->query;

	/* Only that page tells of callers, so only it pays for the walk. */
	query.children = scene->cover == &missing_view;
	g_clear_pointer(&scene->gaps, gaps_free);
	scene->gaps = gaps_new();
	gaps_add(scene->gaps, history, &query, scene->info);
}

void scene_follow(struct scene *scene, const struct history *history, uint64_t newest)
{
	g_clear_pointer(&scene->timeline, timeline_free);
	scene->timeline = timeline_new(history);
	scene->newest = newest;
	scene->must_ask |= !scene->frozen && newest != scene->query.to;
}

void scene_ask(struct scene *scene, struct history *history)
{
	window_place(scene);
	g_clear_pointer(&scene->table, table_free);
	scene->table = query_table(history, &scene->query);
	baseline_compare(scene, history);
	ask_gaps(scene, history);
	functions_arrange(scene);
	if (scene->view->ask)
		scene->view->ask(scene, history);
	scene->must_ask = false;
}

void scene_draw(struct scene *scene, struct grid *grid)
{
	grid_clear(grid);
	scene_front(scene)->draw(scene, frame_draw(scene, grid));
}

const struct view *scene_front(const struct scene *scene)
{
	return scene->cover ?: scene->view;
}

void scene_hold_row(struct row *held, const struct row *row)
{
	struct row old = *held;

	*held = row ? *row : (struct row){};
	row_acquire_values(held);
	row_release_values(&old);
}

bool scene_name_matches(const char *name, const char *wanted)
{
	g_autofree char *valid = NULL;
	g_autofree char *folded = NULL;

	if (g_str_is_ascii(name))
		return strcasestr(name, wanted);
	valid = g_utf8_make_valid(name, -1);
	folded = g_utf8_casefold(valid, -1);
	return strstr(folded, wanted);
}

enum style scene_share_style(const struct scene *scene, uint64_t weight)
{
	double percent = figures_percent(weight, scene->table->totals.weight);

	if (percent >= HOT_PERCENT)
		return STYLE_HOT;
	return percent >= WARM_PERCENT ? STYLE_WARM : STYLE_PLAIN;
}

enum style scene_code_style(enum code_kind kind)
{
	return kind == CODE_KERNEL ? STYLE_KERNEL : STYLE_PLAIN;
}

void scene_say(struct area area, const char *text)
{
	if (area.height > 0)
		grid_put(area.grid, 1, area.top + MIN(area.height - 1, 2), area.grid->width,
			 STYLE_PLAIN, text);
}

void scene_explain(const struct scene *scene, struct area area, const char *otherwise)
{
	const struct totals *totals = &scene->table->totals;

	if (totals->samples)
		scene_say(area, otherwise);
	else if (totals->span)
		scene_say(area, "No samples in this window.");
	else if (scene->frozen)
		scene_say(area, "The history does not hold this window. Press l to go live.");
	else
		scene_say(area, "Waiting for the first samples.");
}
