/*
 * The annotation view: the instructions and source of a function, with their shares. Following a
 * call opens a page for the callee, and Esc returns to the caller's page. Display thread.
 */

#include "config/base/compare.h"
#include "display/screen/ui_state.h"
#include "display/screen/views/annotate_jump_arrows.h"
#include "display/screen/widgets/list_cursor.h"
#include "display/screen/widgets/shorten_name.h"
#include "display/screen/widgets/wrap_text.h"
#include "display/text/annotate_listing.h"
#include "display/text/search.h"
#include "live/query/annotate/code_request.h"

/* A cursor position that stays valid when the lines are rebuilt. `part` is only compared. */
struct mark {
	const struct code_part *part;
	enum listing_kind kind;
	uint32_t index;
	uint32_t insn; /* for when a source line is hidden */
	int row;       /* below the top of the page */
};

struct annotate_page {
	struct annotation *annotation;
	GArray *lines; /* struct listing_line */
	unsigned int version;
	GArray *arrows; /* NULL until they are laid */
	int lanes;
	struct list_cursor cursor;
	struct mark mark;
	GArray *jumps; /* where each followed jump came from */
	bool placed;   /* if not, the cursor waits for the instructions */
	uint64_t entry;
	bool is_script;
	unsigned int names_version;
};

#define JUMPS_MAX 256

/* Takes over the annotation. The cursor starts at `entry`, or with 0 at the hottest line. */
static struct annotate_page *page_new(struct annotation *annotation, uint64_t entry)
{
	struct annotate_page page = { .annotation = annotation,
				      .lines = g_array_new(false, false,
							   sizeof(struct listing_line)),
				      .version = annotation->version - 1,
				      .jumps = g_array_new(false, false, sizeof(struct mark)),
				      .entry = entry };

	return g_memdup2(&page, sizeof(page));
}

static void page_free(void *pointer)
{
	struct annotate_page *page = pointer;

	g_clear_pointer(&page->arrows, g_array_unref);
	g_array_unref(page->jumps);
	g_array_unref(page->lines);
	annotation_free(page->annotation);
	g_free(page);
}

static const struct listing_line *line_at(const struct annotate_page *page, int index)
{
	return &g_array_index(page->lines, struct listing_line, index);
}

/* NULL if there is none. */
static const struct listing_line *page_line(const struct annotate_page *page)
{
	return page->lines->len ? line_at(page, page->cursor.index) : NULL;
}

/* Call it after moving the cursor. */
static void page_remember_cursor(struct annotate_page *page)
{
	const struct listing_line *line = page_line(page);

	if (!line)
		return;
	page->mark = (struct mark){ line->part, line->kind, line->index, INSN_NONE,
				    page->cursor.index - page->cursor.top };
	if (line->kind == LISTING_SOURCE)
		page->mark.insn = line->part->lines[line->index].instruction;
	page->placed = true;
}

static void place(struct annotate_page *page, int line, int row)
{
	page->cursor.index = line;
	page->cursor.top = line - row;
	list_cursor_fit(&page->cursor, page->cursor.page, page->lines->len);
}

/* Before drawing, with the number of lines in sight. */
static void page_fit(struct annotate_page *page, int height)
{
	struct list_cursor *cursor = &page->cursor;

	/* It may have been placed before the size of a page was known. */
	if (cursor->page <= 1) {
		page->mark.row = height / 2;
		cursor->top = cursor->index - page->mark.row;
	}
	list_cursor_fit(cursor, height, page->lines->len);
}

static void go_to_mark(struct annotate_page *page, struct mark mark)
{
	int found = page->cursor.index;

	for (int i = 0; i < (int)page->lines->len; i++) {
		const struct listing_line *line = line_at(page, i);

		if (line->part == mark.part &&
		    ((line->kind == mark.kind && line->index == mark.index) ||
		     (line->kind == LISTING_STEP && line->index == mark.insn))) {
			found = i;
			break;
		}
	}
	place(page, found, mark.row);
}

/* Centres the line, unless it is in sight. */
static void go_to_line(struct annotate_page *page, int line)
{
	const struct list_cursor *cursor = &page->cursor;
	int row = line - cursor->top;

	place(page, line, page->placed && row >= 0 && row < cursor->page ? row : cursor->page / 2);
	page_remember_cursor(page);
}

