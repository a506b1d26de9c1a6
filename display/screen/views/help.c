/* The overlay that lists the keys and explains the columns. */
#include <string.h>

#include "display/screen/key_bindings.h"
#include "display/screen/widgets/text_page.h"

#define TEXT_START 14
#define COLUMN_WIDTH_MIN 80

/* These open the help, so that they are on the first page of any screen. */
static const char first_keys[] = { INPUT_ENTER, INPUT_ESCAPE, '/', '[', '!', 'l', 'o', 'i', 0 };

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
	{ "Trend", "Self, in eight steps up to the window's end, all on one scale" },
	{ "Change", "Now less Before; ~ marks a change within sampling noise" },
	{ "Before", "The figure in the baseline: CPU, rate, total or share" },
	{ "Now", "The same figure in the window" },
	{ "Part", "Share of the opened function's total" },
};

static void add_heading(struct text_page *page, const char *title)
{
	page->count += page->count > 0;
	text_page_add(page, 0, STYLE_SORTED, title);
}

static void add_first_keys(struct text_page *page)
{
	add_heading(page, "To begin with");
	for (const char *key = first_keys; *key; key++)
		for (const struct binding *binding = common_keys; binding->label; binding++)
			if (binding->keys[0] == *key)
				text_page_add_labelled(page, binding->label, TEXT_START,
						       binding->help);
}

static bool is_first_key(int key)
{
	return key <= CHAR_MAX && strchr(first_keys, key);
}

static void add_keys(struct text_page *page, const struct view_ops *view)
{
	const struct binding *binding = view ? view->keys : common_keys;

	if (!binding)
		return;
	add_heading(page, view ? view->title : "Everywhere");
	for (; binding->label; binding++)
		if (view || !is_first_key(binding->keys[0]))
			text_page_add_labelled(page, binding->label, TEXT_START, binding->help);
}

/* The keys of the view under the help come before those of the others. */
static void lay_out(const struct ui_state *ui, struct text_page *page)
{
	add_first_keys(page);
	add_keys(page, ui->view);
	add_keys(page, NULL);
	for (size_t i = 0; ui_tabs[i]; i++)
		if (ui_tabs[i] != ui->view)
			add_keys(page, ui_tabs[i]);
	if (ui->view != &annotate_view)
		add_keys(page, &annotate_view);

	add_heading(page, "Columns");
	for (size_t i = 0; i < G_N_ELEMENTS(terms); i++)
		text_page_add_labelled(page, terms[i].label, TEXT_START, terms[i].help);
}

static void help_draw(struct ui_state *ui, struct area area)
{
	text_page_draw_columns(ui, area, MAX(area.grid->width / COLUMN_WIDTH_MIN, 1), lay_out);
}

const struct view_ops help_view = {
	.title = "Help (scrolls)",
	.state_size = sizeof(struct text_scroll),
	.draw = help_draw,
	.move = text_page_move,
	.back = ui_close_overlay,
};
