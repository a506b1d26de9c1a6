#include "display/screen/annotate/picture.h"

#include "display/screen/annotate/arrows.h"
#include "display/screen/names.h"
#include "display/screen/wrap.h"

#define COLUMNS_PER_LANE 20
#define JUMPS_WIDTH 3
#define BYTES_WIDTH 24	/* eight of them */
#define PLACE_COLUMN 72 /* of the code, so that a wide screen keeps it near */

struct picture {
	struct grid *grid;
	struct visit *visit;
	const struct listing_looks *looks;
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

static GString *fresh_words(const struct picture *picture)
{
	return g_string_truncate(picture->words, 0);
}

static int put(const struct picture *picture, int x, int y, enum style style, const char *text)
{
	return grid_put(picture->grid, x, y, picture->grid->width - x, style, text);
}

static int label_width(const struct picture *picture)
{
	const GPtrArray *parts = picture->visit->annotation->parts;
	char label[FIGURE_SIZE];
	size_t width = 0;

	for (size_t i = 0; i < parts->len; i++) {
		const struct code_part *part = parts->pdata[i];

		listing_label(part, part->range.address + part->range.size, picture->looks, label);
		width = MAX(width, strlen(label));
	}
	return width + strlen(": ");
}

static void measure(struct picture *picture)
{
	const struct annotate_settings *settings = &picture->looks->settings;
	struct visit *visit = picture->visit;
	int lanes = CLAMP(picture->grid->width / COLUMNS_PER_LANE, 1, ARROWS_LANES_MAX);

	picture->column_count = listing_choose_columns(picture->looks, picture->columns);
	picture->jumps_x = 1;
	for (size_t i = 0; i < picture->column_count; i++)
		picture->jumps_x +=
			listing_column_width(visit->annotation, picture->columns[i]) + 1;
	picture->arrows_x = picture->jumps_x + (settings->show_jumps ? JUMPS_WIDTH + 1 : 0);
	picture->label_x =
		picture->arrows_x + (settings->jump_arrows ? arrows_width(lanes) + 1 : 0);
	picture->bytes_x = picture->label_x + label_width(picture);
	picture->code_x = picture->bytes_x + (settings->raw_bytes ? BYTES_WIDTH : 0);
	if (lanes != visit->lanes)
		g_clear_pointer(&visit->arrows, g_array_unref);
	visit->lanes = lanes;
}

static enum style heat_style(uint64_t weight, uint64_t whole)
{
	return scene_percent_style(figures_percent(weight, whole));
}

/* Without heat, the titles. */
static void draw_figures(const struct picture *picture, int y, const struct sample_counts *counts,
			 bool plain)
{
	const struct annotation *annotation = picture->visit->annotation;
	char text[FIGURE_SIZE];
	int end = 0;

	for (size_t i = 0; i < picture->column_count; i++) {
		enum listing_column column = picture->columns[i];
		enum style style = STYLE_STRONG;

		end += listing_column_width(annotation, column) + 1;
		if (!plain && column == LISTING_TOTAL)
			style = heat_style(counts->total, annotation->counts.total);
		else if (!plain)
			style = heat_style(counts->self, annotation->counts.self);
		grid_put_right(
			picture->grid, end, y, style,
			counts ? listing_figure(annotation, picture->looks, column, counts, text)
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

static enum style step_style(const struct picture *picture, const struct annotated_insn *insn)
{
	if (insn->misaligned || insn->instruction.flow == FLOW_UNDECODABLE)
		return STYLE_WARNING;
	return heat_style(insn->counts.self, picture->visit->annotation->counts.self);
}

static bool matches(const struct picture *picture, const struct listing_line *line)
{
	return picture->wanted[0] && visit_line_matches(line, picture->looks, picture->wanted);
}

static void draw_step(const struct picture *picture, int y, const struct listing_line *line)
{
	const struct annotate_settings *settings = &picture->looks->settings;
	const struct annotated_insn *insn = listing_step(line);
	char text[FIGURE_SIZE];

	draw_figures(picture, y, &insn->counts, false);
	if (settings->show_jumps && insn->jumps_in)
		grid_put_right(picture->grid, picture->jumps_x + JUMPS_WIDTH, y, STYLE_JUMP,
			       figures_count(text, insn->jumps_in));
	if (has_label(settings, insn)) {
		listing_label(line->part, insn->instruction.address, picture->looks, text);
		g_strlcat(text, ":", sizeof(text));
		grid_put_right(picture->grid, picture->bytes_x - 1, y, STYLE_ADDRESS, text);
	}
	if (settings->raw_bytes) {
		listing_say_bytes(fresh_words(picture), line->part, insn);
		grid_put(picture->grid, picture->bytes_x, y, BYTES_WIDTH - 1, STYLE_FAINT,
			 picture->words->str);
	}
	put(picture, picture->code_x, y, STYLE_JUMP, flow_glyph(insn));
	listing_say_step(fresh_words(picture), line->part, insn, picture->looks);
	put(picture, picture->code_x + 2, y,
	    matches(picture, line) ? STYLE_FLAME_MATCH : step_style(picture, insn),
	    picture->words->str);
}

static void draw_source(const struct picture *picture, int y, const struct listing_line *line)
{
	const struct source_line *source = &line->part->lines[line->index];
	int x = picture->label_x, width = picture->grid->width, place_x;
	char number[FIGURE_SIZE];

	if (source->text && picture->looks->settings.show_line_numbers)
		x = put(picture, x, y, STYLE_ADDRESS, figures_count(number, source->number)) + 1;
	if (source->text)
		x = 2 + put(picture, x, y,
			    matches(picture, line) ? STYLE_FLAME_MATCH : STYLE_STRONG,
			    source->text + strspn(source->text, " "));
	if (source->text && !source->inlined && !picture->looks->whole_paths)
		return;
	listing_say_place(fresh_words(picture), source, picture->looks);
	if (source->text && !picture->looks->whole_paths &&
	    x + grid_measure(picture->grid, picture->words->str) >= width)
		g_string_printf(picture->words, "in %s", source->inlined);
	place_x = MIN(picture->code_x + PLACE_COLUMN,
		      width - 1 - grid_measure(picture->grid, picture->words->str));
	put(picture, source->text ? MAX(x, place_x) : x, y, STYLE_FAINT, picture->words->str);
}

static void draw_line(const struct picture *picture, int y, const struct listing_line *line)
{
	if (line->kind == LISTING_HEADING) {
		draw_figures(picture, y, &line->part->counts, true);
		listing_say_heading(fresh_words(picture), line->part);
		put(picture, picture->jumps_x + 1, y, STYLE_FAINT, picture->words->str);
	} else if (line->kind == LISTING_SOURCE) {
		draw_source(picture, y, line);
	} else if (line->kind == LISTING_STEP) {
		draw_step(picture, y, line);
	}
}

static void draw_title(const struct picture *picture, int y)
{
	const struct annotation *annotation = picture->visit->annotation;
	int width = picture->grid->width, x;

	listing_say_title(fresh_words(picture), annotation);
	x = names_put(picture->grid, 1, y, MAX(width - 4 - (int)picture->words->len, width / 3),
		      STYLE_STRONG, annotation->symbol);
	put(picture, x + 2, y, STYLE_PLAIN, picture->words->str);
}

static void draw_titles(const struct picture *picture, int y)
{
	static const char *const progress[] = {
		[ANNOTATION_READY] = "",
		[ANNOTATION_READING_SOURCE] = "reading the source...  ",
		[ANNOTATION_READING_CODE] = "reading the code...  ",
	};
	const struct annotation *annotation = picture->visit->annotation;
	GString *words = fresh_words(picture);
	int x = put(picture, picture->code_x + 2, y, STYLE_TITLE, "Instruction");

	draw_figures(picture, y, NULL, true);
	g_string_append(words, progress[annotation_progress(annotation)]);
	if (annotation->parts->len > 1)
		g_string_append_printf(words, "%u parts, ", annotation->parts->len);
	g_string_append(words, picture->looks->of_all ? "% of all" : "% of the function");
	put(picture, MAX(x + 2, picture->grid->width - 1 - (int)words->len), y, STYLE_TITLE,
	    words->str);
	grid_paint(picture->grid, y, STYLE_TITLE);
}

/* They stay in sight below the list, for the part that the cursor is in. */
static GPtrArray *wrap_notes(const struct picture *picture)
{
	const struct listing_line *line = visit_line(picture->visit);
	GPtrArray *notes = g_ptr_array_new_with_free_func(g_free);
	int width = picture->grid->width - 2;
	size_t count = 0;

	if (listing_say_doubt(fresh_words(picture), picture->visit->annotation))
		wrap_text(notes, width, picture->words->str);
	if (line)
		count = picture->looks->settings.hide_source ? line->part->code_notes
							     : line->part->notes->len;
	for (size_t i = 0; i < count; i++)
		wrap_text(notes, width, line->part->notes->pdata[i]);
	return notes;
}

/* Returns what is left for the list. With little room, the instructions come first. */
static struct area draw_surroundings(const struct picture *picture, struct area area)
{
	g_autoptr(GPtrArray) notes = wrap_notes(picture);
	int shown = MIN((int)notes->len, area.height / 3);
	struct area list = { area.grid, area.top + 2, area.height - 2 - shown };

	if (list.height < 1)
		return area;
	draw_title(picture, area.top);
	draw_titles(picture, area.top + 1);
	for (int i = 0; i < shown; i++)
		put(picture, 1, list.top + list.height + i, STYLE_WARNING, notes->pdata[i]);
	return list;
}

static void draw_lines(const struct picture *picture, int y, int height)
{
	struct visit *visit = picture->visit;
	const struct caret *cursor = &visit->cursor;
	struct arrow_frame frame = { picture->grid, picture->arrows_x, y, cursor->top,
				     height,	    visit->lanes };

	for (int row = 0; row < height && cursor->top + row < (int)visit->lines->len; row++)
		draw_line(picture, y + row,
			  &g_array_index(visit->lines, struct listing_line, cursor->top + row));
	if (picture->looks->settings.jump_arrows) {
		visit->arrows = visit->arrows ?: arrows_lay(visit->lines, visit->lanes);
		arrows_draw(&frame, visit->arrows, visit->lines, cursor->index);
	}
	grid_paint(picture->grid, y + cursor->index - cursor->top, STYLE_SELECTED);
}

void picture_draw(const struct scene *scene, struct area area, struct visit *visit,
		  const struct listing_looks *looks, const char *wanted)
{
	g_autoptr(GString) words = g_string_new(NULL);
	struct picture picture = { area.grid, visit, looks, wanted, .words = words };
	struct area list;

	if (area.height < 1)
		return;
	measure(&picture);
	list = draw_surroundings(&picture, area);
	visit->cursor.y = list.top;
	visit_fit(visit, list.height);
	if (visit->lines->len)
		draw_lines(&picture, list.top, list.height);
	else if (!visit->annotation->counts.total)
		scene_explain(scene, list, "No sample of this window fell in this function.");
}
