#include "display/screen/actions.h"

#include "display/screen/annotate/annotate.h"
#include "display/screen/tables/calls.h"

void action_show_tab(struct scene *scene, int index)
{
	scene_show(scene, scene_tabs[index]);
}

void action_toggle_cover(struct scene *scene, int choice)
{
	static const struct view *const covers[] = {
		[COVER_HELP] = &help_view,	 [COVER_MISSING] = &missing_view,
		[COVER_DETAILS] = &details_view, [COVER_REGROUP] = &regroup_view,
		[COVER_SAVE] = &save_view,
	};

	if (choice == COVER_REGROUP && scene->view != &functions_view)
		scene_show(scene, &functions_view);
	scene_toggle_cover(scene, covers[choice]);
}

void action_move(struct scene *scene, int motion)
{
	scene_front(scene)->move(scene, motion);
}

void action_open(struct scene *scene, int unused G_GNUC_UNUSED)
{
	scene_front(scene)->open(scene);
}

void action_go_back(struct scene *scene, int unused G_GNUC_UNUSED)
{
	scene_front(scene)->back(scene);
}

static bool select_function(struct scene *scene, struct row *row)
{
	if (scene_selected(scene, row) && row->values[SORT_SYMBOL])
		return true;
	scene_notify(scene, sort_order_has(&scene->query.sort, SORT_SYMBOL)
				    ? "Select a function first."
				    : "The rows name no function. Press g and add symbol.");
	return false;
}

void action_annotate(struct scene *scene, int unused G_GNUC_UNUSED)
{
	struct row row;

	if (select_function(scene, &row))
		annotate_open(scene, &row);
}

void action_show_calls(struct scene *scene, int unused G_GNUC_UNUSED)
{
	struct row row;

	if (!select_function(scene, &row))
		return;
	/* A task is listed under its latest name, and its earlier samples may have another. */
	if (scene->view == &processes_view && row.values[SORT_PID])
		row.values[SORT_COMM] = row.values[SORT_PROCESS] = NULL;
	calls_show(scene, &row);
}

void action_start_typing(struct scene *scene, int unused G_GNUC_UNUSED)
{
	scene->typing = true;
}

/* Hiding one side shows the other, as hiding both would leave nothing. */
void action_toggle_hidden(struct scene *scene, int kind)
{
	struct row_filter *filter = &scene->query.filter;

	filter->hide_kernel = kind == CODE_KERNEL && !filter->hide_kernel;
	filter->hide_user = kind == CODE_USER && !filter->hide_user;
	scene->must_ask = true;
}

void action_toggle_threads(struct scene *scene, int unused G_GNUC_UNUSED)
{
	struct sort_order *sort = &scene->settings->rows.sort;
	enum sort_key old = sort_order_command_key(sort);
	enum sort_key key = old == SORT_COMM ? SORT_PROCESS : SORT_COMM;

	sort_order_replace(sort, old, key);
	if (!sort_order_has(sort, key))
		sort_order_insert(sort, key);
	scene_notify(scene, "Grouped by the names of %s.",
		     key == SORT_COMM ? "threads" : "processes");
	scene->must_ask = true;
}

static bool is_silent(const struct scene *scene, const struct session_info *info)
{
	const GArray *heard = scene->timeline->heard;

	return info->from_wildcard &&
	       (info->event_index >= heard->len || !g_array_index(heard, bool, info->event_index));
}

/* A wildcard can bring hundreds of events, of which few ever happen. */
void action_shift_event(struct scene *scene, int step)
{
	const struct session_info *start = scene->info, *first = start - start->event_index;
	unsigned int count = start->event_count;

	do
		scene->info = &first[(scene->info->event_index + count + step) % count];
	while (scene->info != start && is_silent(scene, scene->info));
	scene->must_ask = true;
}

void action_quit(struct scene *scene, int unused G_GNUC_UNUSED)
{
	scene->quit = true;
}
