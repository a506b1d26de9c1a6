#include "display/screen/views/annotate_page.h"

#include "display/screen/views/annotate_jump_arrows.h"
#include "display/text/search.h"

#define JUMPS_MAX 256

struct annotate_page *annotate_page_new(struct annotation *annotation, uint64_t entry)
{
	struct annotate_page view = { .annotation = annotation,
				      .lines = g_array_new(false, false,
							   sizeof(struct listing_line)),
				      .version = annotation->version - 1,
				      .jumps = g_array_new(false, false, sizeof(struct mark)),
				      .entry = entry };

	return g_memdup2(&view, sizeof(view));
}

void annotate_page_free(void *pointer)
{
	struct annotate_page *view = pointer;

	g_clear_pointer(&view->arrows, g_array_unref);
	g_array_unref(view->jumps);
	g_array_unref(view->lines);
	annotation_free(view->annotation);
	g_free(view);
}

static const struct listing_line *line_at(const struct annotate_page *view, int index)
{
	return &g_array_index(view->lines, struct listing_line, index);
}

const struct listing_line *annotate_page_line(const struct annotate_page *view)
{
	return view->lines->len ? line_at(view, view->cursor.index) : NULL;
}

void annotate_page_remember_cursor(struct annotate_page *view)
{
	const struct listing_line *line = annotate_page_line(view);

	if (!line)
		return;
	view->mark = (struct mark){ line->part, line->kind, line->index, INSN_NONE,
				    view->cursor.index - view->cursor.top };
	if (line->kind == LISTING_SOURCE)
		view->mark.insn = line->part->lines[line->index].instruction;
	view->placed = true;
}

static void place(struct annotate_page *view, int line, int row)
{
	view->cursor.index = line;
	view->cursor.top = line - row;
	list_cursor_fit(&view->cursor, view->cursor.page, view->lines->len);
}

void annotate_page_fit(struct annotate_page *view, int page)
{
	struct list_cursor *cursor = &view->cursor;

	/* It may have been placed before the size of a page was known. */
	if (cursor->page <= 1) {
		view->mark.row = page / 2;
		cursor->top = cursor->index - view->mark.row;
	}
	list_cursor_fit(cursor, page, view->lines->len);
}

static void go_to_mark(struct annotate_page *view, struct mark mark)
{
	int found = view->cursor.index;

	for (int i = 0; i < (int)view->lines->len; i++) {
		const struct listing_line *line = line_at(view, i);

		if (line->part == mark.part &&
		    ((line->kind == mark.kind && line->index == mark.index) ||
		     (line->kind == LISTING_STEP && line->index == mark.insn))) {
			found = i;
			break;
		}
	}
	place(view, found, mark.row);
}

/* Centres the line, unless it is in sight. */
static void go_to_line(struct annotate_page *view, int line)
{
	const struct list_cursor *cursor = &view->cursor;
	int row = line - cursor->top;

	place(view, line, view->placed && row >= 0 && row < cursor->page ? row : cursor->page / 2);
	annotate_page_remember_cursor(view);
}

void annotate_page_lay_out(struct annotate_page *view, const struct listing_options *options)
{
	const GPtrArray *parts = view->annotation->parts;

	g_clear_pointer(&view->arrows, g_array_unref);
	g_array_set_size(view->lines, 0);
	for (size_t i = 0; i < parts->len; i++)
		listing_add_part(view->lines, parts->pdata[i], options);
	view->version = view->annotation->version;
	go_to_mark(view, view->mark);
}

static void go_to_entry(struct annotate_page *view)
{
	for (int i = 0; i < (int)view->lines->len && !view->placed; i++) {
		const struct annotated_insn *insn = listing_step(line_at(view, i));

		if (insn && line_at(view, i)->part->pinned &&
		    view->entry - insn->instruction.address < insn->instruction.size)
			go_to_line(view, i);
	}
}

void annotate_page_refresh(struct annotate_page *view, const struct listing_options *options)
{
	annotation_update(view->annotation, !options->settings.hide_source);
	if (view->version != view->annotation->version)
		annotate_page_lay_out(view, options);
	if (view->placed || annotation_progress(view->annotation) == ANNOTATION_READING_CODE)
		return;
	if (view->entry)
		go_to_entry(view);
	else
		annotate_page_go_hot(view, options, 0);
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

bool annotate_page_go_hot(struct annotate_page *view, const struct listing_options *options,
			  int direction)
{
	g_autoptr(GArray) ranks = g_array_new(false, false, sizeof(struct rank));
	size_t chosen = 0;

	for (int i = 0; i < (int)view->lines->len; i++) {
		const struct annotated_insn *insn = listing_step(line_at(view, i));
		struct rank rank = { .line = i };

		if (insn &&
		    (rank.weight = options->totals ? insn->counts.total : insn->counts.self))
			g_array_append_val(ranks, rank);
	}
	if (!ranks->len)
		return false;
	g_array_sort(ranks, compare_ranks);
	for (size_t i = 0; direction && i < ranks->len; i++)
		if (g_array_index(ranks, struct rank, i).line == view->cursor.index)
			chosen = (i + ranks->len + direction) % ranks->len;
	go_to_line(view, g_array_index(ranks, struct rank, chosen).line);
	return true;
}

bool annotate_page_follow_jump(struct annotate_page *view)
{
	int target = view->lines->len ? arrows_target(view->lines, view->cursor.index) : -1;

	if (target < 0)
		return false;
	if (view->jumps->len == JUMPS_MAX)
		g_array_remove_index(view->jumps, 0);
	annotate_page_remember_cursor(view);
	g_array_append_val(view->jumps, view->mark);
	go_to_line(view, target);
	return true;
}

bool annotate_page_come_back(struct annotate_page *view)
{
	GArray *jumps = view->jumps;

	if (!jumps->len)
		return false;
	go_to_mark(view, g_array_index(jumps, struct mark, jumps->len - 1));
	g_array_set_size(jumps, jumps->len - 1);
	annotate_page_remember_cursor(view);
	return true;
}

bool annotate_page_line_matches(const struct listing_line *line,
				const struct listing_options *options, const char *wanted)
{
	g_autoptr(GString) text = g_string_new(NULL);

	if (line->kind == LISTING_STEP)
		listing_print_step(text, line->part, listing_step(line), options);
	else if (line->kind == LISTING_SOURCE)
		g_string_append(text, line->part->lines[line->index].text ?: "");
	return search_matches(text->str, wanted);
}

bool annotate_page_search(struct annotate_page *view, const struct listing_options *options,
			  const char *wanted, int skip)
{
	for (size_t i = 0; i < view->lines->len; i++) {
		int at = (view->cursor.index + skip + i) % view->lines->len;

		if (annotate_page_line_matches(line_at(view, at), options, wanted)) {
			go_to_line(view, at);
			return true;
		}
	}
	return false;
}
