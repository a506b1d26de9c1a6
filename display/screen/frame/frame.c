#include "display/screen/frame/frame.h"

#include <inttypes.h>
#include <string.h>

#include "display/screen/frame/baseline.h"
#include "display/screen/frame/strip.h"
#include "display/screen/frame/time_bar.h"
#include "display/screen/frame/zoom.h"
#include "display/screen/keys.h"
#include "display/screen/wrap.h"
#include "display/words/advice.h"
#include "display/words/omitted.h"

#define VIEW_HEIGHT_MIN 3
#define TIMELINE_HEIGHT_MIN 9
#define STATE_WIDTH 18 /* of "recorded, 3600.0 s" */
#define SECONDS_SHOWN_MAX 9999

static const char *const method_names[] = {
	[STACKS_FP] = "fp",
	[STACKS_DWARF] = "dwarf",
	[STACKS_LBR] = "lbr",
};

static void add_loss(struct strip *strip, const char *name, uint64_t count)
{
	strip_add(strip, count ? NEED_HIGH : NEED_LOW, count ? STYLE_WARNING : STYLE_PLAIN,
		  "%s %" PRIu64, name, count);
}

static void draw_machine(const struct scene *scene, struct grid *grid, int y)
{
	const struct totals *totals = &scene->totals;
	const struct session_info *info = scene->info;
	struct strip strip = {};
	char rate[FIGURE_SIZE];

	strip_add(&strip, NEED_MEDIUM, STYLE_STRONG, "ktop");
	strip_add(&strip, NEED_LOW, STYLE_PLAIN, "%.*s", (int)strcspn(info->host, "."), info->host);
	strip_add(&strip, NEED_HIGH,
		  figures_count_caveat(info, totals) ? STYLE_WARNING : STYLE_PLAIN, "%s %s",
		  info->event, figures_rate(rate, info, totals));
	if (info->event_count > 1) {
		strip_add(&strip, NEED_HIGH, STYLE_STRONG, "Tab %u/%u", info->event_index + 1,
			  info->event_count);
		strip_bind(&strip, INPUT_TAB);
	}
	if (info->dump_size)
		strip_add(&strip, NEED_MEDIUM, STYLE_PLAIN, "dwarf,%u", info->dump_size);
	else if (info->stacks && !info->foreign)
		strip_add(&strip, NEED_MEDIUM, STYLE_PLAIN, "%s",
			  method_names[scene->settings->stacks.method]);

	strip.at_right = true;
	if (totals->span && !info->foreign) {
		if (figures_know_busy(scene->settings, info))
			strip_add(&strip, NEED_MEDIUM, STYLE_PLAIN, "busy %.0f%% of %u CPU%s",
				  100 * totals->busy, info->cpus, info->cpus == 1 ? "" : "s");
		add_loss(&strip, "lost", totals->lost);
		if (totals->throttled)
			add_loss(&strip, "skipped", totals->throttled);
		if (!scene->settings->input)
			strip_add(&strip, NEED_MEDIUM, STYLE_PLAIN, "ktop %.1f%%",
				  100 * totals->own_cpu);
	}
	strip_finish(&strip, scene->mouse, grid, y);
}

static bool is_today(GDateTime *time)
{
	g_autoptr(GDateTime) now = g_date_time_new_now_local();

	return g_date_time_get_year(time) == g_date_time_get_year(now) &&
	       g_date_time_get_day_of_year(time) == g_date_time_get_day_of_year(now);
}

static void add_clock(struct strip *strip, const struct scene *scene, const char *words,
		      int64_t wall_time)
{
	g_autoptr(GDateTime) time = g_date_time_new_from_unix_local(wall_time / G_USEC_PER_SEC);
	bool dated = time && scene->settings->input && !is_today(time);
	g_autofree char *text = time ? g_date_time_format(time, dated ? "%F %T" : "%T") : NULL;

	if (text)
		strip_add(strip, NEED_MEDIUM, STYLE_WARNING, "%s %s", words, text);
}

