#include "display/screen/key_bindings.h"

#include <string.h>

#include "display/screen/compare_mode.h"
#include "display/screen/time_window.h"
#include "display/screen/waits_mode.h"
#include "display/screen/zoom.h"

#define SEARCH_MAX 256
#define CONTROL(letter) ((letter)&0x1f)

static void action_show_tab(struct ui_state *ui, int number)
{
	ui_show(ui, ui_tabs[number - 1]);
}

static void action_show_functions(struct ui_state *ui, int unused G_GNUC_UNUSED)
{
	if (ui->view != &functions_view)
		ui_show(ui, &functions_view);
}

static void action_move(struct ui_state *ui, int motion)
{
	ui_front(ui)->move(ui, motion);
}

static void action_open(struct ui_state *ui, int unused G_GNUC_UNUSED)
{
	ui_front(ui)->open(ui);
}

static void action_go_back(struct ui_state *ui, int unused G_GNUC_UNUSED)
{
	ui_front(ui)->back(ui);
}

static bool select_function(struct ui_state *ui, struct row *row)
{
	if (ui_selected(ui, row) && row->values[SORT_SYMBOL])
		return true;
	ui_notify(ui, sort_order_has(&ui->query.sort, SORT_SYMBOL)
			      ? "Select a function first."
			      : "The rows name no function. Press g and add symbol.");
	return false;
}

static void action_annotate(struct ui_state *ui, int unused G_GNUC_UNUSED)
{
	struct row row;

	if (select_function(ui, &row))
		annotate_view.show_row(ui, &row);
}

static void action_show_calls(struct ui_state *ui, int unused G_GNUC_UNUSED)
{
	struct row row;

	if (!select_function(ui, &row))
		return;
	/* A task is listed under its latest name, and its earlier samples may have another. */
	if (ui->view == &processes_view && row.values[SORT_PID])
		row.values[SORT_COMM] = row.values[SORT_PROCESS] = NULL;
	calls_view.show_row(ui, &row);
}

static void action_start_typing(struct ui_state *ui, int unused G_GNUC_UNUSED)
{
	ui->typing = true;
}

/* Hiding one side shows the other, as hiding both would leave nothing. */
static void action_toggle_hidden(struct ui_state *ui, int kind)
{
	struct row_filter *filter = &ui->query.filter;

	filter->hide_kernel = kind == FRAME_KERNEL && !filter->hide_kernel;
	filter->hide_user = kind == FRAME_NATIVE && !filter->hide_user;
	ui->must_update = true;
}

static void action_toggle_threads(struct ui_state *ui, int unused G_GNUC_UNUSED)
{
	struct sort_order *sort = &ui->options.sort;
	enum sort_key old = sort_order_command_key(sort);
	enum sort_key key = old == SORT_COMM ? SORT_PROCESS : SORT_COMM;

	sort_order_replace(sort, old, key);
	if (!sort_order_has(sort, key))
		sort_order_insert(sort, key);
	ui_notify(ui, "Grouped by the names of %s.", key == SORT_COMM ? "threads" : "processes");
	ui->must_update = true;
}

static bool is_silent(const struct ui_state *ui, const struct event_info *info)
{
	const GArray *has_samples = ui->timeline->has_samples;

	return info->from_wildcard &&
	       (info->index >= has_samples->len || !g_array_index(has_samples, bool, info->index));
}

/* A wildcard can bring hundreds of events, of which few ever happen. */
static void action_shift_event(struct ui_state *ui, int step)
{
	const struct event_info *start = ui->info, *first = start - start->index;
	unsigned int count = start->run->event_count;

	do
		ui->info = &first[(ui->info->index + count + step) % count];
	while (ui->info != start && is_silent(ui, ui->info));
	ui->must_update = true;
}

static void action_quit(struct ui_state *ui, int unused G_GNUC_UNUSED)
{
	ui->quit = true;
}

static bool has_no_overlay(const struct ui_state *ui)
{
	return !ui->overlay;
}

static bool can_take_waits(const struct ui_state *ui)
{
	return has_no_overlay(ui) && !ui->settings->input;
}

static bool can_search(const struct ui_state *ui)
{
	return ui_front(ui)->search;
}

static bool can_open(const struct ui_state *ui)
{
	return ui_front(ui)->open;
}

static bool can_select(const struct ui_state *ui)
{
	return ui_front(ui)->selected;
}

static bool can_annotate(const struct ui_state *ui)
{
	return can_select(ui) && ui->view != &annotate_view;
}

static bool can_go_back(const struct ui_state *ui)
{
	return ui_front(ui) != &functions_view || ui->search->len || ui->zoomed.count ||
	       ui->waits.shown;
}