static void page_lay_out(struct annotate_page *page, const struct listing_options *options)
{
	const GPtrArray *parts = page->annotation->parts;

	g_clear_pointer(&page->arrows, g_array_unref);
	g_array_set_size(page->lines, 0);
	for (size_t i = 0; i < parts->len; i++)
		listing_add_part(page->lines, parts->pdata[i], options);
	page->version = page->annotation->version;
	go_to_mark(page, page->mark);
}

static void go_to_entry(struct annotate_page *page)
{
	for (int i = 0; i < (int)page->lines->len && !page->placed; i++) {
		const struct annotated_insn *insn = listing_step(line_at(page, i));

		if (insn && line_at(page, i)->part->pinned &&
		    page->entry - insn->instruction.address < insn->instruction.size)
			go_to_line(page, i);
	}
}

struct rank {
	uint64_t weight;
	int line;
};

/*
 * `direction` 0 goes to the hottest line, 1 to the next hottest and -1 to the previous. False if no
 * line has samples.
 */
static bool page_go_hot(struct annotate_page *page, const struct listing_options *options,
			int direction)
{
	g_autoptr(GArray) ranks = g_array_new(false, false, sizeof(struct rank));
	size_t chosen = 0;

	for (int i = 0; i < (int)page->lines->len; i++) {
		const struct annotated_insn *insn = listing_step(line_at(page, i));
		struct rank rank = { .line = i };

		if (insn &&
		    (rank.weight = options->totals ? insn->counts.total : insn->counts.self))
			g_array_append_val(ranks, rank);
	}
	if (!ranks->len)
		return false;
	g_array_sort(ranks, compare_u64_descending);
	for (size_t i = 0; direction && i < ranks->len; i++)
		if (g_array_index(ranks, struct rank, i).line == page->cursor.index)
			chosen = (i + ranks->len + direction) % ranks->len;
	go_to_line(page, g_array_index(ranks, struct rank, chosen).line);
	return true;
}

/* Rebuilds the lines if the annotation has changed. Call it before any use of them. */
static void page_refresh(struct annotate_page *page, const struct listing_options *options)
{
	annotation_update(page->annotation, !options->settings.hide_source);
	if (page->version != page->annotation->version)
		page_lay_out(page, options);
	if (page->placed || annotation_progress(page->annotation) == ANNOTATION_READING_CODE)
		return;
	if (page->entry)
		go_to_entry(page);
	else
		page_go_hot(page, options, 0);
}

static bool page_follow_jump(struct annotate_page *page)
{
	int target = page->lines->len ? arrows_target(page->lines, page->cursor.index) : -1;

	if (target < 0)
		return false;
	if (page->jumps->len == JUMPS_MAX)
		g_array_remove_index(page->jumps, 0);
	page_remember_cursor(page);
	g_array_append_val(page->jumps, page->mark);
	go_to_line(page, target);
	return true;
}

static bool page_come_back(struct annotate_page *page)
{
	GArray *jumps = page->jumps;

	if (!jumps->len)
		return false;
	go_to_mark(page, g_array_index(jumps, struct mark, jumps->len - 1));
	g_array_set_size(jumps, jumps->len - 1);
	page_remember_cursor(page);
	return true;
}

/* `wanted` is case-folded. */
static bool page_line_matches(const struct listing_line *line,
			      const struct listing_options *options, const char *wanted)
{
	g_autoptr(GString) text = g_string_new(NULL);

	if (line->kind == LISTING_STEP)
		listing_print_step(text, line->part, listing_step(line), options);
	else if (line->kind == LISTING_SOURCE)
		g_string_append(text, line->part->lines[line->index].text ?: "");
	return search_matches(text->str, wanted);
}

/* To the first match, from `skip` lines below the cursor and round. False if there is none. */
static bool page_search(struct annotate_page *page, const struct listing_options *options,
			const char *wanted, int skip)
{
	for (size_t i = 0; i < page->lines->len; i++) {
		int at = (page->cursor.index + skip + i) % page->lines->len;

		if (page_line_matches(line_at(page, at), options, wanted)) {
			go_to_line(page, at);
			return true;
		}
	}
	return false;
}

