#include "display/screen/tables/processes.h"

#include "display/screen/frame/baseline.h"
#include "display/screen/frame/zoom.h"
#include "display/screen/tables/follower.h"
#include "display/screen/tables/task_layout.h"

#define WIDE 180 /* columns of the screen */
#define NOTE_HEIGHT_MIN 6

struct processes {
	struct task_table *task_table;
	GPtrArray *lines; /* the members that are shown, in order */
	struct task_layout layout;
	struct follower follower;
};

/* What tells a member from the others, through a change of its name. */
static struct row task_of(const struct row *row)
{
	struct row task = {};

	task.values[SORT_HOST] = row->values[SORT_HOST];
	task.values[SORT_PID] = row->values[SORT_PID];
	task.values[SORT_TID] = row->values[SORT_TID];
	task.values[SORT_CGROUP] = row->values[SORT_CGROUP];
	task.values[SORT_COMM] = row->values[SORT_PID] ? NULL : row->values[SORT_COMM];
	return task;
}

static struct row identify(const void *lines, int line)
{
	const struct task_row *member = ((const GPtrArray *)lines)->pdata[line];

	return task_of(&member->row);
}

struct processes *processes_new(void)
{
	struct processes *view = g_new0(struct processes, 1);

	view->lines = g_ptr_array_new();
	view->follower =
		(struct follower){ &view->layout.sheet.cursor, view->lines, .identify = identify };
	return view;
}

void processes_free(struct processes *view)
{
	follower_clear(&view->follower);
	g_ptr_array_unref(view->lines);
	task_table_free(view->task_table);
	g_free(view);
}

static const struct task_row *selected(const struct processes *view)
{
	return view->lines->len ? view->lines->pdata[view->layout.sheet.cursor.index] : NULL;
}

static void arrange(const struct scene *scene)
{
	g_autofree char *wanted = g_utf8_casefold(scene->search->str, -1);
	struct processes *view = scene->processes;

	g_ptr_array_set_size(view->lines, 0);
	for (size_t i = 0; i < view->task_table->count; i++)
		if (search_matches_row(&view->task_table->members[i].row, wanted))
			g_ptr_array_add(view->lines, &view->task_table->members[i]);
	task_layout_sort(&view->layout, view->lines);
	follower_find(&view->follower, view->lines->len);
}

static GHashTable *index_by_task(const struct task_table *task_table, struct row *keys)
{
	GHashTable *index = g_hash_table_new(row_hash, row_equal);

	for (size_t i = 0; i < task_table->count; i++) {
		keys[i] = task_of(&task_table->members[i].row);
		g_hash_table_insert(index, &keys[i], &task_table->members[i]);
	}
	return index;
}

/* False if the history no longer has the baseline. */
static bool compare(const struct scene *scene, struct history *history)
{
	const struct task_table *now = scene->processes->task_table;
	struct query query = baseline_query(scene);
	struct task_table *before = query_task_table(baseline_history(scene, history), &query,
						     scene->processes->layout.level);
	g_autofree struct row *keys = g_new(struct row, before->count);
	g_autoptr(GHashTable) index = index_by_task(before, keys);
	bool held = scene->counterparts || before->totals.span;

	for (struct task_row *member = now->members; held && member < now->members + now->count;
	     member++) {
		struct row task = task_of(&member->row);
		const struct task_row *old = g_hash_table_lookup(index, &task);

		member->row.change =
			baseline_change(scene, &now->totals, &member->row, &before->totals,
					old ? &old->row : &(struct row){});
	}
	task_table_free(before);
	return held;
}

static void processes_ask(struct scene *scene, struct history *history)
{
	struct processes *view = scene->processes;
	struct task_layout *layout = &view->layout;
	bool compared;

	task_table_free(view->task_table);
	view->task_table = query_task_table(history, &scene->query, layout->level);
	compared = scene->baseline.marked && compare(scene, history);
	if (!layout->sheet.count || layout->compared != compared || layout->info != scene->info) {
		layout->compared = compared;
		layout->info = scene->info;
		task_layout_choose(layout);
	}
	arrange(scene);
}

static void processes_search(struct scene *scene)
{
	scene->processes->follower.following &= !scene->search->len;
	arrange(scene);
}

void processes_next_level(struct scene *scene, int unused G_GNUC_UNUSED)
{
	struct processes *view = scene->processes;

	view->layout.level = (view->layout.level + 1) % TASKS_LEVEL_COUNT;
	view->layout.sheet = (struct sheet){};
	view->follower.following = false;
	scene->must_ask = true;
}

void processes_next_set(struct scene *scene, int unused G_GNUC_UNUSED)
{
	task_layout_next_set(&scene->processes->layout);
	arrange(scene);
}

void processes_shift_sort(struct scene *scene, int step)
{
	sheet_shift_sort(&scene->processes->layout.sheet, step);
	arrange(scene);
}

static void fill(const struct scene *scene, int line, int column, struct sheet_cell *cell)
{
	const struct processes *view = scene->processes;

	task_layout_fill(&view->layout, scene, view->task_table, view->lines->pdata[line], column,
			 cell);
}

static void processes_draw(struct scene *scene, struct area area)
{
	struct processes *view = scene->processes;
	const char *note;

	if (view->layout.wide != (area.grid->width >= WIDE)) {
		view->layout.wide = !view->layout.wide;
		task_layout_choose(&view->layout);
		arrange(scene);
	}
	note = task_layout_explain(&view->layout, view->task_table);
	if (note && area.height >= NOTE_HEIGHT_MIN)
		grid_put(area.grid, 0, area.top + --area.height, area.grid->width, STYLE_WARNING,
			 note);
	sheet_draw(&view->layout.sheet, scene, area, view->lines->len, fill);
	if (!view->lines->len)
		scene_explain(scene, area, "The filters hide every task.");
}

static void processes_move(struct scene *scene, enum motion motion)
{
	struct processes *view = scene->processes;

	follower_move(&view->follower, motion, view->lines->len);
}

static bool processes_point(struct scene *scene, int x, int y)
{
	struct processes *view = scene->processes;

	if (sheet_point_at_title(&view->layout.sheet, x, y))
		arrange(scene);
	return follower_point(&view->follower, y, view->lines->len);
}

static bool processes_selected(const struct scene *scene, struct row *row)
{
	const struct task_row *member = selected(scene->processes);

	if (!member)
		return false;
	*row = member->row;
	/* The list has every name as a comm, but only a thread's line has a thread's. */
	if (!row->values[SORT_TID])
		row->values[SORT_PROCESS] = g_steal_pointer(&row->values[SORT_COMM]);
	return true;
}

/* The search has found the task, and would now hide its functions. */
static void processes_open(struct scene *scene)
{
	struct row row;

	if (!processes_selected(scene, &row))
		return;
	zoom_into_task(scene, &row);
	g_string_truncate(scene->search, 0);
	scene_show(scene, &functions_view);
}

const struct view processes_view = {
	.title = "Processes",
	.open_hint = "zoom",
	.compares = true,
	.search = processes_search,
	.ask = processes_ask,
	.draw = processes_draw,
	.move = processes_move,
	.open = processes_open,
	.back = scene_back,
	.point = processes_point,
	.selected = processes_selected,
};