static const char *state_of(const struct scene *scene)
{
	if (scene->frozen)
		return "frozen";
	if (scene->settings->input)
		return scene->target_ended ? "recorded" : "reading";
	return scene->target_ended ? "ended" : "live";
}

static void add_state(struct strip *strip, const struct scene *scene)
{
	const struct session_info *info = scene->info;
	double seconds = (double)scene->totals.span / NSEC_PER_SEC;
	enum style style = scene->frozen ? STYLE_WARNING : STYLE_PLAIN;

	if (info->resolved && !scene->target_ended)
		strip_add(strip, NEED_HIGH, STYLE_WARNING, "reading, %u%%", info->percent_read);
	else if (info->untimed)
		strip_add(strip, NEED_HIGH, style, "%s", state_of(scene));
	else if (seconds >= SECONDS_SHOWN_MAX)
		strip_add(strip, NEED_HIGH, style, "%s, %.1f h", state_of(scene), seconds / 3600);
	else
		strip_add(strip, NEED_HIGH, style, "%s, %.1f s", state_of(scene), seconds);
	strip_bind(strip, 'f');
}

static void draw_time(const struct scene *scene, struct grid *grid, int y)
{
	struct strip strip = { .at_right = true };
	int width = grid->width - STATE_WIDTH + (scene->settings->input ? -1 : 2);

	if (width > 0) {
		time_bar_draw(scene, grid, y, width);
		mouse_set_timeline(scene->mouse, y, width);
	}
	add_state(&strip, scene);
	strip_finish(&strip, scene->mouse, grid, y);
}

/* Where room is short, the tabs that are not in front show only their keys. */
static void add_tabs(struct strip *strip, const struct scene *scene, bool short_of_room)
{
	const struct view *front = scene_front(scene);

	for (int i = 0; i < TAB_COUNT; i++) {
		const struct view *tab = scene_tabs[i];

		if (tab == front)
			strip_add(strip, NEED_MEDIUM, STYLE_SORTED, "%d %s", i + 1, tab->title);
		else if (short_of_room)
			strip_add(strip, NEED_LOW, STYLE_FAINT, "%d", i + 1);
		else
			strip_add(strip, NEED_MEDIUM, STYLE_FAINT, "%d %s", i + 1, tab->title);
		strip_bind(strip, '1' + i);
	}
	if (front != scene->tab)
		strip_add(strip, NEED_MEDIUM, STYLE_SORTED, "%s", front->title);
}

static void add_baseline(struct strip *strip, const struct scene *scene)
{
	const struct counterpart *counterpart = baseline_counterpart(scene);
	g_autofree char *name = counterpart ? g_path_get_basename(counterpart->path) : NULL;

	if (name)
		strip_add(strip, NEED_HIGH, STYLE_WARNING, "against %s%s", name,
			  baseline_measure(scene) == MEASURE_SHARE ? " by share" : "");
	else if (scene->baseline.table)
		add_clock(strip, scene, "against", scene->baseline.table->totals.wall_time);
}

static void add_list(struct strip *strip, const char *name, char **list)
{
	if (list)
		strip_add(strip, NEED_MEDIUM, STYLE_WARNING, "%s %s%s", name, list[0],
			  list[1] ? ",.." : "");
}

static void add_filters(struct strip *strip, const struct scene *scene)
{
	g_autofree char *zoom = zoom_describe(scene);

	if (*zoom) {
		strip_add(strip, NEED_HIGH, STYLE_WARNING, "%s %s", grid_glyph("›", ">"), zoom);
		strip_bind(strip, INPUT_ESCAPE);
	}
	if (scene->baseline.marked && scene->view->compares)
		add_baseline(strip, scene);
	add_list(strip, "comms", scene->query.filter.comms);
	add_list(strip, "dsos", scene->query.filter.dsos);
	add_list(strip, "symbols", scene->query.filter.symbols);
	if (scene->query.filter.hide_kernel)
		strip_add(strip, NEED_HIGH, STYLE_WARNING, "kernel hidden");
	if (scene->query.filter.hide_user)
		strip_add(strip, NEED_HIGH, STYLE_WARNING, "user hidden");
	if (scene->search->len && scene_front(scene)->search)
		strip_add(strip, NEED_HIGH, STYLE_WARNING, "/%s", scene->search->str);
}