#define COLUMNS_PER_LANE 20
#define JUMPS_WIDTH 3
#define BYTES_WIDTH 24	/* eight of them */
#define PLACE_COLUMN 72 /* of the code, so that a wide screen keeps it near */

struct page_layout {
	struct grid *grid;
	struct annotate_page *page;
	const struct listing_options *options;
	const char *wanted;
	GString *words;

	enum listing_column columns[LISTING_COLUMNS_MAX];
	size_t column_count;
	/* Where each field begins. A label is set against the bytes. */
	int jumps_x;
	int arrows_x;
	int label_x;
	int bytes_x;
	int code_x;
};

static GString *fresh_words(const struct page_layout *layout)
{
	return g_string_truncate(layout->words, 0);
}

static int put(const struct page_layout *layout, int x, int y, enum style style, const char *text)
{
	return grid_put(layout->grid, x, y, layout->grid->width - x, style, text);
}

static int label_width(const struct page_layout *layout)
{
	const GPtrArray *parts = layout->page->annotation->parts;
	int width = 0;

	for (size_t i = 0; i < parts->len; i++)
		width = MAX(width, listing_label_width(parts->pdata[i], layout->options));
	return width + strlen(": ");
}

static bool is_of_script(const struct annotation *annotation)
{
	return annotation->parts->len &&
	       ((const struct code_part *)annotation->parts->pdata[0])->range.script;
}

static void measure(struct page_layout *layout)
{
	const struct annotate_settings *settings = &layout->options->settings;
	struct annotate_page *page = layout->page;
	int lanes = CLAMP(layout->grid->width / COLUMNS_PER_LANE, 1, ARROWS_LANES_MAX);

	layout->column_count = listing_choose_columns(layout->options, layout->columns);
	layout->jumps_x = 1;
	for (size_t i = 0; i < layout->column_count; i++)
		layout->jumps_x += listing_column_width(page->annotation, layout->columns[i]) + 1;
	layout->arrows_x = layout->jumps_x + (settings->show_jumps ? JUMPS_WIDTH + 1 : 0);
	layout->label_x = layout->arrows_x + (settings->jump_arrows ? arrows_width(lanes) + 1 : 0);
	layout->bytes_x = layout->label_x + label_width(layout);
	layout->code_x = layout->bytes_x + (settings->raw_bytes ? BYTES_WIDTH : 0);
	if (lanes != page->lanes)
		g_clear_pointer(&page->arrows, g_array_unref);
	page->lanes = lanes;
}

static enum style share_style(uint64_t weight, uint64_t whole)
{
	return ui_percent_style(figures_percent(weight, whole));
}

/* Draws the column titles if `counts` is NULL. */
static void draw_figures(const struct page_layout *layout, int y,
			 const struct sample_counts *counts, bool plain)
{
	const struct annotation *annotation = layout->page->annotation;
	char text[FIGURE_SIZE];
	int end = 0;

	for (size_t i = 0; i < layout->column_count; i++) {
		enum listing_column column = layout->columns[i];
		enum style style = STYLE_STRONG;

		end += listing_column_width(annotation, column) + 1;
		if (!plain && column == LISTING_TOTAL)
			style = share_style(counts->total, annotation->counts.total);
		else if (!plain)
			style = share_style(counts->self, annotation->counts.self);
		grid_put_right(
			layout->grid, end, y, style,
			counts ? listing_figure(annotation, layout->options, column, counts, text)
			       : listing_column_title(column));
	}
}

static bool has_label(const struct annotate_settings *settings, const struct annotated_insn *insn)
{
	return !settings->use_offset || insn->jumps_in || settings->offset_level == 3 ||
	       (settings->offset_level == 2 && insn->instruction.flow == FLOW_CALL);
}

static const char *flow_glyph(const struct annotated_insn *insn)
{
	const struct instruction *instruction = &insn->instruction;

	if (insn->leads_to != INSN_NONE)
		return instruction->target > instruction->address ? grid_glyph("↓", "v")
								  : grid_glyph("↑", "^");
	if (instruction->flow == FLOW_CALL || instruction->flow == FLOW_JUMP)
		return grid_glyph("→", ">");
	return instruction->flow == FLOW_RETURN ? grid_glyph("←", "<") : "";
}

