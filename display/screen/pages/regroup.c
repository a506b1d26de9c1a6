/* The menu of sort keys: those that every event has, then the event's own. */
#include "display/screen/scene.h"

#define NAME_START 7

static int count_choices(const struct scene *scene)
{
	return SORT_PAYLOAD + (int)g_strv_length((char **)scene->info->own_keys);
}

static const char *name_of(const struct scene *scene, int choice)
{
	return choice < SORT_PAYLOAD ? sort_keys[choice].name
				     : scene->info->own_keys[choice - SORT_PAYLOAD];
}

static enum sort_key key_of(const struct scene *scene, int choice)
{
	if (choice < SORT_PAYLOAD)
		return choice;
	return sort_order_find_payload_key(&scene->settings->rows.sort, name_of(scene, choice));
}

static void regroup_draw(struct scene *scene, struct area area)
{
	const struct sort_order *sort = &scene->settings->rows.sort;
	struct caret *cursor = &scene->covering.cursor;
	struct grid *grid = area.grid;
	int count = count_choices(scene);

	cursor->y = area.top + (area.height > 1);
	caret_fit(cursor, area.top + area.height - cursor->y, count);
	if (area.height > 1)
		grid_put(grid, 1, area.top, grid->width, STYLE_FAINT,
			 "The columns stand in the order of the numbers.");
	for (int choice = cursor->top; choice < MIN(cursor->top + cursor->page, count); choice++) {
		int y = cursor->y + choice - cursor->top;
		char place[FIGURE_SIZE] = "[ ]";

		for (unsigned int i = 0; i < sort->count; i++)
			if (sort->keys[i] == key_of(scene, choice))
				g_snprintf(place, sizeof(place), "[%u]", i + 1);
		grid_put(grid, 2, y, grid->width, STYLE_STRONG, place);
		grid_put(grid, NAME_START, y, grid->width, STYLE_PLAIN, name_of(scene, choice));
		if (choice == cursor->index)
			grid_paint(grid, y, STYLE_SELECTED);
	}
}

static void regroup_move(struct scene *scene, enum motion motion)
{
	caret_move(&scene->covering.cursor, motion, count_choices(scene));
}

static void regroup_toggle(struct scene *scene)
{
	struct sort_order *sort = &scene->settings->rows.sort;
	int choice = scene->covering.cursor.index;
	enum sort_key key = key_of(scene, choice);

	if (key == SORT_KEY_COUNT)
		scene_notify(scene, "At most %d keys may be an event's own.",
			     SORT_PAYLOAD_KEYS_MAX);
	else if (!sort_order_has(sort, key) && key >= SORT_PAYLOAD)
		sort_order_add_payload_key(sort, key, name_of(scene, choice));
	else if (!sort_order_has(sort, key))
		sort_order_insert(sort, key);
	else if (sort->count > 1)
		sort_order_remove(sort, key);
	else
		scene_notify(scene, "One key must stay; add another first.");
	scene->must_ask = true;
}

static bool regroup_point(struct scene *scene, int x G_GNUC_UNUSED, int y)
{
	if (caret_point(&scene->covering.cursor, y, count_choices(scene)))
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
