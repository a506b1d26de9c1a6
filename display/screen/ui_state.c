#include "display/screen/ui_state.h"

#include "display/screen/compare_mode.h"
#include "display/screen/header_footer.h"
#include "display/screen/mouse.h"
#include "display/screen/time_bar.h"
#include "display/screen/time_window.h"
#include "display/screen/why_mode.h"
#include "display/screen/widgets/wrap_text.h"
#include "display/screen/zoom.h"
#include "display/text/filter_description.h"

#define HOT_PERCENT 5
#define WARM_PERCENT 0.5

#define TAB(number, view, help) &(view),
const struct view_ops *const ui_tabs[] = { FOR_EACH_TAB(TAB) NULL };

void *ui_view_state(const struct ui_state *ui, const struct view_ops *view)
{
	void *state = g_hash_table_lookup(ui->view_states, view);

	if (!state) {
		state = g_malloc0(view->state_size);
		g_hash_table_insert(ui->view_states, (void *)view, state);
		if (view->init)
			view->init(state, ui);
	}
	return state;
}

static void free_view_state(void *key, void *state, void *unused G_GNUC_UNUSED)
{
	const struct view_ops *view = key;

	if (view->clear)
		view->clear(state);
	g_free(state);
}

struct ui_state *ui_new(const struct settings *settings, const struct event_info *info)
{
	struct ui_state *ui = g_new0(struct ui_state, 1);

	ui->settings = settings;
	ui->options = info->run->options;
	ui->info = info;
	ui->query.filter = settings->rows.filter;
	ui->window = settings->time.window;
	ui->search = g_string_new(NULL);
	ui->view_states = g_hash_table_new(NULL, NULL);
	ui->mouse = mouse_new();
	ui_show(ui, settings->output.processes ? &processes_view : &functions_view);
	if (settings->output.why)
		ui_show(ui, &why_view);
	if (settings->annotate.symbol)
		annotate_view.show_row(
			ui, &(struct row){ .values[SORT_SYMBOL] = settings->annotate.symbol });
	return ui;
}

void ui_free(struct ui_state *ui)
{
	while (zoom_out(ui))
		;
	compare_mode_drop(ui);
	why_mode_clear(ui);
	ui_hold_row(&ui->waits.row, NULL);
	mouse_free(ui->mouse);
	g_hash_table_foreach(ui->view_states, free_view_state, NULL);
	g_hash_table_unref(ui->view_states);
	g_clear_pointer(&ui->timeline, timeline_free);
	g_clear_pointer(&ui->gaps, diagnostics_free);
	resource_table_free(ui->resources);
	g_string_free(ui->search, true);
	g_free(ui->filter_miss);
	g_free(ui->notice);
	g_free(ui);
}

static void update_diagnostics(struct ui_state *ui, struct history *history)
{
	struct query query = ui->query;

	query.children = ui_front(ui)->needs_caller_diagnostics;
	g_clear_pointer(&ui->gaps, diagnostics_free);
	ui->gaps = diagnostics_new();
	diagnostics_add(ui->gaps, history, &query, ui->info);
}

static void update_filter(struct ui_state *ui, struct history *history)
{
	struct filter_matches matches = {};

	g_clear_pointer(&ui->filter_miss, g_free);
	if (!filter_can_miss(ui->settings, &ui->query.filter))
		return;
	filter_matches_add(&matches, history, &ui->query);
	ui->filter_miss = filter_describe_miss(ui->settings, &ui->query.filter, &matches);
}

void ui_follow(struct ui_state *ui, struct history *history, uint64_t newest)
{
	struct timeline *timeline = timeline_new(history, ui->query.event);

	/* Any slice of an input may get its names late. */
	if (ui->timeline && !ui->settings->input)
		timeline_inherit(timeline, ui->timeline);
	g_clear_pointer(&ui->timeline, timeline_free);
	ui->timeline = timeline;
	ui->newest = newest;
	ui->must_update |= !ui->frozen && newest != ui->query.to;
}

void ui_prepare(struct ui_state *ui, struct history *history)
{
	if (ui->query.event != ui->info->index || timeline_lacks_start(ui->timeline)) {
		ui->query.event = ui->info->index;
		ui_follow(ui, history, ui->newest);
	}
	/* An input that has ended brings no new timeline, but its names may still arrive. */
	if (ui->names_pending && ui->target_ended)
		ui->timeline->filtered_until = 0;
	window_place(ui);
	/* A total over a window that has stacks only in part would be too low. */
	ui->options.stacks.enabled = window_has_stacks(ui, &ui->query);
	ui->query.sort = ui->options.sort;
	ui->query.children = figures_have_children(&ui->options) && ui->view == &functions_view &&
			     !ui->options.hierarchy;
	/* A baseline's one query also serves the views of whole stacks. */
	ui->query.by_application = !ui->view->needs_stacks && !ui->baseline.marked;
}

void ui_update(struct ui_state *ui, struct history *history)
{
	ui_prepare(ui, history);
	update_filter(ui, history);
	update_diagnostics(ui, history);
	ui->totals = ui->gaps->totals;
	resource_table_free(ui->resources);
	ui->resources = query_resources(history, ui->query.from, ui->query.to);
	compare_mode_update(ui, history);
	why_mode_update(ui, history);
	if (ui->view->update)
		ui->view->update(ui, history);
	if (ui->overlay && ui->overlay->update)
		ui->overlay->update(ui, history);
	ui->names_version = history->cache.qualifiers.version;
	ui->must_update = false;
}

