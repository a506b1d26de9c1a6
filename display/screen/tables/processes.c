#include "display/screen/tables/processes.h"

#include <math.h>
#include <stdlib.h>

#include "display/screen/frame/baseline.h"
#include "display/screen/frame/zoom.h"
#include "display/screen/tables/sheet.h"
#include "display/words/counters.h"
#include "live/query/answers/roster.h"

#define PERCENT_WIDTH 6 /* of 100.0% */
#define WIDE 180	/* from here on, the first set of columns has those of all */
#define NOTE_HEIGHT_MIN 6
#define AT(level) (1U << ROSTER_##level)
#define ALWAYS (~0U)

enum field {
	FIELD_CHANGE,
	FIELD_SHARE,
	FIELD_CPU,
	FIELD_RATE,
	FIELD_HOST,
	FIELD_PID,
	FIELD_TID,
	FIELD_PROCESSES,
	FIELD_THREADS,
	FIELD_COMMAND,
	FIELD_CGROUP,
	FIELD_COUNTER,
	FIELD_PART = FIELD_COUNTER + COUNTER_COUNT,
	FIELD_HOTTEST,
	FIELD_OBJECT,
	FIELD_COUNT,
};

/* The counters of each set of columns. The first has the hottest function instead. */
static const unsigned int sets[] = {
	0,
	COUNTER_BIT(CPU_WAIT) | COUNTERS_DELAYS,
	COUNTER_BIT(READ) | COUNTER_BIT(WRITTEN) | COUNTER_BIT(DISK_READ) |
		COUNTER_BIT(DISK_WRITTEN),
	COUNTER_BIT(VOLUNTARY) | COUNTER_BIT(FORCED) | COUNTER_BIT(RESIDENT),
};

/* Counters are figures at every level, and have no row. */
static const struct {
	const char *title;
	enum sheet_kind kind;
	unsigned int levels;
	enum sort_key key; /* unless it is a figure */
} fields[FIELD_COUNT] = {
	[FIELD_CHANGE] = { "Change", SHEET_FIGURE, ALWAYS },
	[FIELD_SHARE] = { "Share", SHEET_FIGURE, ALWAYS },
	[FIELD_CPU] = { "CPU", SHEET_FIGURE, ALWAYS },
	[FIELD_RATE] = { "Rate/s", SHEET_FIGURE, ALWAYS },
	[FIELD_HOST] = { "Host", SHEET_NAME, ALWAYS, SORT_HOST },
	[FIELD_PID] = { "PID", SHEET_NUMBER, AT(PROCESSES) | AT(THREADS), SORT_PID },
	[FIELD_TID] = { "TID", SHEET_NUMBER, AT(THREADS), SORT_TID },
	[FIELD_PROCESSES] = { "Procs", SHEET_FIGURE, AT(CGROUPS) },
	[FIELD_THREADS] = { "Thr", SHEET_FIGURE, AT(PROCESSES) },
	[FIELD_COMMAND] = { "Command", SHEET_NAME, AT(PROCESSES) | AT(THREADS), SORT_COMM },
	[FIELD_CGROUP] = { "Cgroup", SHEET_SYMBOL, AT(CGROUPS), SORT_CGROUP },
	[FIELD_PART] = { "Part", SHEET_FIGURE, ALWAYS },
	[FIELD_HOTTEST] = { "Hottest function", SHEET_SYMBOL, ALWAYS, SORT_SYMBOL },
	[FIELD_OBJECT] = { "Object", SHEET_EXTRA, ALWAYS, SORT_DSO },
};

struct processes {
	enum roster_level level;
	unsigned int set;
	bool wide;
	struct roster *roster;
	GPtrArray *lines; /* the members that are shown, in order */
	struct sheet sheet;
	enum field shown[FIELD_COUNT]; /* by column */
	bool compared;
	const struct session_info *info; /* that the columns are for */
	bool following;			 /* if not, the cursor stays at the top */
	struct row followed;		 /* held */
};

struct processes *processes_new(void)
{
	struct processes *view = g_new0(struct processes, 1);

	view->lines = g_ptr_array_new();
	return view;
}

void processes_free(struct processes *view)
{
	scene_hold_row(&view->followed, NULL);
	g_ptr_array_unref(view->lines);
	roster_free(view->roster);
	g_free(view);
}

static bool is_counter(enum field field)
{
	return field >= FIELD_COUNTER && field < FIELD_PART;
}

static unsigned int counters_shown(const struct processes *view)
{
	return view->wide && !view->set ? ALWAYS : sets[view->set];
}

static bool is_shown(const struct scene *scene, enum field field)
{
	const struct processes *view = scene->processes;

	if (is_counter(field))
		return counters_shown(view) & 1U << (field - FIELD_COUNTER);
	if ((field == FIELD_HOST && !scene->info->several_hosts) ||
	    (field == FIELD_RATE && scene->info->untimed))
		return false;
	if (view->set && (field == FIELD_CHANGE || field == FIELD_SHARE || field >= FIELD_PART))
		return false;
	return fields[field].levels & 1U << view->level &&
	       field != (figures_know_cpu(scene->info) ? FIELD_RATE : FIELD_CPU);
}

