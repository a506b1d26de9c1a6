/* The view of findings: what is slowing the target, worst first. Display thread. */
#include "display/screen/waits_mode.h"
#include "display/screen/why_mode.h"
#include "display/screen/widgets/wrap_text.h"
#include "display/screen/zoom.h"

#define TEXT_START 4

/* Whoever comes back to the view within this time finds the same list. */
#define FRESH_FOR (30 * NSEC_PER_SEC)

struct why {
	struct why_answer *stored; /* of the window; NULL while the measured answer stands for it */
	char *zoom;		   /* of the measured answer, in words */
	struct list_cursor cursor;
	GArray *lines; /* int: the finding on each line of the screen, from cursor.y on */

	bool opened;		   /* Enter has zoomed into a finding */
	unsigned int zooms_before; /* and there were this many zooms before */
	unsigned int zooms_after;
};

static struct why *state_of(const struct ui_state *ui)
{
	return ui_view_state(ui, &why_view);
}

static void why_init(void *state, const struct ui_state *ui G_GNUC_UNUSED)
{
	((struct why *)state)->lines = g_array_new(false, false, sizeof(int));
}

static void why_clear(void *state)
{
	struct why *view = state;

	why_answer_free(view->stored);
	g_array_unref(view->lines);
	g_free(view->zoom);
}

static const struct why_answer *answer_of(const struct ui_state *ui)
{
	return state_of(ui)->stored ?: ui->why.measured;
}

static int count_findings(const struct ui_state *ui)
{
	return (int)answer_of(ui)->findings->count;
}

/* A window that was moved, or has ended, keeps an answer that was measured within it. */
static bool measured_applies(const struct ui_state *ui)
{
	const struct why_answer *measured = ui->why.measured;

	return measured && (!ui->frozen || measured->from < ui->query.to) &&
	       (!ui->frozen || measured->to > ui->query.from);
}

static void measure(struct ui_state *ui, int unused G_GNUC_UNUSED)
{
	ui->why.wanted = why_mode_can_measure(ui);
}

/* An answer is for one zoom, and is not shown as the present to someone who comes to it late. */
static void renew_measured(struct ui_state *ui)
{
	struct why *view = state_of(ui);
	char *zoom = zoom_describe(ui);
	bool zoom_changed = g_strcmp0(zoom, view->zoom);
	const struct why_answer *measured = ui->why.measured;

	g_free(view->zoom);
	view->zoom = zoom;
	if (zoom_changed || (measured && ui->why.entered && why_mode_can_measure(ui) &&
			     clock_now() > measured->to + FRESH_FOR))
		g_clear_pointer(&ui->why.measured, why_answer_free);
	if (!ui->why.measured && (zoom_changed || ui->why.entered))
		measure(ui, 0);
	/* A frozen window measures once it is live again. */
	ui->why.entered = !why_mode_can_measure(ui);
}

static void why_update(struct ui_state *ui, struct history *history)
{
	struct why *view = state_of(ui);

	while (view->opened && ui->zoomed.count > view->zooms_before)
		zoom_out(ui);
	view->opened = false;
	renew_measured(ui);
	g_clear_pointer(&view->stored, why_answer_free);
	if (!measured_applies(ui))
		view->stored = why_answer_new(history, ui->info - ui->info->index, &ui->query,
					      FINDINGS_STORED);
}

static bool is_measuring(const struct ui_state *ui)
{
	return ui->why.wanted || ui->why.stage.session;
}

static char *describe_state(const struct ui_state *ui)
{
	const struct why_answer *answer = answer_of(ui);
	g_autofree char *range = why_describe_range(answer);
	uint64_t age = (clock_now() - answer->to) / NSEC_PER_SEC;

	if (is_measuring(ui))
		return g_strdup("Taking stacks and waits for " G_STRINGIFY(WHY_SECONDS) " s.");
	if (answer == ui->why.measured && why_mode_can_measure(ui))
		return g_strdup_printf("%s, %u s ago. Press r to watch again.", range,
				       (unsigned int)age);
	return g_strconcat(range, ".", NULL);
}

static GPtrArray *wrap_finding(const struct ui_state *ui, int index, int width)
{
	g_autofree char *sentence = why_describe_finding(&answer_of(ui)->findings->list[index]);
	GPtrArray *lines = g_ptr_array_new_with_free_func(g_free);
	char *pid = g_strrstr(sentence, "  [pid ");

	wrap_text(lines, width - TEXT_START, sentence);
	/* The word stays with its number. */
	if (pid && lines->len > 1 && g_str_has_suffix(lines->pdata[lines->len - 2], "[pid")) {
		*pid = '\0';
		g_ptr_array_set_size(lines, 0);
		wrap_text(lines, width - TEXT_START, sentence);
		wrap_text(lines, width - TEXT_START, pid + 2);
	}
	return lines;
}

/* Findings differ in height, so the page begins as far up as leaves the selected one whole. */
static int find_top(const struct ui_state *ui, struct area area, int selected)
{
	for (int index = selected, used = 0; index >= 0; index--) {
		g_autoptr(GPtrArray) lines = wrap_finding(ui, index, area.grid->width);

		used += (int)lines->len;
		if (used++ > area.height)
			return MIN(index + 1, selected);
	}
	return 0;
}

