#include "display/screen/keys.h"

#include "display/screen/frame/baseline.h"
#include "display/screen/frame/window.h"
#include "display/screen/frame/zoom.h"
#include "display/screen/stacks/call_tree.h"
#include "display/screen/stacks/flame.h"
#include "display/screen/tables/functions.h"

#define SEARCH_MAX 256
#define CONTROL(letter) ((letter)&0x1f)

static bool in_table(const struct scene *scene)
{
	return scene_front(scene) == &functions_view;
}

static bool in_tree(const struct scene *scene)
{
	return scene_front(scene) == &call_tree_view;
}

static bool in_flame(const struct scene *scene)
{
	return scene_front(scene) == &flame_view;
}

static bool can_search(const struct scene *scene)
{
	return in_table(scene) || in_flame(scene);
}

static bool can_open(const struct scene *scene)
{
	return scene_front(scene)->open;
}

static bool can_go_back(const struct scene *scene)
{
	return !in_table(scene) || scene->search->len || scene->zoomed.count;
}

static bool is_frozen(const struct scene *scene)
{
	return scene->frozen;
}

static void show_view(struct scene *scene, int number)
{
	static const struct view *const views[] = { &functions_view, &call_tree_view, &flame_view };

	scene->view = views[number - 1];
	scene->cover = NULL;
	scene->must_ask = true;
}

static void move(struct scene *scene, int motion)
{
	scene_front(scene)->move(scene, motion);
}

static void open_line(struct scene *scene, int unused G_GNUC_UNUSED)
{
	scene_front(scene)->open(scene);
}

static void go_back(struct scene *scene, int unused G_GNUC_UNUSED)
{
	scene_front(scene)->back(scene);
}

static void start_typing(struct scene *scene, int unused G_GNUC_UNUSED)
{
	scene->typing = true;
}

static void toggle_freeze(struct scene *scene, int unused G_GNUC_UNUSED)
{
	scene->frozen = !scene->frozen;
	scene->must_ask |= !scene->frozen;
}

/* Hiding one side shows the other, as hiding both would leave nothing. */
static void toggle_hidden(struct scene *scene, int kind)
{
	struct row_filter *filter = &scene->query.filter;

	filter->hide_kernel = kind == CODE_KERNEL && !filter->hide_kernel;
	filter->hide_user = kind == CODE_USER && !filter->hide_user;
	scene->must_ask = true;
}

static void toggle_help(struct scene *scene, int unused G_GNUC_UNUSED)
{
	scene->cover = scene->cover == &help_view ? NULL : &help_view;
}

static void toggle_missing(struct scene *scene, int unused G_GNUC_UNUSED)
{
	scene->cover = scene->cover == &missing_view ? NULL : &missing_view;
	scene->missing.cursor = (struct cursor){};
	scene->must_ask |= scene->cover != NULL;
}

static void quit(struct scene *scene, int unused G_GNUC_UNUSED)
{
	scene->quit = true;
}

