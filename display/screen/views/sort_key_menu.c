/* The menu of sort keys: those that every event has, then the event's own. */
#include "display/screen/ui_state.h"

#define NAME_START 7

static struct list_cursor *cursor_of(const struct ui_state *ui)
{
	return ui_view_state(ui, &sort_menu_view);
}

static int count_choices(const struct ui_state *ui)
{
	return SORT_PAYLOAD + (int)g_strv_length((char **)ui->info->own_keys);
}

static const char *name_of(const struct ui_state *ui, int choice)
{
	return choice < SORT_PAYLOAD ? sort_keys[choice].name
				     : ui->info->own_keys[choice - SORT_PAYLOAD];
}

static enum sort_key key_of(const struct ui_state *ui, int choice)
{
	if (choice < SORT_PAYLOAD)
		return choice;
	return sort_order_find_payload_key(&ui->options.sort, name_of(ui, choice));
}

static void sort_menu_draw(struct ui_state *ui, struct area area)
{
	const struct sort_order *sort = &ui->options.sort;
	struct list_cursor *cursor = cursor_of(ui);
	struct grid *grid = area.grid;
	int count = count_choices(ui);

	cursor->y = area.top + (area.height > 1);
	list_cursor_fit(cursor, area.top + area.height - cursor->y, count);
	if (area.height > 1)
		grid_put(grid, 1, area.top, grid->width, STYLE_FAINT,
			 "The columns stand in the order of the numbers.");
	for (int choice = cursor->top; choice < MIN(cursor->top + cursor->page, count); choice++) {
		int y = cursor->y + choice - cursor->top;
		char place[FIGURE_SIZE] = "[ ]";

		for (unsigned int i = 0; i < sort->count; i++)
			if (sort->keys[i] == key_of(ui, choice))
				g_snprintf(place, sizeof(place), "[%u]", i + 1);
		grid_put(grid, 2, y, grid->width, STYLE_STRONG, place);
		grid_put(grid, NAME_START, y, grid->width, STYLE_PLAIN, name_of(ui, choice));
		if (choice == cursor->index)
			grid_paint(grid, y, STYLE_SELECTED);
	}
}

static void sort_menu_move(struct ui_state *ui, enum motion motion)
{
	list_cursor_move(cursor_of(ui), motion, count_choices(ui));
}

static void sort_menu_toggle(struct ui_state *ui)
{
	struct sort_order *sort = &ui->options.sort;
	int choice = cursor_of(ui)->index;
	enum sort_key key = key_of(ui, choice);

	if (key == SORT_KEY_COUNT)
		ui_notify(ui, "At most %d keys may be an event's own.", SORT_PAYLOAD_KEYS_MAX);
	else if (!sort_order_has(sort, key) && key >= SORT_PAYLOAD)
		sort_order_add_payload_key(sort, key, name_of(ui, choice));
	else if (!sort_order_has(sort, key))
		sort_order_insert(sort, key);
	else if (sort->count > 1)
		sort_order_remove(sort, key);
	else
		ui_notify(ui, "One key must stay; add another first.");
	ui->must_update = true;
}

static bool sort_menu_point(struct ui_state *ui, int x G_GNUC_UNUSED, int y)
{
	if (list_cursor_point(cursor_of(ui), y, count_choices(ui)))
		sort_menu_toggle(ui);
	return false;
}

const struct view_ops sort_menu_view = {
	.title = "Group rows by",
	.state_size = sizeof(struct list_cursor),
	.open_hint = "add or drop",
	.draw = sort_menu_draw,
	.move = sort_menu_move,
	.open = sort_menu_toggle,
	.back = ui_close_overlay,
	.point = sort_menu_point,
};
