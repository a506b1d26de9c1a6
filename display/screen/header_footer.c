#include "display/screen/header_footer.h"

#include <inttypes.h>
#include <string.h>

#include "display/screen/key_bindings.h"
#include "display/screen/time_bar.h"
#include "display/screen/widgets/status_line.h"
#include "display/screen/widgets/wrap_text.h"
#include "display/screen/zoom.h"
#include "display/text/diagnostic_advice.h"
#include "display/text/omitted_rows.h"

#define VIEW_HEIGHT_MIN 3
#define TIMELINE_HEIGHT_MIN 9
#define ROOMY 90       /* columns */
#define TALL 20	       /* lines, from which the times and the filters may each have one */
#define STATE_WIDTH 18 /* of "recorded, 3600.0 s" */
#define SECONDS_SHOWN_MAX 9999
#define CUT_SHARE_FOR_TOTAL 0.1

static const char *const method_names[] = {
	[STACKS_FP] = "fp",
	[STACKS_DWARF] = "dwarf",
	[STACKS_LBR] = "lbr",
};

static void add_loss(struct status_line *line, const char *name, uint64_t count)
{
	status_line_add(line, count ? PRIORITY_HIGH : PRIORITY_LOW,
			count ? STYLE_WARNING : STYLE_PLAIN, "%s %" PRIu64, name, count);
}

static void add_share(struct status_line *line, const char *name, double share, double least)
{
	if (share >= least)
		status_line_add(line, PRIORITY_HIGH, STYLE_WARNING, "%s %.0f%%", name, 100 * share);
}

/* Each shows from a share that a healthy server stays below. With -G, pressure is the cgroup's. */
static void add_stalls(struct status_line *line, const struct resource_table *resources)
{
	static const struct {
		const char *name;
		enum pressure_kind kind;
		double least;
	} kinds[] = {
		{ "cpu", PRESSURE_CPU, 0.25 },
		{ "io", PRESSURE_IO, 0.1 },
		{ "mem", PRESSURE_MEMORY, 0.05 },
	};
	const struct machine_resources *machine = &resources->machine;
	const struct pressure *pressure =
		machine->target_pressure.span ? &machine->target_pressure : &machine->pressure;
	g_autoptr(GString) text = g_string_new(NULL);

	add_share(line, "iowait", resources->iowait, 0.1);
	add_share(line, "steal", resources->steal, 0.05);
	for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++) {
		double share = pressure_share(pressure, kinds[i].kind);

		if (share >= kinds[i].least)
			g_string_append_printf(text, " %s %.0f%%", kinds[i].name, 100 * share);
	}
	if (text->len)
		status_line_add(line, PRIORITY_HIGH, STYLE_WARNING, "pressure%s", text->str);
}

static void draw_machine(const struct ui_state *ui, struct grid *grid, int y)
{
	const struct totals *totals = &ui->totals;
	const struct event_info *info = ui->info;
	struct status_line line = {};
	char rate[FIGURE_SIZE];

	status_line_add(&line, PRIORITY_MEDIUM, STYLE_STRONG, "ktop");
	status_line_add(&line, PRIORITY_LOW, STYLE_PLAIN, "%.*s",
			(int)strcspn(info->run->host, "."), info->run->host);
	status_line_add(&line, PRIORITY_HIGH,
			figures_count_caveat(info, totals) ? STYLE_WARNING : STYLE_PLAIN, "%s %s",
			info->name, figures_rate(rate, info, totals));
	if (info->run->event_count > 1) {
		status_line_add(&line, PRIORITY_HIGH, STYLE_STRONG, "Tab %u/%u", info->index + 1,
				info->run->event_count);
		status_line_bind(&line, INPUT_TAB);
	}
	if (info->status->dump_size)
		status_line_add(&line, PRIORITY_MEDIUM, STYLE_PLAIN, "dwarf,%u",
				info->status->dump_size);
	else if (info->status->stacks && !info->run->foreign)
		status_line_add(&line, PRIORITY_MEDIUM, STYLE_PLAIN, "%s",
				method_names[ui->options.stacks.method]);

	line.at_right = true;
	if (totals->span && !info->run->foreign) {
		if (ui->resources)
			add_stalls(&line, ui->resources);
		if (info->run->measured_busy)
			status_line_add(&line, PRIORITY_MEDIUM, STYLE_PLAIN,
					"busy %.0f%% of %u CPU%s", 100 * totals->busy,
					info->status->cpus, info->status->cpus == 1 ? "" : "s");
		add_loss(&line, "lost", totals->lost);
		if (totals->throttled)
			add_loss(&line, "skipped", totals->throttled);
		if (!ui->settings->input)
			status_line_add(&line, PRIORITY_MEDIUM, STYLE_PLAIN, "ktop %.1f%%",
					100 * totals->own_cpu);
	}
	status_line_finish(&line, ui->mouse, grid, y);
}