/* clang-format off */
const struct binding key_bindings[] = {
	{ { '1' }, "1", "Show the functions", show_view, .argument = 1 },
	{ { '2' }, "2", "Show the call tree", show_view, .argument = 2, .hint = "tree" },
	{ { '3' }, "3", "Show the flame graph", show_view, .argument = 3, .hint = "flame" },
	{ { INPUT_UP }, "Up", "Move up a line", move, .argument = MOTION_UP },
	{ { INPUT_DOWN }, "Down", "Move down a line", move, .argument = MOTION_DOWN },
	{ { INPUT_PAGE_UP }, "PgUp", "Move up a page", move, .argument = MOTION_PAGE_UP },
	{ { INPUT_PAGE_DOWN }, "PgDn", "Move down a page", move, .argument = MOTION_PAGE_DOWN },
	{ { INPUT_HOME }, "Home", "Go to the top and stay there", move, .argument = MOTION_FIRST },
	{ { INPUT_END }, "End", "Go to the last line", move, .argument = MOTION_LAST },
	{ { INPUT_ENTER }, "Enter", "Open this line: its callers and callees, its branch, its frame",
	  open_line, .hint = "open", .applies = can_open },
	{ { INPUT_ESCAPE }, "Esc", "Go back, clear the filter, or zoom out",
	  go_back, .hint = "back", .vital = true, .applies = can_go_back },
	{ { '/' }, "/", "Filter the rows, or search the flame graph, as you type",
	  start_typing, .hint = "filter", .applies = can_search },
	{ { 's', '>', INPUT_RIGHT }, "s > Right", "Sort by the next column",
	  functions_shift_sort, .argument = 1, .applies = in_table },
	{ { '<', INPUT_LEFT }, "< Left", "Sort by the previous column",
	  functions_shift_sort, .argument = -1, .applies = in_table },
	{ { INPUT_RIGHT, '+' }, "+ Right", "Call tree: open the branch",
	  call_tree_act, .argument = CALL_TREE_OPEN, .applies = in_tree },
	{ { INPUT_LEFT, '-' }, "- Left", "Call tree: close it, or go to its parent",
	  call_tree_act, .argument = CALL_TREE_CLOSE, .applies = in_tree },
	{ { 'e' }, "e", "Call tree: open the hot path from here",
	  call_tree_act, .argument = CALL_TREE_HOT_PATH, .hint = "hot path", .applies = in_tree },
	{ { 'E' }, "E", "Call tree: open all above the threshold",
	  call_tree_act, .argument = CALL_TREE_OPEN_ALL, .applies = in_tree },
	{ { 'C' }, "C", "Call tree: close all",
	  call_tree_act, .argument = CALL_TREE_CLOSE_ALL, .applies = in_tree },
	{ { 'v' }, "v", "Call tree: top down or bottom up",
	  call_tree_act, .argument = CALL_TREE_INVERT, .hint = "invert", .applies = in_tree },
	{ { INPUT_LEFT }, "Left", "Flame graph: move left",
	  flame_move_sideways, .argument = -1, .applies = in_flame },
	{ { INPUT_RIGHT }, "Right", "Flame graph: move right",
	  flame_move_sideways, .argument = 1, .applies = in_flame },
	{ { 't' }, "t", "Zoom into this row's thread, process or command",
	  zoom_in, .argument = ZOOM_TASK, .applies = in_table },
	{ { 'd' }, "d", "Zoom into this row's object",
	  zoom_in, .argument = ZOOM_OBJECT, .applies = in_table },
	{ { 'k' }, "k", "Zoom into the kernel", zoom_in, .argument = ZOOM_KERNEL, .applies = in_table },
	{ { '[' }, "[", "Move the window a second back", window_move, .argument = -1, .hint = "rewind" },
	{ { ']' }, "]", "Move it a second on", window_move, .argument = 1 },
	{ { '{' }, "{", "Move it ten seconds back", window_move, .argument = -10 },
	{ { '}' }, "}", "Move it ten seconds on", window_move, .argument = 10 },
	{ { '!' }, "!", "Move it to the busiest moment", window_find_busiest, .argument = 0 },
	{ { 'l' }, "l", "Move it back to live", window_go_live, .hint = "live", .applies = is_frozen },
	{ { ')' }, ")", "Widen the window", window_resize, .argument = 1 },
	{ { '(' }, "(", "Narrow the window", window_resize, .argument = -1 },
	{ { 'z' }, "z", "Make it one refresh long, or as at the start", window_shrink_to_refresh, .argument = 0 },
	{ { 'b' }, "b", "Mark the window as a baseline to compare with, or drop it",
	  baseline_toggle, .hint = "baseline" },
	{ { 'f', ' ' }, "f Space", "Freeze the figures, or go live; sampling goes on",
	  toggle_freeze, .argument = 0 },
	{ { 'K' }, "K", "Hide or show kernel code", toggle_hidden, .argument = CODE_KERNEL },
	{ { 'U' }, "U", "Hide or show user code", toggle_hidden, .argument = CODE_USER },
	{ { 'i' }, "i", "Show or close what is missing, why, and the cure", .act = toggle_missing },
	{ { '?', 'h' }, "? h", "Show or close this help",
	  toggle_help, .hint = "help", .vital = true },
	{ { 'q' }, "q", "Quit", quit, .hint = "quit", .vital = true },
	{},
};
/* clang-format on */

bool keys_apply(const struct binding *binding, const struct scene *scene)
{
	return !binding->applies || binding->applies(scene);
}

static void edit_search(GString *search, int key)
{
	if (key == CONTROL('U'))
		g_string_truncate(search, 0);
	else if (key == INPUT_BACKSPACE && search->len)
		g_string_truncate(search,
				  g_utf8_prev_char(search->str + search->len) - search->str);
	else if (g_unichar_isprint(key) && search->len < SEARCH_MAX)
		g_string_append_unichar(search, key);
}

/* Returns whether the prompt took the key. It leaves Esc and the arrows to their bindings. */
static bool type(struct scene *scene, int key)
{
	if (key == INPUT_ENTER || key == INPUT_ESCAPE) {
		scene->typing = false;
		return key == INPUT_ENTER;
	}
	if (key >= INPUT_UP)
		return false;
	edit_search(scene->search, key);
	scene->functions.following = false;
	functions_arrange(scene);
	return true;
}

void keys_press(struct scene *scene, int key)
{
	if (!key || (scene->typing && type(scene, key)))
		return;
	for (const struct binding *binding = key_bindings; binding->label; binding++) {
		for (size_t i = 0; i < G_N_ELEMENTS(binding->keys); i++) {
			if (binding->keys[i] == key && keys_apply(binding, scene)) {
				binding->act(scene, binding->argument);
				return;
			}
		}
	}
}
