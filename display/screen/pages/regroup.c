/* The menu of sort keys. A change takes effect at once, on the whole history. */
#include "display/screen/scene.h"

#define NAME_START 7

static void regroup_draw(struct scene *scene, struct area area)
{
	const struct sort_order *sort = &scene->settings->rows.sort;
	struct caret *cursor = &scene->covering.cursor;
	struct grid *grid = area.grid;

	cursor->y = area.top + (area.height > 1);
	caret_fit(cursor, area.top + area.height - cursor->y, SORT_KEY_COUNT);
	if (area.height > 1)
		grid_put(grid, 1, area.top, grid->width, STYLE_FAINT,
			 "The columns stand in the order of the numbers.");
	for (int key = cursor->top; key < MIN(cursor->top + cursor->page, SORT_KEY_COUNT); key++) {
		int y = cursor->y + key - cursor->top;
		char place[FIGURE_SIZE] = "[ ]";

		for (unsigned int i = 0; i < sort->count; i++)
			if (sort->keys[i] == (enum sort_key)key)
				g_snprintf(place, sizeof(place), "[%u]", i + 1);
		grid_put(grid, 2, y, grid->width, STYLE_STRONG, place);
		grid_put(grid, NAME_START, y, grid->width, STYLE_PLAIN, sort_keys[key].name);
		if (key == cursor->index)
			grid_paint(grid, y, STYLE_SELECTED);
	}
}

static void regroup_move(struct scene *scene, enum motion motion)
{
	caret_move(&scene->covering.cursor, motion, SORT_KEY_COUNT);
}

/* A key of the task goes before those of the code, where one would type it. */
static void add_key(struct sort_order *sort, enum sort_key key)
{
	unsigned int at = sort->count++;

	for (; at && key < SORT_DSO && sort->keys[at - 1] >= SORT_DSO; at--)
		sort->keys[at] = sort->keys[at - 1];
	sort->keys[at] = key;
}

static void regroup_toggle(struct scene *scene)
{
	struct sort_order *sort = &scene->settings->rows.sort;
	enum sort_key key = scene->covering.cursor.index;

	if (!sort_order_has(sort, key))
		add_key(sort, key);
	else if (sort->count > 1)
		sort_order_remove(sort, key);
	else
		scene_notify(scene, "One key must stay; add another first.");
	scene->must_ask = true;
}

static bool regroup_point(struct scene *scene, int x G_GNUC_UNUSED, int y)
{
	if (caret_point(&scene->covering.cursor, y, SORT_KEY_COUNT))
		regroup_toggle(scene);
	return false;
}

const struct view regroup_view = {
	.title = "Group rows by",
	.open_hint = "add or drop",
	.draw = regroup_draw,
	.move = regroup_move,
	.open = regroup_toggle,
	.back = scene_uncover,
	.point = regroup_point,
};