static const char *title_of(const struct scene *scene, enum field field)
{
	if (is_counter(field))
		return counters_title(field - FIELD_COUNTER);
	if (field == FIELD_HOTTEST && scene->info->has_waits)
		return "Longest in";
	return field == FIELD_CPU ? figures_time_title(scene->info) : fields[field].title;
}

static void choose_columns(const struct scene *scene)
{
	struct processes *view = scene->processes;

	view->info = scene->info;
	view->sheet = (struct sheet){ .cursor = view->sheet.cursor };
	for (enum field field = view->compared ? FIELD_CHANGE : FIELD_SHARE; field < FIELD_COUNT;
	     field++) {
		if (!is_shown(scene, field))
			continue;
		view->shown[view->sheet.count] = field;
		sheet_add_column(&view->sheet, title_of(scene, field), fields[field].kind,
				 field <= FIELD_CPU ? PERCENT_WIDTH : 0);
	}
}

static double amount_of(const struct member *member, enum field field)
{
	if (is_counter(field))
		return counters_known(member, field - FIELD_COUNTER)
			       ? (double)member->account.values[field - FIELD_COUNTER]
			       : -1;
	if (field == FIELD_CHANGE)
		return fabs(member->row.change);
	if (field == FIELD_PROCESSES)
		return member->processes;
	if (field == FIELD_THREADS)
		return member->threads;
	if (field == FIELD_PART)
		return figures_percent(member->hottest, member->row.self);
	return (double)member->row.self;
}

static int compare_members(const void *left, const void *right, void *context)
{
	const struct member *a = *(void *const *)left, *b = *(void *const *)right;
	enum field field = GPOINTER_TO_INT(context);
	const char *one = a->row.values[fields[field].key] ?: "";
	const char *other = b->row.values[fields[field].key] ?: "";

	if (fields[field].kind == SHEET_FIGURE)
		return (amount_of(a, field) < amount_of(b, field)) -
		       (amount_of(a, field) > amount_of(b, field));
	if (fields[field].kind == SHEET_NUMBER)
		return (int)(strtol(one, NULL, 10) - strtol(other, NULL, 10));
	return g_ascii_strcasecmp(one, other);
}

static const struct member *selected(const struct processes *view)
{
	return view->lines->len ? view->lines->pdata[view->sheet.cursor.index] : NULL;
}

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

static bool is_same_task(const struct row *a, const struct row *b)
{
	struct row one = task_of(a), other = task_of(b);

	return row_equal(&one, &other);
}

static void follow(struct processes *view, bool following)
{
	view->following = following && selected(view);
	if (view->following)
		scene_hold_row(&view->followed, &selected(view)->row);
}

static void arrange(const struct scene *scene)
{
	g_autofree char *wanted = g_utf8_casefold(scene->search->str, -1);
	struct processes *view = scene->processes;
	struct caret *cursor = &view->sheet.cursor;

	g_ptr_array_set_size(view->lines, 0);
	for (size_t i = 0; i < view->roster->count; i++)
		if (search_matches_row(&view->roster->members[i].row, wanted))
			g_ptr_array_add(view->lines, &view->roster->members[i]);
	g_ptr_array_sort_with_data(view->lines, compare_members,
				   GINT_TO_POINTER(view->shown[view->sheet.sorted_by]));

	if (!view->following)
		cursor->index = 0;
	for (unsigned int i = 0; view->following && i < view->lines->len; i++)
		if (is_same_task(view->lines->pdata[i], &view->followed))
			cursor->index = i;
	caret_fit(cursor, cursor->page, view->lines->len);
	follow(view, view->following);
}

static GHashTable *index_by_task(const struct roster *roster, struct row *keys)
{
	GHashTable *index = g_hash_table_new(row_hash, row_equal);

	for (size_t i = 0; i < roster->count; i++) {
		keys[i] = task_of(&roster->members[i].row);
		g_hash_table_insert(index, &keys[i], &roster->members[i]);
	}
	return index;
}

/* False if the history no longer has the baseline. */
static bool compare(const struct scene *scene, struct history *history)
{
	const struct roster *now = scene->processes->roster;
	struct query query = baseline_query(scene);
	struct roster *before =
		query_roster(baseline_history(scene, history), &query, scene->processes->level);
	g_autofree struct row *keys = g_new(struct row, before->count);
	g_autoptr(GHashTable) index = index_by_task(before, keys);
	bool held = scene->counterparts || before->totals.span;

	for (struct member *member = now->members; held && member < now->members + now->count;
	     member++) {
		struct row task = task_of(&member->row);
		const struct member *old = g_hash_table_lookup(index, &task);

		member->row.change = baseline_change(scene, &now->totals, member->row.self,
						     &before->totals, old ? old->row.self : 0);
	}
	roster_free(before);
	return held;
}

static void processes_ask(struct scene *scene, struct history *history)
{
	struct processes *view = scene->processes;
	bool compared = view->compared;

	roster_free(view->roster);
	view->roster = query_roster(history, &scene->query, view->level);
	view->compared = scene->baseline.marked && compare(scene, history);
	if (!view->sheet.count || compared != view->compared || view->info != scene->info)
		choose_columns(scene);
	arrange(scene);
}

