#include "display/screen/scene.h"

#include "display/screen/annotate/annotate.h"
#include "display/screen/frame/baseline.h"
#include "display/screen/frame/frame.h"
#include "display/screen/frame/window.h"
#include "display/screen/frame/zoom.h"
#include "display/screen/mouse.h"
#include "display/screen/stacks/call_tree.h"
#include "display/screen/stacks/flame.h"
#include "display/screen/tables/calls.h"
#include "display/screen/tables/functions.h"
#include "display/screen/tables/processes.h"
#include "display/screen/wrap.h"
#include "display/words/filter.h"

#define HOT_PERCENT 5
#define WARM_PERCENT 0.5

const struct view *const scene_tabs[TAB_COUNT] = { &functions_view, &call_tree_view, &flame_view,
						   &processes_view };

struct scene *scene_new(const struct settings *settings, const struct session_info *info)
{
	struct scene *scene = g_new0(struct scene, 1);

	scene->settings = g_memdup2(settings, sizeof(*settings));
	scene->info = info;
	scene->query.filter = settings->rows.filter;
	scene->window = settings->time.window;
	scene->search = g_string_new(NULL);
	scene->functions = functions_new();
	scene->call_tree = call_tree_new(settings);
	scene->flame = flame_new();
	scene->processes = processes_new();
	scene->calls = calls_new();
	scene->annotate = annotate_new(settings);
	scene->mouse = mouse_new();
	scene_show(scene, settings->output.processes ? &processes_view : &functions_view);
	if (settings->annotate.symbol)
		annotate_open(scene,
			      &(struct row){ .values[SORT_SYMBOL] = settings->annotate.symbol });
	return scene;
}

void scene_free(struct scene *scene)
{
	while (zoom_out(scene))
		;
	scene_uncover(scene);
	baseline_drop(scene);
	mouse_free(scene->mouse);
	annotate_free(scene->annotate);
	calls_free(scene->calls);
	processes_free(scene->processes);
	flame_free(scene->flame);
	call_tree_free(scene->call_tree);
	functions_free(scene->functions);
	g_clear_pointer(&scene->timeline, timeline_free);
	g_clear_pointer(&scene->gaps, diagnostics_free);
	g_string_free(scene->search, true);
	g_free(scene->filter_miss);
	g_free(scene->notice);
	g_free(scene->settings);
	g_free(scene);
}

static void ask_gaps(struct scene *scene, struct history *history)
{
	struct query query = scene->query;

	/* Only that page tells of callers, so only it pays for the walk. */
	query.children = scene->cover == &missing_view;
	g_clear_pointer(&scene->gaps, diagnostics_free);
	scene->gaps = diagnostics_new();
	diagnostics_add(scene->gaps, history, &query, scene->info);
}

static void ask_filter(struct scene *scene, struct history *history)
{
	struct filter_matches matches = {};

	g_clear_pointer(&scene->filter_miss, g_free);
	if (!filter_can_miss(scene->settings, &scene->query.filter))
		return;
	filter_matches_add(&matches, history, &scene->query);
	scene->filter_miss = filter_describe_miss(scene->settings, &scene->query.filter, &matches);
}

void scene_follow(struct scene *scene, const struct history *history, uint64_t newest)
{
	g_clear_pointer(&scene->timeline, timeline_free);
	scene->timeline = timeline_new(history, scene->query.event);
	scene->newest = newest;
	scene->must_ask |= !scene->frozen && newest != scene->query.to;
}

void scene_ask(struct scene *scene, struct history *history)
{
	if (scene->query.event != scene->info->event_index) {
		scene->query.event = scene->info->event_index;
		scene_follow(scene, history, scene->newest);
	}
	window_place(scene);
	/* A total over a window that has stacks only in part would be too low. */
	scene->settings->stacks.enabled = window_has_stacks(scene, &scene->query);
	scene->query.sort = scene->settings->rows.sort;
	scene->query.children = figures_have_children(scene->settings) &&
				scene->view == &functions_view && !scene->settings->rows.hierarchy;

	ask_filter(scene, history);
	ask_gaps(scene, history);
	scene->totals = scene->gaps->totals;
	baseline_ask(scene, history);
	if (scene->view->ask)
		scene->view->ask(scene, history);
	if (scene->cover && scene->cover->ask)
		scene->cover->ask(scene, history);
	scene->must_ask = false;
}