static enum style step_style(const struct page_layout *layout, const struct annotated_insn *insn)
{
	if (insn->misaligned || insn->instruction.flow == FLOW_UNDECODABLE)
		return STYLE_WARNING;
	return share_style(insn->counts.self, layout->page->annotation->counts.self);
}

static bool matches(const struct page_layout *layout, const struct listing_line *line)
{
	return layout->wanted[0] && page_line_matches(line, layout->options, layout->wanted);
}

static void draw_step(const struct page_layout *layout, int y, const struct listing_line *line)
{
	const struct annotate_settings *settings = &layout->options->settings;
	const struct annotated_insn *insn = listing_step(line);
	char text[FIGURE_SIZE];

	draw_figures(layout, y, &insn->counts, false);
	if (settings->show_jumps && insn->jumps_in)
		grid_put_right(layout->grid, layout->jumps_x + JUMPS_WIDTH, y, STYLE_JUMP,
			       figures_count(text, insn->jumps_in));
	if (line->part->range.script || has_label(settings, insn)) {
		listing_label(line->part, insn->instruction.address, layout->options, text);
		g_strlcat(text, ":", sizeof(text));
		grid_put_right(layout->grid, layout->bytes_x - 1, y, STYLE_ADDRESS, text);
	}
	if (settings->raw_bytes) {
		listing_print_bytes(fresh_words(layout), line->part, insn);
		grid_put(layout->grid, layout->bytes_x, y, BYTES_WIDTH - 1, STYLE_FAINT,
			 layout->words->str);
	}
	put(layout, layout->code_x, y, STYLE_JUMP, flow_glyph(insn));
	listing_print_step(fresh_words(layout), line->part, insn, layout->options);
	put(layout, layout->code_x + 2, y,
	    matches(layout, line) ? STYLE_FLAME_MATCH : step_style(layout, insn),
	    layout->words->str);
}

static void draw_source(const struct page_layout *layout, int y, const struct listing_line *line)
{
	const struct source_line *source = &line->part->lines[line->index];
	int x = layout->label_x, width = layout->grid->width, place_x;
	char number[FIGURE_SIZE];

	if (source->text && layout->options->settings.show_line_numbers)
		x = put(layout, x, y, STYLE_ADDRESS, figures_count(number, source->number)) + 1;
	if (source->text)
		x = 2 + put(layout, x, y, matches(layout, line) ? STYLE_FLAME_MATCH : STYLE_STRONG,
			    source->text + strspn(source->text, " "));
	if (source->text && !source->inlined && !layout->options->whole_paths)
		return;
	listing_print_source_position(fresh_words(layout), source, layout->options);
	if (source->text && !layout->options->whole_paths &&
	    x + grid_measure(layout->grid, layout->words->str) >= width)
		g_string_printf(layout->words, "in %s", source->inlined);
	place_x = MIN(layout->code_x + PLACE_COLUMN,
		      width - 1 - grid_measure(layout->grid, layout->words->str));
	put(layout, source->text ? MAX(x, place_x) : x, y, STYLE_FAINT, layout->words->str);
}

static void draw_line(const struct page_layout *layout, int y, const struct listing_line *line)
{
	if (line->kind == LISTING_HEADING) {
		draw_figures(layout, y, &line->part->counts, true);
		listing_print_heading(fresh_words(layout), line->part);
		put(layout, layout->jumps_x + 1, y, STYLE_FAINT, layout->words->str);
	} else if (line->kind == LISTING_SOURCE) {
		draw_source(layout, y, line);
	} else if (line->kind == LISTING_STEP) {
		draw_step(layout, y, line);
	}
}

static void draw_title(const struct page_layout *layout, int y)
{
	const struct annotation *annotation = layout->page->annotation;
	int width = layout->grid->width, x;

	listing_print_title(fresh_words(layout), annotation);
	x = name_put_shortened(layout->grid, 1, y,
			       MAX(width - 4 - (int)layout->words->len, width / 3), STYLE_STRONG,
			       annotation->symbol);
	put(layout, x + 2, y, STYLE_PLAIN, layout->words->str);
}