static bool is_today(GDateTime *time)
{
	g_autoptr(GDateTime) now = g_date_time_new_now_local();

	return g_date_time_get_year(time) == g_date_time_get_year(now) &&
	       g_date_time_get_day_of_year(time) == g_date_time_get_day_of_year(now);
}

static void add_clock(struct status_line *line, const struct ui_state *ui, const char *words,
		      int64_t wall_time)
{
	g_autoptr(GDateTime) time = g_date_time_new_from_unix_local(wall_time / G_USEC_PER_SEC);
	bool dated = time && ui->settings->input && !is_today(time);
	g_autofree char *text = time ? g_date_time_format(time, dated ? "%F %T" : "%T") : NULL;

	if (text)
		status_line_add(line, PRIORITY_MEDIUM, STYLE_WARNING, "%s %s", words, text);
}

static const char *state_of(const struct ui_state *ui)
{
	if (ui->frozen)
		return "frozen";
	if (ui->settings->input)
		return ui->target_ended ? "recorded" : "reading";
	return ui->target_ended ? "ended" : "live";
}

static void add_state(struct status_line *line, const struct ui_state *ui)
{
	const struct event_info *info = ui->info;
	double seconds = (double)ui->totals.span / NSEC_PER_SEC;
	enum style style = ui->frozen ? STYLE_WARNING : STYLE_PLAIN;

	if (info->run->resolved && !ui->target_ended)
		status_line_add(line, PRIORITY_HIGH, STYLE_WARNING, "reading, %u%%",
				info->status->percent_read);
	else if (info->run->untimed)
		status_line_add(line, PRIORITY_HIGH, style, "%s", state_of(ui));
	else if (seconds >= SECONDS_SHOWN_MAX)
		status_line_add(line, PRIORITY_HIGH, style, "%s, %.1f h", state_of(ui),
				seconds / 3600);
	else
		status_line_add(line, PRIORITY_HIGH, style, "%s, %.1f s", state_of(ui), seconds);
	status_line_bind(line, 'f');
}

static int timeline_width(const struct ui_state *ui, const struct grid *grid)
{
	return grid->width - STATE_WIDTH + (ui->settings->input ? -1 : 2);
}

static void draw_time(const struct ui_state *ui, struct grid *grid, int y)
{
	struct status_line line = { .at_right = true };
	int width = timeline_width(ui, grid);

	if (width > 0) {
		time_bar_draw(ui, grid, y, width);
		mouse_set_timeline(ui->mouse, y, width);
	}
	add_state(&line, ui);
	status_line_finish(&line, ui->mouse, grid, y);
}

static void add_window_end(struct status_line *line, const struct ui_state *ui)
{
	if ((ui->frozen || ui->info->run->resolved) && ui->totals.wall_time)
		add_clock(line, ui, "up to", ui->totals.wall_time);
}

static void draw_times(const struct ui_state *ui, struct grid *grid, int y)
{
	struct status_line line = { .at_right = true };
	int room = grid->width;

	add_window_end(&line, ui);
	if (line.count)
		room -= grid_measure(grid, line.fields[0].text) + 1;
	if (timeline_width(ui, grid) > 0)
		time_bar_draw_times(ui, grid, y, timeline_width(ui, grid), room);
	status_line_finish(&line, ui->mouse, grid, y);
}

/* Where room is short, the tabs that are not in front show only their keys. */
static void add_tabs(struct status_line *line, const struct ui_state *ui, bool short_of_room)
{
	const struct view_ops *front = ui_front(ui);

	for (int i = 0; ui_tabs[i]; i++) {
		const struct view_ops *tab = ui_tabs[i];

		if (tab == front)
			status_line_add(line, PRIORITY_MEDIUM, STYLE_SORTED, "%d %s", i + 1,
					tab->title);
		else if (short_of_room)
			status_line_add(line, PRIORITY_LOW, STYLE_FAINT, "%d", i + 1);
		else
			status_line_add(line, PRIORITY_MEDIUM, STYLE_FAINT, "%d %s", i + 1,
					tab->title);
		status_line_bind(line, '1' + i);
	}
	if (front != ui->tab)
		status_line_add(line, PRIORITY_MEDIUM, STYLE_SORTED, "%s", front->title);
}

