#include "display/screen/views/annotate.h"

#include "display/screen/views/annotate_draw.h"

/* Each keeps its code in memory. Past this, the first are forgotten. */
#define PAGES_MAX 32

struct annotate {
	struct listing_options options;
	GPtrArray *pages; /* each was reached from the one before it */
	const struct view_ops *behind;
	char *search_behind;
	char *wanted; /* the search as it was last acted on, case-folded */
};

struct annotate *annotate_new(const struct settings *settings)
{
	struct annotate annotate = { .options = listing_options_of(settings),
				     .pages = g_ptr_array_new_with_free_func(annotate_page_free),
				     .wanted = g_strdup("") };

	return g_memdup2(&annotate, sizeof(annotate));
}

void annotate_free(struct annotate *annotate)
{
	g_ptr_array_unref(annotate->pages);
	g_free(annotate->search_behind);
	g_free(annotate->wanted);
	g_free(annotate);
}

static struct annotate_page *current(const struct ui_state *ui)
{
	const GPtrArray *pages = ui->annotate->pages;

	return pages->pdata[pages->len - 1];
}

void annotate_open(struct ui_state *ui, const struct row *row)
{
	struct annotate *annotate = ui->annotate;
	struct annotation *annotation =
		annotation_new(row->values[SORT_DSO], row->values[SORT_SYMBOL]);

	g_ptr_array_set_size(annotate->pages, 0);
	g_ptr_array_add(annotate->pages, annotate_page_new(annotation, 0));
	if (ui->view != &annotate_view) {
		annotate->behind = ui->view;
		g_free(annotate->search_behind);
		annotate->search_behind = g_strdup(ui->search->str);
	}
	ui_show(ui, &annotate_view);
	g_string_truncate(ui->search, 0);
}

static void annotate_update(struct ui_state *ui, struct history *history)
{
	struct annotate_page *page = current(ui);
	struct listing_options *options = &ui->annotate->options;

	options->totals = figures_have_children(ui->settings);
	annotation_reset(page->annotation);
	annotation_count(page->annotation, history, &ui->query);
	annotation_finish_counts(page->annotation);
	annotate_page_refresh(page, options);
}

static void find_match(struct ui_state *ui, int skip)
{
	const struct annotate *annotate = ui->annotate;

	if (annotate->wanted[0] &&
	    !annotate_page_search(current(ui), &annotate->options, annotate->wanted, skip))
		ui_notify(ui, "No line has \"%s\".", ui->search->str);
}

static void follow_search(struct ui_state *ui)
{
	struct annotate *annotate = ui->annotate;
	g_autofree char *before = annotate->wanted;

	annotate->wanted = g_utf8_casefold(ui->search->str, -1);
	if (strcmp(before, annotate->wanted) != 0)
		find_match(ui, 0);
}

static void annotate_draw(struct ui_state *ui, struct area area)
{
	const struct annotate *annotate = ui->annotate;
	struct annotate_page *page = current(ui);

	annotate_page_refresh(page, &annotate->options);
	follow_search(ui);
	annotate_draw_page(ui, area, page, &annotate->options, annotate->wanted);
}

static void annotate_move(struct ui_state *ui, enum motion motion)
{
	struct annotate_page *page = current(ui);

	list_cursor_move(&page->cursor, motion, page->lines->len);
	annotate_page_remember_cursor(page);
}

static bool annotate_point(struct ui_state *ui, int x G_GNUC_UNUSED, int y)
{
	struct annotate_page *page = current(ui);
	bool hit = list_cursor_point(&page->cursor, y, page->lines->len);

	if (hit)
		annotate_page_remember_cursor(page);
	return hit;
}

static void enter(struct ui_state *ui, struct annotation *annotation, uint64_t address)
{
	GPtrArray *pages = ui->annotate->pages;
	const struct code_part *first = address ? annotation->parts->pdata[0] : NULL;
	struct annotate_page *page = annotate_page_new(
		annotation, first && address != first->range.address ? address : 0);

	if (pages->len == PAGES_MAX)
		g_ptr_array_remove_index(pages, 0);
	g_ptr_array_add(pages, page);
	ui->must_update = true;
}

