#include "display/screen/annotate/annotate.h"

struct annotate {
	struct row subject; /* held */
	const struct view *behind;
};

struct annotate *annotate_new(const struct settings *settings G_GNUC_UNUSED)
{
	return g_new0(struct annotate, 1);
}

void annotate_free(struct annotate *annotate)
{
	scene_hold_row(&annotate->subject, NULL);
	g_free(annotate);
}

void annotate_open(struct scene *scene, const struct row *row)
{
	scene_hold_row(&scene->annotate->subject, row);
	scene->annotate->behind = scene->view;
	scene_show(scene, &annotate_view);
}

void annotate_act(struct scene *scene G_GNUC_UNUSED, int action G_GNUC_UNUSED)
{
}

static void annotate_draw(struct scene *scene, struct area area)
{
	scene_say(area, scene->annotate->subject.values[SORT_SYMBOL]);
}

static void annotate_move(struct scene *scene G_GNUC_UNUSED, enum motion motion G_GNUC_UNUSED)
{
}

static void annotate_back(struct scene *scene)
{
	scene_show(scene, scene->annotate->behind);
}

const struct view annotate_view = {
	.title = "Annotation",
	.draw = annotate_draw,
	.move = annotate_move,
	.back = annotate_back,
};