static void draw_titles(const struct page_layout *layout, int y)
{
	static const char *const progress[] = {
		[ANNOTATION_READY] = "",
		[ANNOTATION_READING_SOURCE] = "reading the source...  ",
		[ANNOTATION_READING_CODE] = "reading the code...  ",
	};
	const struct annotation *annotation = layout->page->annotation;
	GString *words = fresh_words(layout);
	int x = put(layout, layout->code_x + 2, y, STYLE_TITLE,
		    is_of_script(annotation) ? "Source" : "Instruction");

	draw_figures(layout, y, NULL, true);
	g_string_append(words, progress[annotation_progress(annotation)]);
	if (annotation->parts->len > 1)
		g_string_append_printf(words, "%u parts, ", annotation->parts->len);
	g_string_append(words, layout->options->of_all ? "% of all" : "% of the function");
	put(layout, MAX(x + 2, layout->grid->width - 1 - (int)words->len), y, STYLE_TITLE,
	    words->str);
	grid_paint(layout->grid, y, STYLE_TITLE);
}

/* They stay in sight below the list, for the part that the cursor is in. */
static GPtrArray *wrap_notes(const struct page_layout *layout)
{
	const struct listing_line *line = page_line(layout->page);
	GPtrArray *notes = g_ptr_array_new_with_free_func(g_free);
	int width = layout->grid->width - 2;
	size_t count = 0;

	if (listing_print_caveat(fresh_words(layout), layout->page->annotation))
		wrap_text(notes, width, layout->words->str);
	if (line)
		count = layout->options->settings.hide_source ? line->part->code_notes
							      : line->part->notes->len;
	for (size_t i = 0; i < count; i++)
		wrap_text(notes, width, line->part->notes->pdata[i]);
	return notes;
}

/* Returns what is left for the list. With little room, the instructions come first. */
static struct area draw_surroundings(const struct page_layout *layout, struct area area)
{
	g_autoptr(GPtrArray) notes = wrap_notes(layout);
	int shown = MIN((int)notes->len, area.height / 3);
	struct area list = { area.grid, area.top + 2, area.height - 2 - shown };

	if (list.height < 1)
		return area;
	draw_title(layout, area.top);
	draw_titles(layout, area.top + 1);
	for (int i = 0; i < shown; i++)
		put(layout, 1, list.top + list.height + i, STYLE_WARNING, notes->pdata[i]);
	return list;
}

static void draw_lines(const struct page_layout *layout, int y, int height)
{
	struct annotate_page *page = layout->page;
	const struct list_cursor *cursor = &page->cursor;
	struct arrow_frame frame = { layout->grid, layout->arrows_x, y,
				     cursor->top,  height,	     page->lanes };

	for (int row = 0; row < height && cursor->top + row < (int)page->lines->len; row++)
		draw_line(layout, y + row,
			  &g_array_index(page->lines, struct listing_line, cursor->top + row));
	if (layout->options->settings.jump_arrows) {
		page->arrows = page->arrows ?: arrows_lay(page->lines, page->lanes);
		arrows_draw(&frame, page->arrows, page->lines, cursor->index);
	}
	grid_paint(layout->grid, y + cursor->index - cursor->top, STYLE_SELECTED);
}

/* `wanted` is the case-folded search, whose matches stand out; it may be empty. */
static void page_draw(const struct ui_state *ui, struct area area, struct annotate_page *page,
		      const struct listing_options *options, const char *wanted)
{
	g_autoptr(GString) words = g_string_new(NULL);
	struct page_layout layout = { area.grid, page, options, wanted, .words = words };
	struct area list;

	if (area.height < 1)
		return;
	measure(&layout);
	list = draw_surroundings(&layout, area);
	page->cursor.y = list.top;
	page_fit(page, list.height);
	if (page->lines->len)
		draw_lines(&layout, list.top, list.height);
	else if (!page->annotation->counts.total)
		ui_explain_empty(ui, list, "No sample of this window fell in this function.");
}

enum annotate_action {
	ANNOTATE_HOTTEST,
	ANNOTATE_COOLER,
	ANNOTATE_HOTTER,
	ANNOTATE_FOLLOW,
	ANNOTATE_BACK,
	ANNOTATE_NEXT_MATCH,
	ANNOTATE_SOURCE,
	ANNOTATE_LINE_NUMBERS,
	ANNOTATE_PATHS,
	ANNOTATE_OFFSETS,
	ANNOTATE_OFFSET_LEVEL,
	ANNOTATE_ARROWS,
	ANNOTATE_JUMP_COUNTS,
	ANNOTATE_BYTES,
	ANNOTATE_SYNTAX,
	ANNOTATE_FIGURES,
	ANNOTATE_SHARE_BASE,
};

