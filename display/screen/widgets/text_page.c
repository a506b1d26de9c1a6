#include "display/screen/widgets/text_page.h"

#include "display/screen/widgets/wrap_text.h"

#define TEXT_WIDTH_MAX 120 /* longer lines are hard to read */
#define LABEL_MARGIN 2

int text_page_draw(struct ui_state *ui, struct area area,
		   void (*lay_out)(const struct ui_state *ui, struct text_page *page))
{
	return text_page_draw_columns(ui, area, 1, lay_out);
}

int text_page_draw_columns(struct ui_state *ui, struct area area, int columns,
			   void (*lay_out)(const struct ui_state *ui, struct text_page *page))
{
	struct text_scroll *state = ui_view_state(ui, ui->overlay);
	struct text_page page = { .area.grid = area.grid, .columns = columns };

	lay_out(ui, &page);
	state->positions = MAX(page.count - columns * area.height, 0) + 1;
	list_cursor_fit(&state->cursor, columns * area.height, state->positions);
	page = (struct text_page){ area, columns, .skipped = state->cursor.index };
	lay_out(ui, &page);
	return page.count;
}

static int column_width(const struct text_page *page)
{
	return page->area.grid->width / page->columns;
}

static void put(const struct text_page *page, int x, int room, enum style style, const char *text)
{
	int line = page->count - page->skipped, height = page->area.height;

	if (line >= 0 && line < page->columns * height)
		grid_put(page->area.grid, x + line / height * column_width(page),
			 page->area.top + line % height, room, style, text);
}

void text_page_add(struct text_page *page, int x, enum style style, const char *text)
{
	g_autoptr(GPtrArray) lines = g_ptr_array_new_with_free_func(g_free);
	int width = column_width(page);

	wrap_text(lines, MIN(width, TEXT_WIDTH_MAX) - x, text);
	for (size_t i = 0; i < lines->len; i++, page->count++)
		put(page, x, width, style, lines->pdata[i]);
}

void text_page_add_labelled(struct text_page *page, const char *label, int x, const char *text)
{
	put(page, LABEL_MARGIN, x - LABEL_MARGIN - 1, STYLE_STRONG, label);
	text_page_add(page, x, STYLE_PLAIN, *text ? text : " ");
}

void text_page_move(struct ui_state *ui, enum motion motion)
{
	struct text_scroll *state = ui_view_state(ui, ui->overlay);

	list_cursor_move(&state->cursor, motion, state->positions);
}
