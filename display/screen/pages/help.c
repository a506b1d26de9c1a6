#include "display/screen/keys.h"

#define LABEL_WIDTH 13

static const struct term {
	const char *label;
	const char *help;
} terms[] = {
	{ "Self", "Share of the window spent in the row's own code" },
	{ "Total", "The same, with all that it calls; needs -g" },
	{ "CPU", "Self as CPU time; one core is 100%" },
	{ "Change", "CPU now less CPU in the baseline" },
	{ "Part", "Share of the opened function's total" },
};

static int count_bindings(void)
{
	int count = 0;

	while (key_bindings[count].label)
		count++;
	return count;
}

static struct term line_at(int index)
{
	if (index >= count_bindings())
		return terms[index - count_bindings()];
	return (struct term){ key_bindings[index].label, key_bindings[index].help };
}

/* No line is selected here, so the cursor stands on the first in sight. */
static int count_positions(int page)
{
	return MAX(count_bindings() + (int)G_N_ELEMENTS(terms) - page, 0) + 1;
}

static void help_draw(struct scene *scene, struct area area)
{
	int count = count_bindings() + G_N_ELEMENTS(terms);
	struct cursor *cursor = &scene->help;
	struct grid *grid = area.grid;

	cursor_fit(cursor, area.height, count_positions(area.height));
	for (int i = 0; i < area.height && cursor->index + i < count; i++) {
		struct term line = line_at(cursor->index + i);

		grid_put(grid, 2, area.top + i, LABEL_WIDTH - 2, STYLE_STRONG, line.label);
		grid_put(grid, LABEL_WIDTH, area.top + i, grid->width, STYLE_PLAIN, line.help);
	}
}

static void help_move(struct scene *scene, enum motion motion)
{
	cursor_move(&scene->help, motion, count_positions(scene->help.page));
}

static void help_back(struct scene *scene)
{
	scene->cover = NULL;
}

const struct view help_view = {
	.title = "Help (scrolls)",
	.draw = help_draw,
	.move = help_move,
	.back = help_back,
};