/* Each page keeps its code in memory, so past this number the oldest are dropped. */
#define PAGES_MAX 32

struct annotate {
	struct listing_options options;
	GPtrArray *pages; /* each was reached from the one before it */
	struct code_cache *cache;
	const struct view_ops *behind;
	char *search_behind;
	char *wanted; /* the search as it was last acted on, case-folded */
};

static struct annotate *state_of(const struct ui_state *ui)
{
	return ui_view_state(ui, &annotate_view);
}

static void annotate_init(void *state, const struct ui_state *ui)
{
	*(struct annotate *)state = (struct annotate){
		.options = listing_options_of(&ui->options),
		.pages = g_ptr_array_new_with_free_func(page_free),
		.cache = code_cache_new(),
		.wanted = g_strdup(""),
	};
}

static void annotate_clear(void *state)
{
	struct annotate *annotate = state;

	g_ptr_array_unref(annotate->pages);
	code_cache_unref(annotate->cache);
	g_free(annotate->search_behind);
	g_free(annotate->wanted);
}

static struct annotate_page *current(const struct ui_state *ui)
{
	const GPtrArray *pages = state_of(ui)->pages;

	return pages->pdata[pages->len - 1];
}

/* The row names a symbol, and perhaps more; its names are only lent. */
static void annotate_open(struct ui_state *ui, const struct row *row)
{
	struct annotate *annotate = state_of(ui);
	struct annotation *annotation =
		annotation_new(row->values[SORT_DSO], row->values[SORT_SYMBOL]);

	g_ptr_array_set_size(annotate->pages, 0);
	g_ptr_array_add(annotate->pages, page_new(annotation, 0));
	current(ui)->is_script = row->kind == FRAME_MANAGED;
	current(ui)->names_version = ui->names_version;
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
	struct listing_options *options = &state_of(ui)->options;

	options->totals = figures_have_children(&ui->options);
	if (page->is_script)
		ui_update_name(history, &page->annotation->symbol, &page->names_version);
	page->annotation->cache = state_of(ui)->cache;
	annotation_reset(page->annotation);
	annotation_count(page->annotation, history, &ui->query);
	annotation_finish_counts(page->annotation);
	page_refresh(page, options);
}

static void find_match(struct ui_state *ui, int skip)
{
	const struct annotate *annotate = state_of(ui);

	if (annotate->wanted[0] &&
	    !page_search(current(ui), &annotate->options, annotate->wanted, skip))
		ui_notify(ui, "No line has \"%s\".", ui->search->str);
}

static void follow_search(struct ui_state *ui)
{
	struct annotate *annotate = state_of(ui);
	g_autofree char *before = annotate->wanted;

	annotate->wanted = g_utf8_casefold(ui->search->str, -1);
	if (strcmp(before, annotate->wanted) != 0)
		find_match(ui, 0);
}

static void annotate_draw(struct ui_state *ui, struct area area)
{
	const struct annotate *annotate = state_of(ui);
	struct annotate_page *page = current(ui);

	page_refresh(page, &annotate->options);
	follow_search(ui);
	page_draw(ui, area, page, &annotate->options, annotate->wanted);
}

static void annotate_move(struct ui_state *ui, enum motion motion)
{
	struct annotate_page *page = current(ui);

	list_cursor_move(&page->cursor, motion, page->lines->len);
	page_remember_cursor(page);
}

static bool annotate_point(struct ui_state *ui, int x G_GNUC_UNUSED, int y)
{
	struct annotate_page *page = current(ui);
	bool hit = list_cursor_point(&page->cursor, y, page->lines->len);

	if (hit)
		page_remember_cursor(page);
	return hit;
}

static void enter(struct ui_state *ui, struct annotation *annotation, uint64_t address)
{
	GPtrArray *pages = state_of(ui)->pages;
	const struct code_part *first = address ? annotation->parts->pdata[0] : NULL;
	struct annotate_page *page =
		page_new(annotation, first && address != first->range.address ? address : 0);

	if (pages->len == PAGES_MAX)
		g_ptr_array_remove_index(pages, 0);
	g_ptr_array_add(pages, page);
	ui->must_update = true;
}

