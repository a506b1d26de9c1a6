#include "display/screen/annotate/visit.h"

#include "display/screen/annotate/arrows.h"
#include "display/words/search.h"

#define JUMPS_MAX 256

struct visit *visit_new(struct annotation *annotation, uint64_t entry)
{
	struct visit visit = { .annotation = annotation,
			       .lines = g_array_new(false, false, sizeof(struct listing_line)),
			       .version = annotation->version - 1,
			       .jumps = g_array_new(false, false, sizeof(struct mark)),
			       .entry = entry };

	return g_memdup2(&visit, sizeof(visit));
}

void visit_free(void *pointer)
{
	struct visit *visit = pointer;

	g_clear_pointer(&visit->arrows, g_array_unref);
	g_array_unref(visit->jumps);
	g_array_unref(visit->lines);
	annotation_free(visit->annotation);
	g_free(visit);
}

static const struct listing_line *line_at(const struct visit *visit, int index)
{
	return &g_array_index(visit->lines, struct listing_line, index);
}

const struct listing_line *visit_line(const struct visit *visit)
{
	return visit->lines->len ? line_at(visit, visit->cursor.index) : NULL;
}

void visit_stay(struct visit *visit)
{
	const struct listing_line *line = visit_line(visit);

	if (!line)
		return;
	visit->mark = (struct mark){ line->part, line->kind, line->index, INSN_NONE,
				     visit->cursor.index - visit->cursor.top };
	if (line->kind == LISTING_SOURCE)
		visit->mark.insn = line->part->lines[line->index].instruction;
	visit->placed = true;
}

static void place(struct visit *visit, int line, int row)
{
	visit->cursor.index = line;
	visit->cursor.top = line - row;
	caret_fit(&visit->cursor, visit->cursor.page, visit->lines->len);
}

void visit_fit(struct visit *visit, int page)
{
	struct caret *cursor = &visit->cursor;

	/* It may have been placed before the size of a page was known. */
	if (cursor->page <= 1) {
		visit->mark.row = page / 2;
		cursor->top = cursor->index - visit->mark.row;
	}
	caret_fit(cursor, page, visit->lines->len);
}

static void go_to_mark(struct visit *visit, struct mark mark)
{
	int found = visit->cursor.index;

	for (int i = 0; i < (int)visit->lines->len; i++) {
		const struct listing_line *line = line_at(visit, i);

		if (line->part == mark.part &&
		    ((line->kind == mark.kind && line->index == mark.index) ||
		     (line->kind == LISTING_STEP && line->index == mark.insn))) {
			found = i;
			break;
		}
	}
	place(visit, found, mark.row);
}

/* Centres the line, unless it is in sight. */
static void go_to_line(struct visit *visit, int line)
{
	const struct caret *cursor = &visit->cursor;
	int row = line - cursor->top;

	place(visit, line,
	      visit->placed && row >= 0 && row < cursor->page ? row : cursor->page / 2);
	visit_stay(visit);
}

void visit_lay_out(struct visit *visit, const struct listing_looks *looks)
{
	const GPtrArray *parts = visit->annotation->parts;

	g_clear_pointer(&visit->arrows, g_array_unref);
	g_array_set_size(visit->lines, 0);
	for (size_t i = 0; i < parts->len; i++)
		listing_add_part(visit->lines, parts->pdata[i], looks);
	visit->version = visit->annotation->version;
	go_to_mark(visit, visit->mark);
}

static void go_to_entry(struct visit *visit)
{
	for (int i = 0; i < (int)visit->lines->len && !visit->placed; i++) {
		const struct annotated_insn *insn = listing_step(line_at(visit, i));

		if (insn && line_at(visit, i)->part->pinned &&
		    visit->entry - insn->instruction.address < insn->instruction.size)
			go_to_line(visit, i);
	}
}

void visit_refresh(struct visit *visit, const struct listing_looks *looks)
{
	annotation_update(visit->annotation, !looks->settings.hide_source);
	if (visit->version != visit->annotation->version)
		visit_lay_out(visit, looks);
	if (visit->placed || annotation_progress(visit->annotation) == ANNOTATION_READING_CODE)
		return;
	if (visit->entry)
		go_to_entry(visit);
	else
		visit_go_hot(visit, looks, 0);
}

struct rank {
	uint64_t weight;
	int line;
};

static int compare_ranks(const void *left, const void *right)
{
	const struct rank *a = left, *b = right;

	return (a->weight < b->weight) - (a->weight > b->weight);
}

bool visit_go_hot(struct visit *visit, const struct listing_looks *looks, int direction)
{
	g_autoptr(GArray) ranks = g_array_new(false, false, sizeof(struct rank));
	size_t chosen = 0;

	for (int i = 0; i < (int)visit->lines->len; i++) {
		const struct annotated_insn *insn = listing_step(line_at(visit, i));
		struct rank rank = { .line = i };

		if (insn && (rank.weight = looks->totals ? insn->counts.total : insn->counts.self))
			g_array_append_val(ranks, rank);
	}
	if (!ranks->len)
		return false;
	g_array_sort(ranks, compare_ranks);
	for (size_t i = 0; direction && i < ranks->len; i++)
		if (g_array_index(ranks, struct rank, i).line == visit->cursor.index)
			chosen = (i + ranks->len + direction) % ranks->len;
	go_to_line(visit, g_array_index(ranks, struct rank, chosen).line);
	return true;
}

bool visit_follow_jump(struct visit *visit)
{
	int target = visit->lines->len ? arrows_target(visit->lines, visit->cursor.index) : -1;

	if (target < 0)
		return false;
	if (visit->jumps->len == JUMPS_MAX)
		g_array_remove_index(visit->jumps, 0);
	visit_stay(visit);
	g_array_append_val(visit->jumps, visit->mark);
	go_to_line(visit, target);
	return true;
}

bool visit_come_back(struct visit *visit)
{
	GArray *jumps = visit->jumps;

	if (!jumps->len)
		return false;
	go_to_mark(visit, g_array_index(jumps, struct mark, jumps->len - 1));
	g_array_set_size(jumps, jumps->len - 1);
	visit_stay(visit);
	return true;
}

bool visit_line_matches(const struct listing_line *line, const struct listing_looks *looks,
			const char *wanted)
{
	g_autoptr(GString) text = g_string_new(NULL);

	if (line->kind == LISTING_STEP)
		listing_say_step(text, line->part, listing_step(line), looks);
	else if (line->kind == LISTING_SOURCE)
		g_string_append(text, line->part->lines[line->index].text ?: "");
	return search_matches(text->str, wanted);
}

bool visit_search(struct visit *visit, const struct listing_looks *looks, const char *wanted,
		  int skip)
{
	for (size_t i = 0; i < visit->lines->len; i++) {
		int at = (visit->cursor.index + skip + i) % visit->lines->len;

		if (visit_line_matches(line_at(visit, at), looks, wanted)) {
			go_to_line(visit, at);
			return true;
		}
	}
	return false;
}
