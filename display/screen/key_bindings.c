#include "display/screen/key_bindings.h"

#include <string.h>

#include "display/screen/compare_mode.h"
#include "display/screen/key_actions.h"
#include "display/screen/time_window.h"
#include "display/screen/views/annotate.h"
#include "display/screen/views/call_tree_view.h"
#include "display/screen/views/flame_graph.h"
#include "display/screen/views/functions.h"
#include "display/screen/views/processes.h"
#include "display/screen/zoom.h"

#define SEARCH_MAX 256
#define CONTROL(letter) ((letter)&0x1f)

static bool has_no_overlay(const struct ui_state *ui)
{
	return !ui->overlay;
}

static bool is_nested(const struct ui_state *ui)
{
	return ui->settings->rows.hierarchy;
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
	return ui_front(ui) != &functions_view || ui->search->len || ui->zoomed.count;
}

static bool shows_commands(const struct ui_state *ui)
{
	const struct view_ops *front = ui_front(ui);

	return front == &functions_view || front == &tree_view || front == &flame_view;
}

static bool is_frozen(const struct ui_state *ui)
{
	return ui->frozen;
}

#define TABLE .view = (&functions_view)
#define NESTED .view = (&functions_view), .applies = is_nested
#define TREE .view = (&tree_view)
#define FLAME .view = (&flame_view)
#define PROCESSES .view = (&processes_view)
#define ANNOTATE(action) annotate_act, .argument = ANNOTATE_##action, .view = (&annotate_view)
#define TIME .needs_no_result = true

