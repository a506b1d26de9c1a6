#include "display/screen/keys.h"
#include "display/screen/pages/page.h"

#define TEXT_START 14

static const struct term {
	const char *label;
	const char *help;
} terms[] = {
	{ "Self", "Share of the window spent in the row's own code" },
	{ "Total", "The same, with all that it calls; needs stacks" },
	{ "CPU", "Self as CPU time; one core is 100%" },
	{ "Waiting", "Self as time off the CPU; one thread is 100%" },
	{ "Wall", "Self as time on and off the CPU; one thread is 100%" },
	{ "Rate/s", "Self as events a second" },
	{ "Trend", "Self, in eight steps up to the window's end" },
	{ "Change", "CPU now less CPU in the baseline; or the same of the rate" },
	{ "Part", "Share of the opened function's total" },
};

static void add_heading(struct page *page, const char *title)
{
	page->count += page->count > 0;
	page_add(page, 0, STYLE_SORTED, title);
}

static void add_keys(struct page *page, const struct view *view)
{
	bool headed = false;

	for (const struct binding *binding = key_bindings; binding->label; binding++) {
		if (binding->view != view)
			continue;
		if (!headed)
			add_heading(page, view ? view->title : "Everywhere");
		headed = true;
		page_add_labelled(page, binding->label, TEXT_START, binding->help);
	}
}

/* The keys of the view under the help come first. */
static void lay_out(const struct scene *scene, struct page *page)
{
	add_keys(page, scene->view);
	add_keys(page, NULL);
	for (size_t i = 0; i < TAB_COUNT; i++)
		if (scene_tabs[i] != scene->view)
			add_keys(page, scene_tabs[i]);
	if (scene->view != &annotate_view)
		add_keys(page, &annotate_view);

	add_heading(page, "Columns");
	for (size_t i = 0; i < G_N_ELEMENTS(terms); i++)
		page_add_labelled(page, terms[i].label, TEXT_START, terms[i].help);
}

static void help_draw(struct scene *scene, struct area area)
{
	page_draw(scene, area, lay_out);
}

const struct view help_view = {
	.title = "Help (scrolls)",
	.draw = help_draw,
	.move = page_move,
	.back = scene_uncover,
};
