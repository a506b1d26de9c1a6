#include "display/screen/pages/page.h"

#include "display/screen/wrap.h"

#define TEXT_WIDTH_MAX 120 /* longer lines are hard to read */
#define LABEL_MARGIN 2

int page_draw(struct scene *scene, struct area area,
	      void (*lay_out)(const struct scene *scene, struct page *page))
{
	struct cover_state *state = &scene->covering;
	struct page page = { .area.grid = area.grid };

	lay_out(scene, &page);
	state->positions = MAX(page.count - area.height, 0) + 1;
	caret_fit(&state->cursor, area.height, state->positions);
	page = (struct page){ .area = area, .skipped = state->cursor.index };
	lay_out(scene, &page);
	return page.count;
}

static void put(const struct page *page, int x, int room, enum style style, const char *text)
{
	int y = page->count - page->skipped;

	if (y >= 0 && y < page->area.height)
		grid_put(page->area.grid, x, page->area.top + y, room, style, text);
}

void page_add(struct page *page, int x, enum style style, const char *text)
{
	g_autoptr(GPtrArray) lines = g_ptr_array_new_with_free_func(g_free);
	int width = page->area.grid->width;

	wrap_text(lines, MIN(width, TEXT_WIDTH_MAX) - x, text);
	for (size_t i = 0; i < lines->len; i++, page->count++)
		put(page, x, width, style, lines->pdata[i]);
}

void page_add_labelled(struct page *page, const char *label, int x, const char *text)
{
	put(page, LABEL_MARGIN, x - LABEL_MARGIN - 1, STYLE_STRONG, label);
	page_add(page, x, STYLE_PLAIN, *text ? text : " ");
}

void page_move(struct scene *scene, enum motion motion)
{
	caret_move(&scene->covering.cursor, motion, scene->covering.positions);
}