static void draw_finding(const struct ui_state *ui, struct area area, int index)
{
	static const int gap = -1;
	g_autoptr(GPtrArray) lines = wrap_finding(ui, index, area.grid->width);
	g_autofree char *number = g_strdup_printf("%2d.", index + 1);
	struct why *view = state_of(ui);
	bool unsure = answer_of(ui)->findings->list[index].unsure;

	for (size_t i = 0; i < lines->len && (int)view->lines->len < area.height; i++) {
		int y = area.top + (int)view->lines->len;

		grid_put(area.grid, 0, y, TEXT_START, STYLE_STRONG, i ? "" : number);
		grid_put(area.grid, TEXT_START, y, area.grid->width,
			 unsure ? STYLE_FAINT : STYLE_PLAIN, lines->pdata[i]);
		if (index == view->cursor.index)
			grid_paint(area.grid, y, STYLE_SELECTED);
		g_array_append_val(view->lines, index);
	}
	g_array_append_val(view->lines, gap);
}

static void why_draw(struct ui_state *ui, struct area area)
{
	struct why *view = state_of(ui);
	g_autofree char *state = describe_state(ui);
	g_autofree char *none = why_describe_none(answer_of(ui));
	int count = count_findings(ui);

	if (area.height > 1) {
		grid_put(area.grid, 1, area.top++, area.grid->width, STYLE_PLAIN, state);
		grid_paint(area.grid, area.top - 1, STYLE_TITLE);
		area.height--;
	}
	list_cursor_fit(&view->cursor, MAX(count, 1), count);
	view->cursor.y = area.top;
	g_array_set_size(view->lines, 0);
	if (!count && !is_measuring(ui))
		ui_show_message(area, none);
	for (int i = count ? find_top(ui, area, view->cursor.index) : 0; i < count; i++)
		draw_finding(ui, area, i);
}

static void why_move(struct ui_state *ui, enum motion motion)
{
	list_cursor_move(&state_of(ui)->cursor, motion, count_findings(ui));
}

static bool why_point(struct ui_state *ui, int x G_GNUC_UNUSED, int y)
{
	struct why *view = state_of(ui);
	int line = y - view->cursor.y;

	if (line < 0 || line >= (int)view->lines->len || g_array_index(view->lines, int, line) < 0)
		return false;
	view->cursor.index = g_array_index(view->lines, int, line);
	return true;
}

static void show_waits(struct ui_state *ui, const struct row *task, const struct finding *finding)
{
	struct row row = *task;

	row.values[SORT_SYMBOL] = finding->symbol;
	waits_mode_show(ui, &row);
	if (ui->view == &functions_view)
		functions_view.show_row(ui, &row);
}

static void show_samples(struct ui_state *ui, const struct row *task, const struct finding *finding)
{
	const struct event_info *first = ui->info - ui->info->index;

	if (first->has_waits && first->run->event_count > 1)
		ui->info = first + 1;
	zoom_into_task(ui, task);
	if (finding->symbol)
		calls_view.show_row(ui, &(struct row){ .values[SORT_SYMBOL] = finding->symbol });
	else
		ui_show(ui, &functions_view);
}

static void show_process(struct ui_state *ui, const struct row *task,
			 const struct finding *finding G_GNUC_UNUSED)
{
	zoom_into_task(ui, task);
	ui_show(ui, &processes_view);
}

/* Who holds the CPU is not among the tasks that the finding is about. */
static void show_all_processes(struct ui_state *ui, const struct row *task G_GNUC_UNUSED,
			       const struct finding *finding G_GNUC_UNUSED)
{
	ui_show(ui, &processes_view);
}

static void (*const evidence[FINDING_KIND_COUNT])(struct ui_state *ui, const struct row *task,
						  const struct finding *finding) = {
	[FINDING_CPU] = show_samples,
	[FINDING_KERNEL] = show_samples,
	[FINDING_RUNQUEUE] = show_all_processes,
	[FINDING_QUOTA] = show_waits,
	[FINDING_STEAL] = show_all_processes,
	[FINDING_LOCK] = show_waits,
	[FINDING_DISK] = show_waits,
	[FINDING_NETWORK] = show_waits,
	[FINDING_FAULTS] = show_samples,
	[FINDING_MEMORY] = show_process,
};

static void why_open(struct ui_state *ui)
{
	struct why *view = state_of(ui);
	const struct finding *finding;
	struct row task = {};

	if (view->cursor.index >= count_findings(ui))
		return;
	finding = &answer_of(ui)->findings->list[view->cursor.index];
	if (finding->comm)
		task.values[SORT_PROCESS] = g_ref_string_acquire(finding->comm);
	else if (finding->cgroup)
		task.values[SORT_CGROUP] = g_ref_string_acquire(finding->cgroup);
	if (finding->pid && finding->processes <= 1)
		task.values[SORT_PID] = row_number(finding->pid);
	view->opened = true;
	view->zooms_before = ui->zoomed.count;
	evidence[finding->kind](ui, &task, finding);
	view->zooms_after = ui->zoomed.count;
	row_release_values(&task);
}

bool why_view_shows_evidence(const struct ui_state *ui)
{
	return state_of(ui)->opened && ui->zoomed.count == state_of(ui)->zooms_after;
}

/* clang-format off */
static const struct binding keys[] = {
	{ { 'r' }, "r", "Take stacks and waits again", measure, .applies = why_mode_can_measure, .hint = "again" },
	{},
};
/* clang-format on */

const struct view_ops why_view = {
	.title = "Why",
	.open_hint = "evidence",
	.keys = keys,
	.state_size = sizeof(struct why),
	.init = why_init,
	.clear = why_clear,
	.update = why_update,
	.draw = why_draw,
	.move = why_move,
	.open = why_open,
	.back = ui_back,
	.point = why_point,
};