static void add_baseline(struct status_line *line, const struct ui_state *ui)
{
	const struct comparison *comparison = ui->baseline.comparison;
	g_autofree char *name = comparison->path ? g_path_get_basename(comparison->path) : NULL;
	bool by_time = comparison->measure == MEASURE_CPU || comparison->measure == MEASURE_RATE;

	if (comparison->diff.is_delta)
		status_line_add(line, PRIORITY_HIGH, STYLE_WARNING, "delta%s",
				ui->view == &processes_view ? ", shares of what rose" : "");
	else if (name)
		status_line_add(line, PRIORITY_HIGH, STYLE_WARNING, "against %s%s%s", name,
				by_time ? "" : " by ",
				by_time ? "" : comparison_measure_name(comparison));
	else
		add_clock(line, ui, "against", comparison->sides[SIDE_BEFORE].totals.wall_time);
}

static void add_list(struct status_line *line, const char *name, char **list)
{
	if (list)
		status_line_add(line, PRIORITY_MEDIUM, STYLE_WARNING, "%s %s%s", name, list[0],
				list[1] ? ",.." : "");
}

static void add_filters(struct status_line *line, const struct ui_state *ui)
{
	g_autofree char *zoom = zoom_describe(ui);

	if (*zoom) {
		status_line_add(line, PRIORITY_HIGH, STYLE_WARNING, "%s %s", grid_glyph("›", ">"),
				zoom);
		status_line_bind(line, INPUT_ESCAPE);
	}
	if (ui->baseline.comparison && ui->view->compares)
		add_baseline(line, ui);
	else if (ui->info->run->sides == SIDES_DELTA)
		status_line_add(line, PRIORITY_HIGH, STYLE_WARNING, "only what rose");
	add_list(line, "comms", ui->query.filter.comms);
	add_list(line, "dsos", ui->query.filter.dsos);
	add_list(line, "symbols", ui->query.filter.symbols);
	if (ui->query.filter.hide_kernel)
		status_line_add(line, PRIORITY_HIGH, STYLE_WARNING, "kernel hidden");
	if (ui->query.filter.hide_user)
		status_line_add(line, PRIORITY_HIGH, STYLE_WARNING, "user hidden");
	if (ui->search->len && ui_front(ui)->search)
		status_line_add(line, PRIORITY_HIGH, STYLE_WARNING, "/%s", ui->search->str);
}

/* The short forms fit beside the tabs in 80 columns. */
static void add_complete_stacks(struct status_line *line, double percent, int width)
{
	if (width >= ROOMY)
		status_line_add(line, PRIORITY_SPARE, STYLE_PLAIN, "stacks %.1f%% complete",
				percent);
	else if (percent < 100)
		status_line_add(line, PRIORITY_SPARE, STYLE_PLAIN, "stacks %d%% complete",
				(int)percent);
	else
		status_line_add(line, PRIORITY_SPARE, STYLE_PLAIN, "stacks all complete");
}

enum tabs {
	TABS_NONE,
	TABS_KEYS,
	TABS_NAMES,
};

static struct status_line make_filter_line(const struct ui_state *ui, const struct grid *grid,
					   bool with_state, enum tabs tabs)
{
	const struct totals *totals = &ui->totals;
	struct status_line line = {};

	if (tabs != TABS_NONE)
		add_tabs(&line, ui, tabs == TABS_KEYS);
	add_filters(&line, ui);
	line.at_right = true;
	/* It comes and goes, so it must not make the tabs or the view move. */
	if (ui->names_pending)
		status_line_add(&line, PRIORITY_LOW, STYLE_FAINT, "loading names");
	if (ui->options.stacks.enabled && figures_know_stack_ends(ui->info, totals))
		add_complete_stacks(&line, figures_complete_stacks(totals), grid->width);
	if (totals->thinned)
		status_line_add(&line, PRIORITY_HIGH, STYLE_WARNING, "stacks thinned");
	if (figures_percent(totals->partial, totals->weight) >= 1)
		status_line_add(&line, PRIORITY_MEDIUM, STYLE_PLAIN, "%.0f%% partial",
				figures_percent(totals->partial, totals->weight));
	if (ui->info->run->sides != SIDES_DELTA)
		status_line_add(&line, PRIORITY_SPARE, STYLE_PLAIN, "%" PRIu64 " sample%s",
				totals->samples, totals->samples == 1 ? "" : "s");
	if (with_state || grid->height < TALL)
		add_window_end(&line, ui);
	if (with_state)
		add_state(&line, ui);
	return line;
}

