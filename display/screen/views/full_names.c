/* The overlay that shows the selected line's names in full. */
#include "display/screen/widgets/text_page.h"

#define TEXT_START 13

struct full_names {
	struct text_scroll scroll;
	struct row row; /* holds its names */
};

static void full_names_init(void *state, const struct ui_state *ui)
{
	struct row row;

	if (ui_selected(ui, &row))
		ui_hold_row(&((struct full_names *)state)->row, &row);
}

static void full_names_clear(void *state)
{
	ui_hold_row(&((struct full_names *)state)->row, NULL);
}

static void lay_out(const struct ui_state *ui, struct text_page *page)
{
	const struct full_names *view = ui_view_state(ui, &full_names_view);
	const struct row *row = &view->row;

	for (int key = 0; key < SORT_KEY_COUNT; key++)
		if (row->values[key])
			text_page_add_labelled(page, sort_key_describe(&ui->query.sort, key).title,
					       TEXT_START, row->values[key]);
}

static void full_names_draw(struct ui_state *ui, struct area area)
{
	if (!text_page_draw(ui, area, lay_out))
		ui_show_message(area, "Nothing is selected.");
}

const struct view_ops full_names_view = {
	.title = "Full names",
	.state_size = sizeof(struct full_names),
	.init = full_names_init,
	.clear = full_names_clear,
	.draw = full_names_draw,
	.move = text_page_move,
	.back = ui_close_overlay,
};