static void annotate_follow(struct ui_state *ui)
{
	struct annotate_page *page = current(ui);
	const struct listing_line *line = page_line(page);
	const struct annotated_insn *insn = line ? listing_step(line) : NULL;
	struct annotation *next;
	uint64_t address;

	if (!insn || (insn->instruction.flow != FLOW_CALL && insn->instruction.flow != FLOW_JUMP)) {
		ui_notify(ui, "Only a jump or a call can be followed.");
		return;
	}
	if (page_follow_jump(page))
		return;
	next = annotation_follow(page->annotation, line->part, insn, &address);
	if (next)
		enter(ui, next, address);
	else
		ui_notify(ui, "Where this leads is not known.");
}

static void annotate_back(struct ui_state *ui)
{
	struct annotate *annotate = state_of(ui);

	if (ui->search->len) {
		g_string_truncate(ui->search, 0);
		return;
	}
	if (page_come_back(current(ui)))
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
	const struct listing_line *line = page_line(page);

	*row = (struct row){};
	row->values[SORT_SYMBOL] = page->annotation->symbol;
	if (page->is_script)
		row->kind = FRAME_MANAGED;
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
	if (!page_go_hot(current(ui), &state_of(ui)->options, direction))
		ui_notify(ui, "No instruction has a sample in this window.");
}

static void annotate_act(struct ui_state *ui, int action)
{
	struct annotate *annotate = state_of(ui);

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
		page_lay_out(annotate->pages->pdata[i], &annotate->options);
}

/* clang-format off */
static const struct binding keys[] = {
	{ { 'H' }, "H", "Go to the hottest instruction", annotate_act, .argument = ANNOTATE_HOTTEST, .hint = "hottest" },
	{ { INPUT_TAB }, "Tab", "Go to the next hottest", annotate_act, .argument = ANNOTATE_COOLER, .hint = "next" },
	{ { INPUT_BACK_TAB }, "Shift-Tab", "Go to the previous one", annotate_act, .argument = ANNOTATE_HOTTER },
	{ { INPUT_RIGHT }, "Right", "Follow a jump or a call, as Enter does", annotate_act, .argument = ANNOTATE_FOLLOW },
	{ { INPUT_LEFT }, "Left", "Come back, as Esc does", annotate_act, .argument = ANNOTATE_BACK },
	{ { 'n' }, "n", "Go to the next match of the search", annotate_act, .argument = ANNOTATE_NEXT_MATCH },
	{ { 's' }, "s", "Show or hide the source", annotate_act, .argument = ANNOTATE_SOURCE, .hint = "source" },
	{ { 'k' }, "k", "Show or hide line numbers", annotate_act, .argument = ANNOTATE_LINE_NUMBERS },
	{ { 'L' }, "L", "Show or hide each source line's path", annotate_act, .argument = ANNOTATE_PATHS },
	{ { 'o' }, "o", "Show offsets or addresses", annotate_act, .argument = ANNOTATE_OFFSETS },
	{ { 'O' }, "O", "Show the offsets of jump targets, of calls too, or all", annotate_act, .argument = ANNOTATE_OFFSET_LEVEL },
	{ { 'j' }, "j", "Show or hide the arrows of jumps", annotate_act, .argument = ANNOTATE_ARROWS },
	{ { 'J' }, "J", "Show or hide how many jumps lead to each target", annotate_act, .argument = ANNOTATE_JUMP_COUNTS },
	{ { 'x' }, "x", "Show or hide each instruction's bytes", annotate_act, .argument = ANNOTATE_BYTES },
	{ { 'M' }, "M", "Use AT&T or Intel syntax", annotate_act, .argument = ANNOTATE_SYNTAX },
	{ { 't' }, "t", "Show shares, periods or samples", annotate_act, .argument = ANNOTATE_FIGURES },
	{ { 'p' }, "p", "Show shares of the function or of all samples", annotate_act, .argument = ANNOTATE_SHARE_BASE },
	{},
};
/* clang-format on */

const struct view_ops annotate_view = {
	.title = "Annotation",
	.keys = keys,
	.redraws_on_load = true,
	.ignores_names = true,
	.show_row = annotate_open,
	.state_size = sizeof(struct annotate),
	.init = annotate_init,
	.clear = annotate_clear,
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
