#include "display/screen/pages/page.h"
#include "display/words/advice.h"

#define MARGIN 1
#define CURE_MARGIN 5
#define GAPS_MAX 100

static void lay_out(const struct scene *scene, struct page *page)
{
	const GPtrArray *gaps = scene->gaps->list;

	if (scene->info->shortfall)
		page_add(page, MARGIN, STYLE_STRONG, scene->info->shortfall);
	for (size_t i = 0; i < MIN(gaps->len, GAPS_MAX); i++) {
		const struct diagnostic *gap = gaps->pdata[i];
		g_autofree char *finding = advice_finding(gap, scene->info);
		g_autofree char *cure = advice_cure(gap, scene->info);

		page->count += page->count > 0;
		page_add(page, MARGIN, advice_matters(gap) ? STYLE_STRONG : STYLE_PLAIN, finding);
		page_add(page, CURE_MARGIN, STYLE_PLAIN, cure);
	}
}

static void missing_draw(struct scene *scene, struct area area)
{
	if (!page_draw(scene, area, lay_out))
		scene_explain(scene, area, "Nothing is missing from this window's samples.");
}

const struct view missing_view = {
	.title = "What is missing",
	.draw = missing_draw,
	.move = page_move,
	.back = scene_uncover,
};