static bool shows_commands(const struct ui_state *ui)
{
	return ui_front(ui)->shows_commands;
}

static bool is_frozen(const struct ui_state *ui)
{
	return ui->frozen;
}

#define AHEAD .needs_no_result = true
#define TAB(number, view, help) \
	{ { '0' + (number) }, #number, help, action_show_tab, AHEAD, .argument = (number) },

/*
 * Hints stand in this order, with the view's own after Esc. A narrow screen drops the last first.
 */
/* clang-format off */
const struct binding common_keys[] = {
	FOR_EACH_TAB(TAB)
	{ { INPUT_UP }, "Up", "Move up a line", action_move, .argument = MOTION_UP },
	{ { INPUT_DOWN }, "Down", "Move down a line", action_move, .argument = MOTION_DOWN },
	{ { INPUT_PAGE_UP }, "PgUp", "Move up a page", action_move, .argument = MOTION_PAGE_UP },
	{ { INPUT_PAGE_DOWN }, "PgDn", "Move down a page", action_move, .argument = MOTION_PAGE_DOWN },
	{ { INPUT_HOME }, "Home", "Go to the top and stay there", action_move, .argument = MOTION_FIRST },
	{ { INPUT_END }, "End", "Go to the last line", action_move, .argument = MOTION_LAST },
	{ { INPUT_ENTER }, "Enter", "Open the row, branch or frame; zoom into the process",
	  action_open, .hint = "open", .applies = can_open },
	{ { INPUT_ESCAPE }, "Esc", "Clear the filter, zoom out, or go back",
	  action_go_back, .hint = "back", .always_hinted = true, .applies = can_go_back },

	{ { 'a' }, "a", "Annotate the function: its instructions and source",
	  action_annotate, .hint = "annotate", .applies = can_annotate },
	{ { 'o' }, "o", "Show where the selected process waits off the CPU, or go back",
	  waits_mode_toggle, .argument = WAITS_OF_SELECTED, .hint = "off-CPU", .applies = can_take_waits },
	/* On a recording `o` has no hint, and comes here to be told why. */
	{ { 'O', 'o' }, "O", "Show where everything in view waits, or go back",
	  waits_mode_toggle, .argument = WAITS_OF_VIEW, .applies = has_no_overlay },
	{ { INPUT_TAB }, "Tab", "Show the next event", action_shift_event, AHEAD, .argument = 1 },
	{ { INPUT_BACK_TAB }, "Shift-Tab", "Show the previous event", action_shift_event, AHEAD, .argument = -1 },
	{ { 'c' }, "c", "Show the function's callers and callees", action_show_calls, .applies = can_select },
	{ { 'n' }, "n", "Show the names in full", .overlay = &full_names_view },
	{ { '/' }, "/", "Filter as you type; in the flame graph, search",
	  action_start_typing, AHEAD, .hint = "filter", .applies = can_search },
	{ { 't' }, "t", "Zoom into the thread, process or command, or out again",
	  zoom_toggle, .argument = ZOOM_TASK, .applies = can_select },
	{ { 'd' }, "d", "Zoom into the object, or out again", zoom_toggle, .argument = ZOOM_OBJECT, .applies = can_select },
	{ { 'k' }, "k", "Zoom into the kernel, or out again", zoom_toggle, .argument = ZOOM_KERNEL, .applies = can_select },
	{ { 'K' }, "K", "Hide or show kernel code", action_toggle_hidden, AHEAD, .argument = FRAME_KERNEL },
	{ { 'U' }, "U", "Hide or show user code", action_toggle_hidden, AHEAD, .argument = FRAME_NATIVE },

	{ { 'l' }, "l", "Go back to live", window_go_live, AHEAD, .hint = "live", .applies = is_frozen },
	{ { '[' }, "[", "Rewind the window by a second", window_move, AHEAD, .argument = -1, .hint = "rewind" },
	{ { ']' }, "]", "Move the window a second on", window_move, AHEAD, .argument = 1 },
	{ { '{' }, "{", "Move it ten seconds back", window_move, AHEAD, .argument = -10 },
	{ { '}' }, "}", "Move it ten seconds on", window_move, AHEAD, .argument = 10 },
	{ { '!' }, "!", "Go to the busiest moment of what is zoomed or filtered", window_find_busiest, AHEAD },
	{ { ')' }, ")", "Widen the window", window_resize, AHEAD, .argument = 1 },
	{ { '(' }, "(", "Narrow the window", window_resize, AHEAD, .argument = -1 },
	{ { 'z' }, "z", "Make it one refresh long, or as at the start", window_shrink_to_refresh, AHEAD },
	{ { 'f', ' ' }, "f Space", "Freeze the figures, or go live; sampling goes on", window_toggle_freeze, AHEAD },
	{ { 'b' }, "b", "Mark the window as a baseline to compare with, or drop it",
	  compare_mode_toggle, .hint = "baseline", .applies = has_no_overlay },

	{ { 'P' }, "P", "Save the window as a flame graph, text, stacks or pprof",
	  .overlay = &save_view, .hint = "save", .applies = has_no_overlay },
	{ { 'g' }, "g", "Group the rows by other keys", action_show_functions, .overlay = &sort_menu_view, .hint = "group" },
	{ { 'T' }, "T", "Group by the names of threads, or of processes",
	  action_toggle_threads, AHEAD, .hint = "threads", .applies = shows_commands },
	{ { 'i' }, "i", "Show or close what is missing, why, and the cure", .overlay = &diagnostics_view },
	{ { '?', 'h', INPUT_F1 }, "? h", "Show or close this help",
	  .overlay = &help_view, .hint = "help", .always_hinted = true },
	{ { 'q', 'Q' }, "q", "Quit", action_quit, AHEAD, .hint = "quit", .always_hinted = true },
	{},
};
/* clang-format on */

/* What to do in place of a key of perf's, where it has no binding. */
static const struct {
	const char *keys;
	const char *advice;
} perf_keys[] = {
	{ "+eEC",
	  "Enter shows a row's callers and callees; branches open in the call tree, on 2." },
	{ "F", "Shares are always of all samples. To sample less, start with -p or -G." },
	{ "L", "To hide small rows, start with --percent-limit." },
	{ "m", "There is no menu: a annotates, c shows callers, and t, d and k zoom." },
	{ "r", "There are no scripts: P saves the window as text, stacks or pprof." },
	{ "S", "For one socket, start with -C and its CPUs. Esc leaves an annotation." },
	{ "V", "Press n for the names in full, and i for what is missing." },
};

static const struct binding *find_in(const struct binding *binding, const struct ui_state *ui,
				     int key)
{
	for (; key && binding && binding->label; binding++)
		for (size_t i = 0; i < G_N_ELEMENTS(binding->keys); i++)
			if (binding->keys[i] == key && (!binding->applies || binding->applies(ui)))
				return binding;
	return NULL;
}

const struct binding *keys_find(const struct ui_state *ui, int key)
{
	return find_in(ui_front(ui)->keys, ui, key) ?: find_in(common_keys, ui, key);
}

static bool is_for_prompt(const struct ui_state *ui, int key)
{
	return ui->typing && key < INPUT_UP && key != INPUT_ESCAPE;
}

static bool empties_search(const struct ui_state *ui, int key)
{
	return key == CONTROL('U') ||
	       (key == INPUT_BACKSPACE && g_utf8_strlen(ui->search->str, -1) == 1);
}

bool keys_can_go_ahead(const struct ui_state *ui, int key)
{
	const struct binding *binding = keys_find(ui, key);

	/* An overlay may be about to save the window as it is. */
	if (ui->overlay && ui->must_update)
		return false;
	/* A search takes the cursor to the top, so the view must see each one before it ends. */
	if (is_for_prompt(ui, key))
		return !ui->search_changed || !empties_search(ui, key);
	return !ui->search_changed && binding && binding->needs_no_result;
}

static void type(struct ui_state *ui, int key)
{
	GString *search = ui->search;

	if (key == INPUT_ENTER)
		ui->typing = false;
	else if (key == CONTROL('U'))
		g_string_truncate(search, 0);
	else if (key == INPUT_BACKSPACE && search->len)
		g_string_truncate(search,
				  g_utf8_prev_char(search->str + search->len) - search->str);
	else if (g_unichar_isprint(key) && search->len < SEARCH_MAX)
		g_string_append_unichar(search, key);
	ui->search_changed |= ui->typing;
}

static void advise(struct ui_state *ui, int key)
{
	for (size_t i = 0; key > 0 && key < INPUT_BACKSPACE && i < G_N_ELEMENTS(perf_keys); i++)
		if (strchr(perf_keys[i].keys, key))
			ui_notify(ui, "%s", perf_keys[i].advice);
}

void keys_press(struct ui_state *ui, int key)
{
	const struct binding *binding = keys_find(ui, key);
	bool empty_prompt = ui->typing && !ui->search->len;

	g_clear_pointer(&ui->notice, g_free);
	if (is_for_prompt(ui, key)) {
		type(ui, key);
		return;
	}
	ui->typing &= key != INPUT_ESCAPE;
	if (!binding)
		advise(ui, key);
	if (!binding || (empty_prompt && key == INPUT_ESCAPE))
		return;
	if (binding->act)
		binding->act(ui, binding->argument);
	if (binding->overlay)
		ui_toggle_overlay(ui, binding->overlay);
}