/* Returns how many lines it took: the tabs get their own rather than lose their names. */
static int draw_filter_line(const struct ui_state *ui, struct grid *grid, int y, bool with_state)
{
	struct status_line line = make_filter_line(ui, grid, with_state, TABS_NAMES), tabs = {};
	bool apart = false;

	if (!status_line_fits(&line, grid, PRIORITY_MEDIUM)) {
		add_tabs(&tabs, ui, false);
		apart = grid->height >= TALL && status_line_fits(&tabs, grid, PRIORITY_MEDIUM);
		status_line_clear(&line);
		line = make_filter_line(ui, grid, with_state, apart ? TABS_NONE : TABS_KEYS);
	}
	if (apart)
		status_line_finish(&tabs, ui->mouse, grid, y);
	status_line_clear(&tabs);
	status_line_finish(&line, ui->mouse, grid, y + apart);
	return 1 + apart;
}

static void draw_prompt(const struct ui_state *ui, struct grid *grid, int y)
{
	int x = grid_put(grid, 0, y, grid->width, STYLE_STRONG,
			 ui->view->marks_matches ? "Search: " : "Filter: ");

	x = grid_put(grid, x, y, grid->width, STYLE_PLAIN, ui->search->str);
	x = grid_put(grid, x, y, 1, STYLE_SELECTED, " ");
	grid_put(grid, x + 2, y, grid->width, STYLE_FAINT, "Enter keep  Esc clear");
}

static const char *hint_of(const struct view_ops *view, const struct binding *binding)
{
	if (binding->keys[0] == INPUT_ENTER && view->open_hint)
		return view->open_hint;
	return binding->keys[0] == '/' && view->marks_matches ? "search" : binding->hint;
}

static void add_hint(struct status_line *line, const struct ui_state *ui,
		     const struct binding *binding)
{
	if (!binding->hint || keys_find(ui, binding->keys[0]) != binding)
		return;
	status_line_add(line, binding->always_hinted ? PRIORITY_HIGH : PRIORITY_LOW, STYLE_FAINT,
			"%.*s %s", (int)strcspn(binding->label, " "), binding->label,
			hint_of(ui_front(ui), binding));
	status_line_bind(line, binding->keys[0]);
}

static void draw_hints(const struct ui_state *ui, struct grid *grid, int y)
{
	const struct binding *own = ui_front(ui)->keys;
	struct status_line line = {};

	for (const struct binding *common = common_keys; common->label; common++) {
		add_hint(&line, ui, common);
		while (common->keys[0] == INPUT_ESCAPE && own && own->label)
			add_hint(&line, ui, own++);
	}
	status_line_finish(&line, ui->mouse, grid, y);
}

/* A table needs callers only for Total, which a few cut stacks hardly change. */
static bool spoils_view(const struct ui_state *ui, const struct diagnostic *problem)
{
	enum advice_scope scope = advice_scope(problem);

	if (scope == ADVICE_SAMPLES)
		return true;
	if (ui->view->ignores_names)
		return false;
	return scope == ADVICE_NAMES || ui->view->needs_stacks ||
	       (figures_have_children(&ui->options) && problem->share >= CUT_SHARE_FOR_TOTAL);
}

/* The largest problem. Nearly every stack has an unnamed caller, so those show only under `i`. */
static const struct diagnostic *problem_to_mention(const struct ui_state *ui)
{
	for (size_t i = 0; i < ui->gaps->list->len; i++) {
		const struct diagnostic *problem = ui->gaps->list->pdata[i];

		if (advice_matters(problem) && !problem->in_caller && spoils_view(ui, problem))
			return problem;
	}
	return NULL;
}

/* A line that is cut rather than the key that tells more. */
static void draw_with_key(const struct ui_state *ui, struct grid *grid, int y, const char *text,
			  char key)
{
	g_autofree char *pointer = g_strdup_printf(" Press %c.", key);
	int x = grid_put(grid, 0, y, grid->width - (int)strlen(pointer), STYLE_WARNING, text);

	grid_put(grid, x, y, grid->width, STYLE_WARNING, pointer);
	mouse_add_button(ui->mouse, 0, y, grid->width, key);
}

/* These two return how many lines they took. */
static int draw_plain_finding(const struct ui_state *ui, struct grid *grid, int y)
{
	if (!ui->why.plain || ui->overlay)
		return 0;
	draw_with_key(ui, grid, y, ui->why.plain, '5');
	return 1;
}