static void processes_search(struct scene *scene)
{
	scene->processes->following &= !scene->search->len;
	arrange(scene);
}

void processes_next_level(struct scene *scene, int unused G_GNUC_UNUSED)
{
	struct processes *view = scene->processes;

	view->level = (view->level + 1) % ROSTER_LEVEL_COUNT;
	view->sheet = (struct sheet){};
	view->following = false;
	scene->must_ask = true;
}

void processes_next_set(struct scene *scene, int unused G_GNUC_UNUSED)
{
	scene->processes->set = (scene->processes->set + 1) % G_N_ELEMENTS(sets);
	choose_columns(scene);
	arrange(scene);
}

void processes_shift_sort(struct scene *scene, int step)
{
	sheet_shift_sort(&scene->processes->sheet, step);
	arrange(scene);
}

static void fill_figure(const struct scene *scene, const struct member *member, enum field field,
			struct sheet_cell *cell)
{
	const struct totals *totals = &scene->processes->roster->totals;
	uint64_t weight = member->row.self;

	cell->text = cell->figure;
	if (is_counter(field)) {
		counters_figure(cell->figure, scene->processes->roster, member,
				field - FIELD_COUNTER);
		cell->style = amount_of(member, field) > 0 ? STYLE_PLAIN : STYLE_FAINT;
	} else if (field == FIELD_PART && !member->row.values[SORT_SYMBOL]) {
		cell->text = "";
	} else if (field == FIELD_CHANGE) {
		change_spell(cell->figure, baseline_measure(scene), member->row.change, 1);
	} else if (field == FIELD_SHARE) {
		figures_fixed(cell->figure, figures_percent(weight, totals->weight), 1, "%");
		cell->style = scene_share_style(scene, weight);
	} else if (field == FIELD_RATE) {
		figures_fixed(cell->figure, figures_per_second(totals, weight), 1, "");
	} else if (field == FIELD_CPU) {
		figures_fixed(cell->figure, figures_cpu(scene->info, totals, weight), 1, "%");
	} else {
		figures_fixed(cell->figure, amount_of(member, field), 0,
			      field == FIELD_PART ? "%" : "");
	}
}

static void fill(const struct scene *scene, int line, int column, struct sheet_cell *cell)
{
	const struct member *member = scene->processes->lines->pdata[line];
	enum field field = scene->processes->shown[column];

	if (fields[field].kind == SHEET_FIGURE) {
		fill_figure(scene, member, field, cell);
		return;
	}
	cell->text = member->row.values[fields[field].key] ?: "";
	if (field == FIELD_HOTTEST || field == FIELD_OBJECT)
		cell->style = scene_code_style(member->row.kind);
	if (field == FIELD_PID && member->short_lived) {
		g_snprintf(cell->figure, FIGURE_SIZE, "%u ended", member->processes);
		cell->text = cell->figure;
		cell->style = STYLE_FAINT;
	}
}

/* The gravest reason for a dash or a low figure among the columns shown, or NULL. */
static const char *explain_gaps(const struct processes *view)
{
	unsigned int gaps = counters_shown(view) ? view->roster->gaps : 0;

	if (!(counters_shown(view) & COUNTERS_DELAYS))
		gaps &= ~(1U << ACCOUNT_DELAYS_OFF | 1U << ACCOUNT_DELAYS_LATE);
	return gaps ? account_explain(g_bit_nth_lsf(gaps, -1)) : NULL;
}

static void processes_draw(struct scene *scene, struct area area)
{
	struct processes *view = scene->processes;
	const char *note;

	if (view->wide != (area.grid->width >= WIDE)) {
		view->wide = !view->wide;
		choose_columns(scene);
		arrange(scene);
	}
	note = explain_gaps(view);
	if (note && area.height >= NOTE_HEIGHT_MIN)
		grid_put(area.grid, 0, area.top + --area.height, area.grid->width, STYLE_WARNING,
			 note);
	sheet_draw(&view->sheet, scene, area, view->lines->len, fill);
	if (!view->lines->len)
		scene_explain(scene, area, "The filters hide every task.");
}

static void processes_move(struct scene *scene, enum motion motion)
{
	struct processes *view = scene->processes;

	caret_move(&view->sheet.cursor, motion, view->lines->len);
	follow(view, motion != MOTION_FIRST);
}

static bool processes_point(struct scene *scene, int x, int y)
{
	struct processes *view = scene->processes;

	if (sheet_point_at_title(&view->sheet, x, y))
		arrange(scene);
	if (!caret_point(&view->sheet.cursor, y, view->lines->len))
		return false;
	follow(view, true);
	return true;
}

static bool processes_selected(const struct scene *scene, struct row *row)
{
	const struct member *member = selected(scene->processes);

	if (member)
		*row = member->row;
	return member;
}

/* The search has found the task, and would now hide its functions. */
static void processes_open(struct scene *scene)
{
	const struct member *member = selected(scene->processes);

	if (!member)
		return;
	zoom_into_task(scene, &member->row);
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
