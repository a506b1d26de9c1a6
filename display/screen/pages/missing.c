#include "display/advice.h"
#include "display/screen/scene.h"
#include "display/screen/wrap.h"

#define MARGIN 1
#define CURE_MARGIN 5
#define TEXT_WIDTH_MAX 120 /* longer lines are hard to read */
#define GAPS_MAX 100

struct page {
	struct area area;
	int skipped; /* lines above the area */
	int count;
};

static void add_text(struct page *page, int x, enum style style, const char *text)
{
	g_autoptr(GPtrArray) lines = g_ptr_array_new_with_free_func(g_free);
	struct grid *grid = page->area.grid;

	wrap_text(lines, MIN(grid->width, TEXT_WIDTH_MAX) - x, text);
	for (size_t i = 0; i < lines->len; i++) {
		int y = page->count++ - page->skipped;

		if (y >= 0 && y < page->area.height)
			grid_put(grid, x, page->area.top + y, grid->width, style, lines->pdata[i]);
	}
}

/* Returns how many lines there are, in sight or not. */
static int lay_out(const struct scene *scene, struct page page)
{
	const GPtrArray *gaps = scene->gaps->list;

	for (size_t i = 0; i < MIN(gaps->len, GAPS_MAX); i++) {
		const struct gap *gap = gaps->pdata[i];
		g_autofree char *finding = advice_finding(gap, scene->info);
		g_autofree char *cure = advice_cure(gap, scene->info);

		page.count += i > 0;
		add_text(&page, MARGIN, advice_matters(gap) ? STYLE_STRONG : STYLE_PLAIN, finding);
		add_text(&page, CURE_MARGIN, STYLE_PLAIN, cure);
	}
	return page.count;
}

/* As in the help, the cursor stands on the first line in sight. */
static void missing_draw(struct scene *scene, struct area area)
{
	struct missing *missing = &scene->missing;
	int count = lay_out(scene, (struct page){ .area = { .grid = area.grid } });

	missing->positions = MAX(count - area.height, 0) + 1;
	cursor_fit(&missing->cursor, area.height, missing->positions);
	lay_out(scene, (struct page){ .area = area, .skipped = missing->cursor.index });
	if (!count)
		scene_explain(scene, area, "Nothing is missing from this window's samples.");
}

static void missing_move(struct scene *scene, enum motion motion)
{
	cursor_move(&scene->missing.cursor, motion, scene->missing.positions);
}

static void missing_back(struct scene *scene)
{
	scene->cover = NULL;
}

const struct view missing_view = {
	.title = "What is missing",
	.draw = missing_draw,
	.move = missing_move,
	.back = missing_back,
};
