/* The page that has the selected line's names in full. */
#include "display/screen/widgets/text_page.h"

#define TEXT_START 13

static void lay_out(const struct ui_state *ui, struct text_page *page)
{
	const struct row *row = &ui->overlay_state.subject;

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
	.draw = full_names_draw,
	.move = text_page_move,
	.back = ui_close_overlay,
};
