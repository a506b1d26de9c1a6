#include "display/screen/views/annotate_draw.h"

#include "display/screen/views/annotate_jump_arrows.h"
#include "display/screen/widgets/shorten_name.h"
#include "display/screen/widgets/wrap_text.h"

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
	char label[FIGURE_SIZE];
	size_t width = 0;

	for (size_t i = 0; i < parts->len; i++) {
		const struct code_part *part = parts->pdata[i];

		listing_label(part, part->range.address + part->range.size, layout->options, label);
		width = MAX(width, strlen(label));
	}
	return width + strlen(": ");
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

static enum style heat_style(uint64_t weight, uint64_t whole)
{
	return ui_percent_style(figures_percent(weight, whole));
}

/* Without heat, the titles. */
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
			style = heat_style(counts->total, annotation->counts.total);
		else if (!plain)
			style = heat_style(counts->self, annotation->counts.self);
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
	return heat_style(insn->counts.self, layout->page->annotation->counts.self);
}

static bool matches(const struct page_layout *layout, const struct listing_line *line)
{
	return layout->wanted[0] &&
	       annotate_page_line_matches(line, layout->options, layout->wanted);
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
	if (has_label(settings, insn)) {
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
	int x = put(layout, layout->code_x + 2, y, STYLE_TITLE, "Instruction");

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
	const struct listing_line *line = annotate_page_line(layout->page);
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

void annotate_draw_page(const struct ui_state *ui, struct area area, struct annotate_page *page,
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
	annotate_page_fit(page, list.height);
	if (page->lines->len)
		draw_lines(&layout, list.top, list.height);
	else if (!page->annotation->counts.total)
		ui_explain_empty(ui, list, "No sample of this window fell in this function.");
}
