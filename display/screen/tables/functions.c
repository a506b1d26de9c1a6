#include "display/screen/tables/functions.h"

#include "display/screen/frame/baseline.h"
#include "display/screen/tables/calls.h"
#include "display/screen/tables/follower.h"
#include "display/screen/tables/layout.h"
#include "display/words/omitted.h"

#define NOTE_HEIGHT_MIN 6

struct functions {
	struct table *table;
	struct layout layout;
	GArray *lines;	     /* struct hierarchy_line; in a flat table, each is a leaf */
	bool all_open;	     /* of the nested lines, apart from */
	GHashTable *flipped; /* these, as held rows */
	struct follower follower;
	struct omitted_rows omitted; /* by -E, -f and --percent-limit */
};

static void held_row_free(void *row)
{
	row_release_values(row);
	g_free(row);
}

static struct hierarchy_line *line_at(const struct functions *view, int index)
{
	return &g_array_index(view->lines, struct hierarchy_line, index);
}

static struct row identify(const void *view, int line)
{
	return line_at(view, line)->sums;
}

struct functions *functions_new(void)
{
	struct functions *view = g_new0(struct functions, 1);

	view->lines = g_array_new(false, false, sizeof(struct hierarchy_line));
	view->flipped = g_hash_table_new_full(row_hash, row_equal, held_row_free, NULL);
	view->follower =
		(struct follower){ &view->layout.sheet.cursor, view, .identify = identify };
	return view;
}

void functions_free(struct functions *view)
{
	follower_clear(&view->follower);
	g_hash_table_unref(view->flipped);
	g_array_unref(view->lines);
	layout_clear(&view->layout);
	table_free(view->table);
	g_free(view);
}

static const struct hierarchy_line *selected(const struct functions *view)
{
	return view->lines->len ? line_at(view, view->layout.sheet.cursor.index) : NULL;
}

/* A search opens all, so that what it found is in sight. */
static bool is_open(const struct scene *scene, const struct hierarchy_line *line)
{
	const struct functions *view = scene->functions;

	return (view->all_open || scene->search->len) !=
	       g_hash_table_contains(view->flipped, &line->sums);
}

static int compare_rows(const void *a, const void *b, void *column)
{
	return column_compare(column, *(struct row *const *)a, *(struct row *const *)b);
}

static void list_flat(const struct scene *scene, GPtrArray *rows, size_t limit)
{
	struct functions *view = scene->functions;

	/* The table comes sorted by self, and ties keep that order. */
	if (view->layout.sheet.sorted_by || scene->baseline.marked)
		g_ptr_array_sort_with_data(rows, compare_rows,
					   (void *)layout_sorted_column(&view->layout));
	for (size_t i = 0; i < rows->len; i++) {
		const struct row *row = rows->pdata[i];
		struct hierarchy_line line = { .is_leaf = true, .first = row, .sums = *row };

		if (view->lines->len < (limit ?: SIZE_MAX) &&
		    (scene->baseline.marked ||
		     figures_reach_limits(scene->settings, &scene->totals, row)))
			g_array_append_val(view->lines, line);
		else
			omitted_add(&view->omitted, row);
	}
}

static void list_nested(const struct scene *scene, const GPtrArray *rows, size_t limit)
{
	struct functions *view = scene->functions;
	g_autoptr(GArray) all =
		hierarchy_nest((const struct row *const *)rows->pdata, rows->len,
			       &scene->query.sort, layout_sorted_column(&view->layout));
	unsigned int deepest = 0;

	if (!scene->baseline.marked)
		view->omitted = hierarchy_trim(all, scene->settings, &scene->totals, limit);
	for (size_t i = 0; i < all->len; i++) {
		const struct hierarchy_line *line = &g_array_index(all, struct hierarchy_line, i);

		if (line->level > deepest)
			continue;
		g_array_append_val(view->lines, *line);
		deepest = line->level + (!line->is_leaf && is_open(scene, line));
	}
}

static void arrange(const struct scene *scene)
{
	g_autofree char *wanted = g_utf8_casefold(scene->search->str, -1);
	const struct row_settings *limits = &scene->settings->rows;
	g_autoptr(GPtrArray) rows = g_ptr_array_new();
	struct functions *view = scene->functions;
	const struct table *table = view->table;

	for (struct row *row = table->rows; row != table->rows + table->count; row++)
		if (search_matches_row(row, wanted))
			g_ptr_array_add(rows, row);
	g_array_set_size(view->lines, 0);
	view->omitted = (struct omitted_rows){};
	if (view->layout.nested)
		list_nested(scene, rows, limits->limit_given ? limits->limit : 0);
	else
		list_flat(scene, rows, limits->limit_given ? limits->limit : 0);
	follower_find(&view->follower, view->lines->len);
}

