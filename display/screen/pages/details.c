/* The page that has the selected line's names in full. */
#include "display/screen/pages/page.h"

#define TEXT_START 13

static void lay_out(const struct scene *scene, struct page *page)
{
	const struct row *row = &scene->covering.subject;

	for (int key = 0; key < SORT_KEY_COUNT; key++)
		if (row->values[key])
			page_add_labelled(page, sort_key_describe(&scene->query.sort, key).title,
					  TEXT_START, row->values[key]);
}

static void details_draw(struct scene *scene, struct area area)
{
	if (!page_draw(scene, area, lay_out))
		scene_say(area, "Nothing is selected.");
}

const struct view details_view = {
	.title = "Full names",
	.draw = details_draw,
	.move = page_move,
	.back = scene_uncover,
};