static int draw_problem(const struct ui_state *ui, struct grid *grid, int y)
{
	const struct diagnostic *problem = problem_to_mention(ui);
	g_autofree char *finding = NULL;

	if (!problem || ui->overlay)
		return 0;
	finding = advice_finding(problem, ui->info);
	draw_with_key(ui, grid, y, finding, 'i');
	return 1;
}

static void note_input(const struct ui_state *ui, GPtrArray *lines, int width)
{
	const struct timeline *timeline = ui->timeline;
	unsigned int skipped = ui->info->status->skipped_files;
	g_autofree char *coarse =
		g_strdup_printf("In steps of %" PRIu64
				" s, to fit --history. Narrow --since and --until for seconds.",
				timeline->resolution / NSEC_PER_SEC);
	g_autofree char *damage = g_strdup_printf("Skipped %u file%s; ktop says why when it ends.",
						  skipped, skipped == 1 ? "" : "s");

	if (timeline->history->newest_first && !ui->target_ended)
		wrap_text(lines, width, "Partial: older files are still being read.");
	if (timeline->shortened && timeline->from > ui->query.from)
		wrap_text(lines, width, "The recording's start does not fit in --history.");
	if (timeline->resolution > NSEC_PER_SEC)
		wrap_text(lines, width, coarse);
	if (skipped)
		wrap_text(lines, width, damage);
	if (ui->info->status->input_filter) {
		g_autofree char *filter = advice_recorded_filter(ui->info->status->input_filter);

		wrap_text(lines, width, filter);
	}
}

static void note_comparison(const struct ui_state *ui, GPtrArray *lines, int width)
{
	g_autofree char *renames = comparison_describe_renames(ui->baseline.comparison);

	if (ui->baseline.warning)
		wrap_text(lines, width, ui->baseline.warning);
	if (renames)
		wrap_text(lines, width, renames);
	if (ui->query.drop_inlined)
		wrap_text(lines, width, BASELINE_DROPS_INLINED);
}

/* Returns how many lines it took, of `room`, above line `end`. */
static int draw_notes(const struct ui_state *ui, struct grid *grid, int end, int room)
{
	g_autoptr(GPtrArray) lines = g_ptr_array_new_with_free_func(g_free);
	g_autofree char *idle = omitted_describe_idle(&ui->totals);
	const struct event_info *info = ui->info;
	int count;

	if (ui->exporter_status)
		wrap_text(lines, grid->width, ui->exporter_status);
	if (ui->notice)
		wrap_text(lines, grid->width, ui->notice);
	if (ui->target_ended && !ui->settings->input)
		wrap_text(lines, grid->width,
			  ui->settings->target.command ? "The command has ended."
						       : "The target has ended.");
	if (ui->settings->input && ui->timeline)
		note_input(ui, lines, grid->width);
	if (ui->baseline.comparison && ui->view->compares)
		note_comparison(ui, lines, grid->width);
	if (idle)
		wrap_text(lines, grid->width, idle);
	if (info->status->shortfall)
		wrap_text(lines, grid->width, info->status->shortfall);
	if (info->run->command_log) {
		g_autofree char *note =
			g_strconcat("The command's output is in ", info->run->command_log, NULL);

		wrap_text(lines, grid->width, note);
	}

	count = CLAMP(room, 0, (int)lines->len);
	for (int i = 0; i < count; i++)
		grid_put(grid, 0, end - count + i, grid->width, STYLE_WARNING, lines->pdata[i]);
	return count;
}

struct area header_footer_draw(const struct ui_state *ui, struct grid *grid)
{
	int top = 0, end = grid->height;
	bool timed;

	if (ui->typing)
		draw_prompt(ui, grid, --end);
	if (end - top > VIEW_HEIGHT_MIN)
		draw_machine(ui, grid, top++);
	timed = end - top > TIMELINE_HEIGHT_MIN && ui->timeline && !ui->info->run->untimed;
	if (timed)
		draw_time(ui, grid, top++);
	if (timed && grid->height >= TALL)
		draw_times(ui, grid, top++);
	if (end - top > VIEW_HEIGHT_MIN)
		top += draw_filter_line(ui, grid, top, !timed);
	if (end - top > VIEW_HEIGHT_MIN && !ui->typing)
		draw_hints(ui, grid, --end);
	if (end - top > VIEW_HEIGHT_MIN)
		end -= draw_problem(ui, grid, end - 1);
	if (end - top > VIEW_HEIGHT_MIN)
		end -= draw_plain_finding(ui, grid, end - 1);
	end -= draw_notes(ui, grid, end, (end - top - VIEW_HEIGHT_MIN) / 2);
	return (struct area){ .grid = grid, .top = top, .height = end - top };
}