static struct strip make_question(const struct scene *scene, bool with_state, bool short_of_room)
{
	const struct totals *totals = &scene->totals;
	struct strip strip = {};

	add_tabs(&strip, scene, short_of_room);
	add_filters(&strip, scene);
	strip.at_right = true;
	if (scene->names_pending)
		strip_add(&strip, NEED_MEDIUM, STYLE_FAINT, "loading names");
	if (scene->settings->stacks.enabled && figures_know_stack_ends(scene->info, totals))
		strip_add(&strip, NEED_SPARE, STYLE_PLAIN, "stacks %.1f%% complete",
			  figures_complete_stacks(totals));
	if (totals->thinned)
		strip_add(&strip, NEED_HIGH, STYLE_WARNING, "stacks thinned");
	if (totals->partial)
		strip_add(&strip, NEED_MEDIUM, STYLE_PLAIN, "%.0f%% partial",
			  figures_percent(totals->partial, totals->weight));
	strip_add(&strip, NEED_SPARE, STYLE_PLAIN, "%" PRIu64 " sample%s", totals->samples,
		  totals->samples == 1 ? "" : "s");
	if ((scene->frozen || scene->info->resolved) && totals->wall_time)
		add_clock(&strip, scene, "up to", totals->wall_time);
	if (with_state)
		add_state(&strip, scene);
	return strip;
}

static void draw_question(const struct scene *scene, struct grid *grid, int y, bool with_state)
{
	struct strip strip = make_question(scene, with_state, false);

	if (!strip_fits(&strip, grid, NEED_MEDIUM)) {
		strip_clear(&strip);
		strip = make_question(scene, with_state, true);
	}
	strip_finish(&strip, scene->mouse, grid, y);
}

static void draw_prompt(const struct scene *scene, struct grid *grid, int y)
{
	int x = grid_put(grid, 0, y, grid->width, STYLE_STRONG,
			 scene->view->marks_matches ? "Search: " : "Filter: ");

	x = grid_put(grid, x, y, grid->width, STYLE_PLAIN, scene->search->str);
	x = grid_put(grid, x, y, 1, STYLE_SELECTED, " ");
	grid_put(grid, x + 2, y, grid->width, STYLE_FAINT, "Enter keep  Esc clear");
}

static const char *hint_of(const struct view *view, const struct binding *binding)
{
	if (binding->keys[0] == INPUT_ENTER && view->open_hint)
		return view->open_hint;
	return binding->keys[0] == '/' && view->marks_matches ? "search" : binding->hint;
}

static void draw_hints(const struct scene *scene, struct grid *grid, int y)
{
	struct strip strip = {};

	for (const struct binding *binding = key_bindings; binding->label; binding++) {
		if (!binding->hint || keys_find(scene, binding->keys[0]) != binding)
			continue;
		strip_add(&strip, binding->vital ? NEED_HIGH : NEED_LOW, STYLE_FAINT, "%.*s %s",
			  (int)strcspn(binding->label, " "), binding->label,
			  hint_of(scene_front(scene), binding));
		strip_bind(&strip, binding->keys[0]);
	}
	strip_finish(&strip, scene->mouse, grid, y);
}

/* The largest gap. Nearly every stack has some caller without a name, so those wait for `i`. */
static const struct diagnostic *gap_to_mention(const struct scene *scene)
{
	for (size_t i = 0; i < scene->gaps->list->len; i++) {
		const struct diagnostic *gap = scene->gaps->list->pdata[i];

		if (advice_matters(gap) && !gap->in_caller)
			return gap;
	}
	return NULL;
}