/* Hints stand in this order, and a narrow screen drops the last ones first. */
/* clang-format off */
const struct binding key_bindings[] = {
	{ { '1' }, "1", "Show the functions", action_show_tab, .argument = 0 },
	{ { '2' }, "2", "Show the call tree", action_show_tab, .argument = 1 },
	{ { '3' }, "3", "Show the flame graph", action_show_tab, .argument = 2 },
	{ { '4' }, "4", "Show the processes", action_show_tab, .argument = 3 },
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

	{ { INPUT_RIGHT, '+' }, "+ Right", "Nested: open the line", functions_fold, NESTED, .argument = FOLD_OPEN },
	{ { INPUT_LEFT, '-' }, "- Left", "Nested: close it, or go to its parent",
	  functions_fold, NESTED, .argument = FOLD_CLOSE },
	{ { 'E', 'e' }, "E e", "Nested: open all", functions_fold, NESTED, .argument = FOLD_OPEN_ALL, .hint = "open all" },
	{ { 'C' }, "C", "Nested: close all", functions_fold, NESTED, .argument = FOLD_CLOSE_ALL },
	{ { 'H' }, "H", "Nest the rows by their keys, or lay them flat", functions_toggle_nesting, TABLE },
	{ { 's', '>', INPUT_RIGHT }, "s > Right", "Sort by the next column", functions_shift_sort, TABLE, .argument = 1 },
	{ { '<', INPUT_LEFT }, "< Left", "Sort by the previous column", functions_shift_sort, TABLE, .argument = -1 },

	{ { INPUT_RIGHT, '+' }, "+ Right", "Open the branch", tree_view_act, TREE, .argument = TREE_VIEW_OPEN },
	{ { INPUT_LEFT, '-' }, "- Left", "Close it, or go to its parent", tree_view_act, TREE, .argument = TREE_VIEW_CLOSE },
	{ { 'e' }, "e", "Open the hot path from here",
	  tree_view_act, TREE, .argument = TREE_VIEW_HOT_PATH, .hint = "hot path" },
	{ { 'E' }, "E", "Open all above the threshold", tree_view_act, TREE, .argument = TREE_VIEW_OPEN_ALL },
	{ { 'C' }, "C", "Close all", tree_view_act, TREE, .argument = TREE_VIEW_CLOSE_ALL },
	{ { 'v' }, "v", "Top down or bottom up", tree_view_act, TREE, .argument = TREE_VIEW_INVERT, .hint = "invert" },
	{ { '%' }, "%", "Shares of the whole, or of each line's parent", tree_view_toggle_shares, TREE },

	{ { INPUT_LEFT }, "Left", "Move left", flame_move_sideways, FLAME, .argument = -1 },
	{ { INPUT_RIGHT }, "Right", "Move right", flame_move_sideways, FLAME, .argument = 1 },

	{ { 'v' }, "v", "List processes, threads or cgroups", processes_next_level, PROCESSES, .hint = "threads, cgroups" },
	{ { 'w' }, "w", "Show waits, I/O, switches and memory, or functions", processes_next_set, PROCESSES, .hint = "waits, I/O" },
	{ { 's', '>', INPUT_RIGHT }, "s > Right", "Sort by the next column", processes_shift_sort, PROCESSES, .argument = 1 },
	{ { '<', INPUT_LEFT }, "< Left", "Sort by the previous column", processes_shift_sort, PROCESSES, .argument = -1 },

	{ { 'H' }, "H", "Go to the hottest instruction", ANNOTATE(HOTTEST), .hint = "hottest" },
	{ { INPUT_TAB }, "Tab", "Go to the next hottest", ANNOTATE(COOLER), .hint = "next" },
	{ { INPUT_BACK_TAB }, "Shift-Tab", "Go to the previous one", ANNOTATE(HOTTER) },
	{ { INPUT_RIGHT }, "Right", "Follow a jump or a call, as Enter does", ANNOTATE(FOLLOW) },
	{ { INPUT_LEFT }, "Left", "Come back, as Esc does", ANNOTATE(BACK) },
	{ { 'n' }, "n", "Go to the next match of the search", ANNOTATE(NEXT_MATCH) },
	{ { 's' }, "s", "Show or hide the source", ANNOTATE(SOURCE), .hint = "source" },
	{ { 'k' }, "k", "Show or hide line numbers", ANNOTATE(LINE_NUMBERS) },
	{ { 'L' }, "L", "Show or hide each source line's path", ANNOTATE(PATHS) },
	{ { 'o' }, "o", "Show offsets or addresses", ANNOTATE(OFFSETS) },
	{ { 'O' }, "O", "Show the offsets of jump targets, of calls too, or all", ANNOTATE(OFFSET_LEVEL) },
	{ { 'j' }, "j", "Show or hide the arrows of jumps", ANNOTATE(ARROWS) },
	{ { 'J' }, "J", "Show or hide how many jumps lead to each target", ANNOTATE(JUMP_COUNTS) },
	{ { 'x' }, "x", "Show or hide each instruction's bytes", ANNOTATE(BYTES) },
	{ { 'M' }, "M", "Use AT&T or Intel syntax", ANNOTATE(SYNTAX) },
	{ { 't' }, "t", "Show shares, periods or samples", ANNOTATE(FIGURES) },
	{ { 'p' }, "p", "Show shares of the function or of all samples", ANNOTATE(SHARE_BASE) },

	{ { 'a' }, "a", "Annotate the function: its instructions and source",
	  action_annotate, .hint = "annotate", .applies = can_annotate },
	{ { INPUT_TAB }, "Tab", "Show the next event", action_shift_event, .argument = 1 },
	{ { INPUT_BACK_TAB }, "Shift-Tab", "Show the previous event", action_shift_event, .argument = -1 },
	{ { 'c' }, "c", "Show the function's callers and callees", action_show_calls, .applies = can_select },
	{ { 'n' }, "n", "Show the names in full", action_toggle_overlay, .argument = OVERLAY_FULL_NAMES },
	{ { '/' }, "/", "Filter as you type; in the flame graph, search",
	  action_start_typing, .hint = "filter", .applies = can_search },
	{ { 't' }, "t", "Zoom into the thread, process or command, or out again",
	  zoom_toggle, .argument = ZOOM_TASK, .applies = can_select },
	{ { 'd' }, "d", "Zoom into the object, or out again", zoom_toggle, .argument = ZOOM_OBJECT, .applies = can_select },
	{ { 'k' }, "k", "Zoom into the kernel, or out again", zoom_toggle, .argument = ZOOM_KERNEL, .applies = can_select },
	{ { 'K' }, "K", "Hide or show kernel code", action_toggle_hidden, .argument = FRAME_KERNEL },
	{ { 'U' }, "U", "Hide or show user code", action_toggle_hidden, .argument = FRAME_NATIVE },

	{ { 'l' }, "l", "Move the window back to live", window_go_live, TIME, .hint = "live", .applies = is_frozen },
	{ { '[' }, "[", "Move it a second back", window_move, TIME, .argument = -1, .hint = "rewind" },
	{ { ']' }, "]", "Move it a second on", window_move, TIME, .argument = 1 },
	{ { '{' }, "{", "Move it ten seconds back", window_move, TIME, .argument = -10 },
	{ { '}' }, "}", "Move it ten seconds on", window_move, TIME, .argument = 10 },
	{ { '!' }, "!", "Move it to the busiest moment", window_find_busiest, TIME },
	{ { ')' }, ")", "Widen the window", window_resize, TIME, .argument = 1 },
	{ { '(' }, "(", "Narrow the window", window_resize, TIME, .argument = -1 },
	{ { 'z' }, "z", "Make it one refresh long, or as at the start", window_shrink_to_refresh, TIME },
	{ { 'f', ' ' }, "f Space", "Freeze the figures, or go live; sampling goes on", window_toggle_freeze, TIME },
	{ { 'b' }, "b", "Mark the window as a baseline to compare with, or drop it",
	  compare_mode_toggle, .hint = "baseline", .applies = has_no_overlay },

	{ { 'P' }, "P", "Save the window as a flame graph, text, stacks or pprof",
	  action_toggle_overlay, .argument = OVERLAY_SAVE, .hint = "save", .applies = has_no_overlay },
	{ { 'g' }, "g", "Group the rows by other keys", action_toggle_overlay, .argument = OVERLAY_SORT_MENU, .hint = "group" },
	{ { 'T' }, "T", "Group by the names of threads, or of processes",
	  action_toggle_threads, .hint = "threads", .applies = shows_commands },
	{ { 'i' }, "i", "Show or close what is missing, why, and the cure", action_toggle_overlay, .argument = OVERLAY_DIAGNOSTICS },
	{ { '?', 'h', INPUT_F1 }, "? h", "Show or close this help",
	  action_toggle_overlay, .argument = OVERLAY_HELP, .hint = "help", .always_hinted = true },
	{ { 'q', 'Q' }, "q", "Quit", action_quit, .hint = "quit", .always_hinted = true },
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

static const struct binding *find_in(const struct view_ops *view, const struct ui_state *ui,
				     int key)
{
	for (const struct binding *binding = key_bindings; key && binding->label; binding++)
		for (size_t i = 0; i < G_N_ELEMENTS(binding->keys); i++)
			if (binding->keys[i] == key && binding->view == view &&
			    (!binding->applies || binding->applies(ui)))
				return binding;
	return NULL;
}

const struct binding *keys_find(const struct ui_state *ui, int key)
{
	return find_in(ui_front(ui), ui, key) ?: find_in(NULL, ui, key);
}

static bool is_for_prompt(const struct ui_state *ui, int key)
{
	return ui->typing && key < INPUT_UP && key != INPUT_ESCAPE;
}

bool keys_can_go_ahead(const struct ui_state *ui, int key)
{
	const struct binding *binding = keys_find(ui, key);

	return !ui->overlay_state.must_save &&
	       (is_for_prompt(ui, key) || (binding && binding->needs_no_result));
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
	else if (!(empty_prompt && key == INPUT_ESCAPE))
		binding->act(ui, binding->argument);
}