void scene_draw(struct scene *scene, struct grid *grid)
{
	if (scene->search_changed && scene->view->search)
		scene->view->search(scene);
	scene->search_changed = false;
	grid_clear(grid);
	mouse_forget(scene->mouse);
	scene_front(scene)->draw(scene, frame_draw(scene, grid));
}

void scene_show(struct scene *scene, const struct view *view)
{
	scene_uncover(scene);
	scene->view = view;
	for (size_t i = 0; i < TAB_COUNT; i++)
		if (view == scene_tabs[i])
			scene->tab = view;
	scene->must_ask = true;
}

void scene_uncover(struct scene *scene)
{
	scene_hold_row(&scene->covering.subject, NULL);
	scene->covering = (struct cover_state){};
	scene->cover = NULL;
}

void scene_toggle_cover(struct scene *scene, const struct view *cover)
{
	bool closing = scene->cover == cover;
	struct row row;

	scene_uncover(scene);
	if (closing)
		return;
	if (cover == &details_view && scene_selected(scene, &row))
		scene_hold_row(&scene->covering.subject, &row);
	scene->cover = cover;
	scene->must_ask |= cover == &missing_view;
}

void scene_back(struct scene *scene)
{
	if (scene->search->len) {
		g_string_truncate(scene->search, 0);
		scene->search_changed = true;
	} else if (!zoom_out(scene)) {
		scene_show(scene, &functions_view);
	}
}

bool scene_selected(const struct scene *scene, struct row *row)
{
	*row = (struct row){};
	return scene->view->selected && scene->view->selected(scene, row);
}

void scene_notify(struct scene *scene, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	g_free(scene->notice);
	scene->notice = g_strdup_vprintf(format, arguments);
	va_end(arguments);
}

const struct view *scene_front(const struct scene *scene)
{
	return scene->cover ?: scene->view;
}

void scene_hold_row(struct row *held, const struct row *row)
{
	struct row old = *held;

	*held = row ? *row : (struct row){};
	row_acquire_values(held);
	row_release_values(&old);
}

enum style scene_percent_style(double percent)
{
	if (percent >= HOT_PERCENT)
		return STYLE_HOT;
	return percent >= WARM_PERCENT ? STYLE_WARM : STYLE_PLAIN;
}

enum style scene_share_style(const struct scene *scene, uint64_t weight)
{
	return scene_percent_style(figures_percent(weight, scene->totals.weight));
}

enum style scene_code_style(enum code_kind kind)
{
	return kind == CODE_KERNEL ? STYLE_KERNEL : STYLE_PLAIN;
}

void scene_say(struct area area, const char *text)
{
	g_autoptr(GPtrArray) lines = g_ptr_array_new_with_free_func(g_free);
	int first;

	wrap_text(lines, area.grid->width - 1, text);
	first = CLAMP(area.height - (int)lines->len, 0, 2);
	for (int i = 0; i < MIN((int)lines->len, area.height); i++)
		grid_put(area.grid, 1, area.top + first + i, area.grid->width, STYLE_PLAIN,
			 lines->pdata[i]);
}

static const char *explain_no_time(const struct scene *scene)
{
	if (!scene->view->needs_stacks || (scene->info->stacks && !scene->info->stacks_since))
		return scene->frozen ? "The history does not hold this window. Press l to go live."
				     : "Waiting for the first samples.";
	if (scene->info->stacks_refusal)
		return scene->info->stacks_refusal;
	if (scene->target_ended)
		return "No stacks were taken in this window. Start ktop with -g.";
	return scene->frozen ? "Stacks were not yet taken in this window. Press l to go live."
			     : "Taking stacks from now on.";
}

void scene_explain(const struct scene *scene, struct area area, const char *otherwise)
{
	g_autofree char *no_match = g_strdup_printf(
		"Nothing matches \"%s\". Esc clears the filter.", scene->search->str);
	g_autofree char *miss =
		g_strdup_printf("No sample in this window matches %s.", scene->filter_miss ?: "");
	const struct totals *totals = &scene->totals;

	if (!totals->span && (!scene->info->untimed || !scene->target_ended ||
			      (scene->view->needs_stacks && !scene->info->stacks)))
		scene_say(area, explain_no_time(scene));
	else if (scene->filter_miss)
		scene_say(area, miss);
	else if (!totals->samples && !totals->weight)
		scene_say(area, "No samples in this window.");
	else
		scene_say(area,
			  scene->search->len && scene_front(scene)->search ? no_match : otherwise);
}