/* Returns how many lines it took. */
static int draw_gap(const struct scene *scene, struct grid *grid, int y)
{
	static const char pointer[] = " Press i.";
	const struct diagnostic *gap = gap_to_mention(scene);
	g_autofree char *finding = NULL;
	int x;

	if (!gap || scene->cover)
		return 0;
	finding = advice_finding(gap, scene->info);
	x = grid_put(grid, 0, y, grid->width - (int)strlen(pointer), STYLE_WARNING, finding);
	grid_put(grid, x, y, grid->width, STYLE_WARNING, pointer);
	mouse_add_button(scene->mouse, 0, y, grid->width, 'i');
	return 1;
}

static void note_input(const struct scene *scene, GPtrArray *lines, int width)
{
	const struct timeline *timeline = scene->timeline;
	unsigned int skipped = scene->info->skipped_files;
	g_autofree char *coarse =
		g_strdup_printf("In steps of %" PRIu64
				" s, to fit --history. Narrow --since and --until for seconds.",
				timeline->resolution / NSEC_PER_SEC);
	g_autofree char *damage = g_strdup_printf("Skipped %u file%s; ktop says why when it ends.",
						  skipped, skipped == 1 ? "" : "s");

	if (timeline->shortened && timeline->from > scene->query.from)
		wrap_text(lines, width, "The recording's start does not fit in --history.");
	if (timeline->resolution > NSEC_PER_SEC)
		wrap_text(lines, width, coarse);
	if (skipped)
		wrap_text(lines, width, damage);
	if (scene->info->input_filter) {
		g_autofree char *filter = g_strconcat("Only what passed a filter was recorded: ",
						      scene->info->input_filter, NULL);

		wrap_text(lines, width, filter);
	}
}

/* Returns how many lines it took, of `room`, above line `end`. */
static int draw_notes(const struct scene *scene, struct grid *grid, int end, int room)
{
	g_autoptr(GPtrArray) lines = g_ptr_array_new_with_free_func(g_free);
	g_autofree char *idle = omitted_describe_idle(&scene->totals);
	const struct session_info *info = scene->info;
	int count;

	if (scene->remark)
		wrap_text(lines, grid->width, scene->remark);
	if (scene->notice)
		wrap_text(lines, grid->width, scene->notice);
	if (scene->target_ended && !scene->settings->input)
		wrap_text(lines, grid->width,
			  scene->settings->target.command ? "The command has ended."
							  : "The target has ended.");
	if (scene->settings->input && scene->timeline)
		note_input(scene, lines, grid->width);
	if (idle)
		wrap_text(lines, grid->width, idle);
	if (info->shortfall)
		wrap_text(lines, grid->width, info->shortfall);
	if (info->command_log) {
		g_autofree char *note =
			g_strconcat("The command's output is in ", info->command_log, NULL);

		wrap_text(lines, grid->width, note);
	}

	count = CLAMP(room, 0, (int)lines->len);
	for (int i = 0; i < count; i++)
		grid_put(grid, 0, end - count + i, grid->width, STYLE_WARNING, lines->pdata[i]);
	return count;
}

struct area frame_draw(const struct scene *scene, struct grid *grid)
{
	int top = 0, end = grid->height;
	bool timed;

	if (scene->typing)
		draw_prompt(scene, grid, --end);
	if (end - top > VIEW_HEIGHT_MIN)
		draw_machine(scene, grid, top++);
	timed = end - top > TIMELINE_HEIGHT_MIN && scene->timeline && !scene->info->untimed;
	if (timed)
		draw_time(scene, grid, top++);
	if (end - top > VIEW_HEIGHT_MIN)
		draw_question(scene, grid, top++, !timed);
	if (end - top > VIEW_HEIGHT_MIN && !scene->typing)
		draw_hints(scene, grid, --end);
	if (end - top > VIEW_HEIGHT_MIN)
		end -= draw_gap(scene, grid, end - 1);
	end -= draw_notes(scene, grid, end, (end - top - VIEW_HEIGHT_MIN) / 2);
	return (struct area){ .grid = grid, .top = top, .height = end - top };
}