static void annotate_follow(struct ui_state *ui)
{
	struct annotate_page *page = current(ui);
	const struct listing_line *line = annotate_page_line(page);
	const struct annotated_insn *insn = line ? listing_step(line) : NULL;
	struct annotation *next;
	uint64_t address;

	if (!insn || (insn->instruction.flow != FLOW_CALL && insn->instruction.flow != FLOW_JUMP)) {
		ui_notify(ui, "Only a jump or a call can be followed.");
		return;
	}
	if (annotate_page_follow_jump(page))
		return;
	next = annotation_follow(page->annotation, line->part, insn, &address);
	if (next)
		enter(ui, next, address);
	else
		ui_notify(ui, "Where this leads is not known.");
}

static void annotate_back(struct ui_state *ui)
{
	struct annotate *annotate = ui->annotate;

	if (ui->search->len) {
		g_string_truncate(ui->search, 0);
		return;
	}
	if (annotate_page_come_back(current(ui)))
		return;
	if (annotate->pages->len > 1) {
		g_ptr_array_set_size(annotate->pages, annotate->pages->len - 1);
		ui->must_update = true;
		return;
	}
	ui_show(ui, annotate->behind);
	g_string_assign(ui->search, annotate->search_behind);
}

static bool annotate_selected(const struct ui_state *ui, struct row *row)
{
	const struct annotate_page *page = current(ui);
	const struct listing_line *line = annotate_page_line(page);

	*row = (struct row){};
	row->values[SORT_SYMBOL] = page->annotation->symbol;
	row->values[SORT_DSO] = line ? line->part->dso : page->annotation->dso;
	if (line && line->part->range.module->kind == MODULE_KERNEL)
		row->kind = FRAME_KERNEL;
	return true;
}

/* As in perf: shares, then periods, then samples. */
static void cycle_figures(struct listing_options *options)
{
	struct annotate_settings *settings = &options->settings;
	bool was_period = options->hide_share && settings->show_period;

	settings->show_period = !options->hide_share;
	settings->show_samples = was_period;
	options->hide_share = settings->show_period || settings->show_samples;
}

static void change_options(struct listing_options *options, enum annotate_action action)
{
	struct annotate_settings *settings = &options->settings;
	bool *const switches[] = {
		[ANNOTATE_SOURCE] = &settings->hide_source,
		[ANNOTATE_LINE_NUMBERS] = &settings->show_line_numbers,
		[ANNOTATE_PATHS] = &options->whole_paths,
		[ANNOTATE_OFFSETS] = &settings->use_offset,
		[ANNOTATE_ARROWS] = &settings->jump_arrows,
		[ANNOTATE_JUMP_COUNTS] = &settings->show_jumps,
		[ANNOTATE_BYTES] = &settings->raw_bytes,
		[ANNOTATE_SHARE_BASE] = &options->of_all,
	};

	if (action == ANNOTATE_OFFSET_LEVEL)
		settings->offset_level = settings->offset_level % 3 + 1;
	else if (action == ANNOTATE_SYNTAX)
		settings->syntax = settings->syntax == SYNTAX_ATT ? SYNTAX_INTEL : SYNTAX_ATT;
	else if (action == ANNOTATE_FIGURES)
		cycle_figures(options);
	else
		*switches[action] = !*switches[action];
}

static void go_hot(struct ui_state *ui, int direction)
{
	if (!annotate_page_go_hot(current(ui), &ui->annotate->options, direction))
		ui_notify(ui, "No instruction has a sample in this window.");
}

void annotate_act(struct ui_state *ui, int action)
{
	struct annotate *annotate = ui->annotate;

	/* Keys can come faster than the screen is drawn. */
	follow_search(ui);
	if (action == ANNOTATE_HOTTEST)
		go_hot(ui, 0);
	else if (action == ANNOTATE_COOLER || action == ANNOTATE_HOTTER)
		go_hot(ui, action == ANNOTATE_COOLER ? 1 : -1);
	else if (action == ANNOTATE_FOLLOW)
		annotate_follow(ui);
	else if (action == ANNOTATE_BACK)
		annotate_back(ui);
	else if (action == ANNOTATE_NEXT_MATCH)
		find_match(ui, 1);
	else
		change_options(&annotate->options, action);
	for (size_t i = 0; action == ANNOTATE_SOURCE && i < annotate->pages->len; i++)
		annotate_page_lay_out(annotate->pages->pdata[i], &annotate->options);
}

const struct view_ops annotate_view = {
	.title = "Annotation",
	.open_hint = "follow",
	.marks_matches = true,
	.search = follow_search,
	.update = annotate_update,
	.draw = annotate_draw,
	.move = annotate_move,
	.open = annotate_follow,
	.back = annotate_back,
	.point = annotate_point,
	.selected = annotate_selected,
};
