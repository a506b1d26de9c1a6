#include "display/screen/views/annotate_jump_arrows.h"

/* A longer jump would only be a line that passes by. */
#define SPAN_MAX 64

/* The sides of a cell that its strokes reach. */
enum {
	UP = 1 << 0,
	DOWN = 1 << 1,
	LEFT = 1 << 2,
	RIGHT = 1 << 3,
	HEAD = 1 << 4,
};

static const char *const strokes[][2] = {
	[UP | DOWN] = { "│", "|" },
	[LEFT | RIGHT] = { "─", "-" },
	[DOWN | RIGHT] = { "┌", "," },
	[UP | RIGHT] = { "└", "`" },
	[UP | DOWN | RIGHT] = { "├", "+" },
	[DOWN | LEFT | RIGHT] = { "┬", "+" },
	[UP | LEFT | RIGHT] = { "┴", "+" },
	[UP | DOWN | LEFT | RIGHT] = { "┼", "+" },
	[HEAD] = { "►", ">" },
};

static const struct listing_line *line_at(const GArray *lines, int index)
{
	return &g_array_index(lines, struct listing_line, index);
}

int arrows_target(const GArray *lines, int from)
{
	const struct listing_line *line = line_at(lines, from);
	const struct annotated_insn *insn = listing_step(line);
	int at, direction;

	if (!insn || insn->leads_to == INSN_NONE)
		return -1;
	/* Only source lines can make the way longer. */
	at = from + (int)insn->leads_to - (int)line->index;
	direction = at < from ? -1 : 1;
	while (listing_step(line_at(lines, at)) != &line->part->insns[insn->leads_to])
		at += direction;
	return at;
}

static int compare_spans(const void *left, const void *right)
{
	const struct arrow *a = left, *b = right;

	return abs(a->to - a->from) - abs(b->to - b->from);
}

static GArray *find_short_jumps(const GArray *lines)
{
	GArray *jumps = g_array_new(false, false, sizeof(struct arrow));

	for (int from = 0; from < (int)lines->len; from++) {
		const struct annotated_insn *insn = listing_step(line_at(lines, from));
		struct arrow arrow = { .from = from };

		if (!insn || insn->leads_to == INSN_NONE ||
		    abs((int)insn->leads_to - (int)line_at(lines, from)->index) > SPAN_MAX)
			continue;
		arrow.to = arrows_target(lines, from);
		g_array_append_val(jumps, arrow);
	}
	g_array_sort(jumps, compare_spans);
	return jumps;
}

GArray *arrows_lay(const GArray *lines, int lanes)
{
	g_autoptr(GArray) jumps = find_short_jumps(lines);
	g_autofree uint8_t *taken = g_new0(uint8_t, lines->len); /* a bit for each lane */
	GArray *arrows = g_array_new(false, false, sizeof(struct arrow));

	for (size_t i = 0; i < jumps->len; i++) {
		struct arrow arrow = g_array_index(jumps, struct arrow, i);
		int first = MIN(arrow.from, arrow.to), last = MAX(arrow.from, arrow.to);
		unsigned int used = 0;

		for (int at = first; at <= last; at++)
			used |= taken[at];
		arrow.lane = g_bit_nth_lsf(~used, -1);
		if (arrow.lane >= lanes - 1)
			continue;
		for (int at = first; at <= last; at++)
			taken[at] |= 1 << arrow.lane;
		g_array_append_val(arrows, arrow);
	}
	return arrows;
}

int arrows_width(int lanes)
{
	return lanes + 1;
}

/* `cells` has a row of strokes for each line in sight. */
static void trace(const struct arrow_frame *frame, uint8_t *cells, struct arrow arrow)
{
	int first = MIN(arrow.from, arrow.to), last = MAX(arrow.from, arrow.to);
	int column = frame->lanes - 1 - arrow.lane;

	for (int at = MAX(first, frame->top); at <= MIN(last, frame->top + frame->height - 1);
	     at++) {
		uint8_t *row = &cells[(at - frame->top) * arrows_width(frame->lanes)];

		row[column] |= (at > first ? UP : 0) | (at < last ? DOWN : 0);
		if (at != first && at != last)
			continue;
		row[column] |= RIGHT;
		for (int x = column + 1; x <= frame->lanes; x++)
			row[x] |= LEFT | RIGHT;
		if (at == arrow.to)
			row[frame->lanes] |= HEAD;
	}
}

static void paint(const struct arrow_frame *frame, const uint8_t *cells, enum style style)
{
	int width = arrows_width(frame->lanes);

	for (int i = 0; i < width * frame->height; i++) {
		const char *const *glyph = strokes[cells[i] & HEAD ? HEAD : cells[i]];

		if (glyph[0])
			grid_put(frame->grid, frame->x + i % width, frame->y + i / width, 1, style,
				 grid_glyph(glyph[0], glyph[1]));
	}
}

/* Those that have no lane of their own share the outermost. */
static void trace_chosen(const struct arrow_frame *frame, uint8_t *cells, const GArray *arrows,
			 const GArray *lines, int chosen)
{
	const struct listing_line *line = line_at(lines, chosen);
	const struct annotated_insn *insn = listing_step(line);
	int to = arrows_target(lines, chosen);
	g_autoptr(GHashTable) lanes = g_hash_table_new(NULL, NULL);

	for (size_t i = 0; i < arrows->len; i++) {
		struct arrow arrow = g_array_index(arrows, struct arrow, i);

		if (to >= 0 ? arrow.from == chosen : arrow.to == chosen) {
			trace(frame, cells, arrow);
			g_hash_table_add(lanes, GINT_TO_POINTER(arrow.from));
		}
	}
	if (to >= 0 && !g_hash_table_size(lanes))
		trace(frame, cells, (struct arrow){ chosen, to, frame->lanes - 1 });
	for (int from = 0; to < 0 && insn && insn->jumps_in && from < (int)lines->len; from++) {
		const struct annotated_insn *jump = listing_step(line_at(lines, from));

		if (jump && line_at(lines, from)->part == line->part &&
		    jump->leads_to == line->index &&
		    !g_hash_table_contains(lanes, GINT_TO_POINTER(from)))
			trace(frame, cells, (struct arrow){ from, chosen, frame->lanes - 1 });
	}
}

void arrows_draw(const struct arrow_frame *frame, const GArray *arrows, const GArray *lines,
		 int chosen)
{
	size_t size = (size_t)arrows_width(frame->lanes) * frame->height;
	g_autofree uint8_t *all = g_malloc0(size), *bright = g_malloc0(size);

	for (size_t i = 0; i < arrows->len; i++)
		trace(frame, all, g_array_index(arrows, struct arrow, i));
	paint(frame, all, STYLE_FAINT);
	trace_chosen(frame, bright, arrows, lines, chosen);
	paint(frame, bright, STYLE_JUMP);
}