void ui_draw(struct ui_state *ui, struct grid *grid)
{
	if (ui->search_changed && ui->view->search)
		ui->view->search(ui);
	ui->search_changed = false;
	time_bar_filter(ui);
	grid_clear(grid);
	mouse_forget(ui->mouse);
	ui_front(ui)->draw(ui, header_footer_draw(ui, grid));
}

void ui_show(struct ui_state *ui, const struct view_ops *view)
{
	ui_close_overlay(ui);
	ui->view = view;
	ui->why.entered = view == &why_view;
	for (size_t i = 0; ui_tabs[i]; i++)
		if (view == ui_tabs[i])
			ui->tab = view;
	ui->must_update = true;
}

void ui_close_overlay(struct ui_state *ui)
{
	void *state;

	if (g_hash_table_steal_extended(ui->view_states, ui->overlay, NULL, &state))
		free_view_state((void *)ui->overlay, state, NULL);
	ui->overlay = NULL;
}

void ui_toggle_overlay(struct ui_state *ui, const struct view_ops *overlay)
{
	bool closing = ui->overlay == overlay;

	ui_close_overlay(ui);
	if (closing)
		return;
	ui->overlay = overlay;
	/* Now, since init() may look at what is selected behind it. */
	ui_view_state(ui, overlay);
	ui->must_update |= overlay->needs_caller_diagnostics;
}

void ui_back(struct ui_state *ui)
{
	if (ui->search->len) {
		g_string_truncate(ui->search, 0);
		ui->search_changed = true;
	} else if (why_view_shows_evidence(ui)) {
		ui_show(ui, &why_view);
	} else if (ui->waits.shown && ui->zoomed.count <= ui->waits.first_zooms) {
		ui->waits.toggled = ui->view == &functions_view;
		ui_show(ui, &functions_view);
	} else if (!zoom_out(ui)) {
		ui_show(ui, &functions_view);
	}
}

bool ui_selected(const struct ui_state *ui, struct row *row)
{
	*row = (struct row){};
	return ui->view->selected && ui->view->selected(ui, row);
}

void ui_notify(struct ui_state *ui, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	g_free(ui->notice);
	ui->notice = g_strdup_vprintf(format, arguments);
	va_end(arguments);
}

const struct view_ops *ui_front(const struct ui_state *ui)
{
	return ui->overlay ?: ui->view;
}

void ui_hold_row(struct row *held, const struct row *row)
{
	struct row old = *held;

	*held = row ? *row : (struct row){};
	row_acquire_values(held);
	row_release_values(&old);
}

void ui_update_name(struct history *history, const char **symbol, unsigned int *version)
{
	struct qualifiers *qualifiers = history_qualify_names(history);

	qualifiers_update(qualifiers, (char **)symbol, *version);
	*version = qualifiers->version;
}

enum style ui_percent_style(double percent)
{
	if (percent >= HOT_PERCENT)
		return STYLE_HOT;
	return percent >= WARM_PERCENT ? STYLE_WARM : STYLE_PLAIN;
}

enum style ui_share_style(const struct ui_state *ui, uint64_t weight)
{
	return ui_percent_style(figures_percent(weight, ui->totals.weight));
}

enum style ui_code_style(enum frame_kind kind)
{
	return kind == FRAME_KERNEL ? STYLE_KERNEL : STYLE_PLAIN;
}

void ui_show_message(struct area area, const char *text)
{
	g_autoptr(GPtrArray) lines = g_ptr_array_new_with_free_func(g_free);
	int first;

	wrap_text(lines, area.grid->width - 1, text);
	first = CLAMP(area.height - (int)lines->len, 0, 2);
	for (int i = 0; i < MIN((int)lines->len, area.height); i++)
		grid_put(area.grid, 1, area.top + first + i, area.grid->width, STYLE_PLAIN,
			 lines->pdata[i]);
}

static const char *explain_no_time(const struct ui_state *ui)
{
	if (!ui->view->needs_stacks ||
	    (ui->info->status->stacks && !ui->info->status->stacks_since))
		return ui->frozen ? "The history does not hold this window. Press l to go live."
				  : "Waiting for the first samples.";
	if (ui->info->status->stacks_refusal)
		return ui->info->status->stacks_refusal;
	if (ui->target_ended)
		return "No stacks were taken in this window. Start ktop with -g.";
	return ui->frozen ? "Stacks were not yet taken in this window. Press l to go live."
			  : "Taking stacks from now on.";
}

void ui_explain_empty(const struct ui_state *ui, struct area area, const char *otherwise)
{
	g_autofree char *no_match =
		g_strdup_printf("Nothing matches \"%s\". Esc clears the filter.", ui->search->str);
	g_autofree char *miss =
		g_strdup_printf("No sample in this window matches %s.", ui->filter_miss ?: "");
	const struct totals *totals = &ui->totals;

	if (!totals->span && (!ui->info->run->untimed || !ui->target_ended ||
			      (ui->view->needs_stacks && !ui->info->status->stacks)))
		ui_show_message(area, explain_no_time(ui));
	else if (ui->filter_miss)
		ui_show_message(area, miss);
	else if (!totals->samples && !totals->weight)
		ui_show_message(area, "No samples in this window.");
	else
		ui_show_message(area,
				ui->search->len && ui_front(ui)->search ? no_match : otherwise);
}