static void functions_ask(struct scene *scene, struct history *history)
{
	struct functions *view = scene->functions;

	table_free(view->table);
	view->table = query_table(history, &scene->query);
	baseline_subtract(scene, view->table);
	layout_ask(&view->layout, scene, history, view->table);
	arrange(scene);
}

static void functions_search(struct scene *scene)
{
	scene->functions->follower.following &= !scene->search->len;
	arrange(scene);
}

void functions_shift_sort(struct scene *scene, int step)
{
	sheet_shift_sort(&scene->functions->layout.sheet, step);
	arrange(scene);
}

void functions_toggle_nesting(struct scene *scene, int unused G_GNUC_UNUSED)
{
	scene->settings->rows.hierarchy = !scene->settings->rows.hierarchy;
	scene->must_ask = true;
}

static void flip(struct functions *view, const struct row *row)
{
	if (g_hash_table_remove(view->flipped, row))
		return;
	row_acquire_values(row);
	g_hash_table_add(view->flipped, g_memdup2(row, sizeof(*row)));
}

void functions_fold(struct scene *scene, int fold)
{
	struct functions *view = scene->functions;
	const struct hierarchy_line *line = selected(view);
	struct caret *cursor = &view->layout.sheet.cursor;

	if (!line)
		return;
	if (fold == FOLD_OPEN_ALL || fold == FOLD_CLOSE_ALL) {
		g_hash_table_remove_all(view->flipped);
		view->all_open = fold == FOLD_OPEN_ALL;
	} else if (!line->is_leaf &&
		   (fold == FOLD_TOGGLE || is_open(scene, line) == (fold == FOLD_CLOSE))) {
		flip(view, &line->sums);
	} else if (fold == FOLD_CLOSE) {
		while (line->level && line_at(view, cursor->index)->level >= line->level)
			cursor->index--;
	}
	if (fold == FOLD_CLOSE_ALL)
		view->follower.following = false;
	else
		follower_hold(&view->follower, view->lines->len);
	arrange(scene);
}

static void fill(const struct scene *scene, int index, int column, struct sheet_cell *cell)
{
	const struct functions *view = scene->functions;
	const struct hierarchy_line *line = line_at(view, index);

	layout_fill(&view->layout, scene, line, column, cell);
	if (view->layout.nested && column == view->layout.sheet.count - 1)
		cell->mark = line->is_leaf ? "" : is_open(scene, line) ? "-" : "+";
}

static void functions_draw(struct scene *scene, struct area area)
{
	struct functions *view = scene->functions;
	g_autofree char *omitted = omitted_describe(&view->omitted, &scene->totals, 1);

	if (omitted && area.height >= NOTE_HEIGHT_MIN)
		grid_put(area.grid, 1, area.top + --area.height, area.grid->width, STYLE_FAINT,
			 omitted);
	sheet_draw(&view->layout.sheet, scene, area, view->lines->len, fill);
	if (!view->lines->len)
		scene_explain(scene, area, "The filters hide every row.");
}

static void functions_move(struct scene *scene, enum motion motion)
{
	struct functions *view = scene->functions;

	follower_move(&view->follower, motion, view->lines->len);
}

static bool functions_point(struct scene *scene, int x, int y)
{
	struct functions *view = scene->functions;

	if (sheet_point_at_title(&view->layout.sheet, x, y))
		arrange(scene);
	return follower_point(&view->follower, y, view->lines->len);
}

static bool functions_selected(const struct scene *scene, struct row *row)
{
	const struct hierarchy_line *line = selected(scene->functions);

	if (line)
		*row = line->sums;
	return line;
}

static void functions_open(struct scene *scene)
{
	struct functions *view = scene->functions;

	follower_hold(&view->follower, view->lines->len);
	if (selected(view) && selected(view)->is_leaf)
		calls_show(scene, &view->follower.followed);
	else
		functions_fold(scene, FOLD_TOGGLE);
}

const struct view functions_view = {
	.title = "Functions",
	.compares = true,
	.search = functions_search,
	.ask = functions_ask,
	.draw = functions_draw,
	.move = functions_move,
	.open = functions_open,
	.back = scene_back,
	.point = functions_point,
	.selected = functions_selected,
};
