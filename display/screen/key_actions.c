#include "display/screen/key_actions.h"

#include "display/screen/views/annotate.h"
#include "display/screen/views/callers_callees.h"

void action_show_tab(struct ui_state *ui, int index)
{
	ui_show(ui, ui_tabs[index]);
}

void action_toggle_overlay(struct ui_state *ui, int choice)
{
	static const struct view_ops *const overlays[] = {
		[OVERLAY_HELP] = &help_view,
		[OVERLAY_DIAGNOSTICS] = &diagnostics_view,
		[OVERLAY_FULL_NAMES] = &full_names_view,
		[OVERLAY_SORT_MENU] = &sort_menu_view,
		[OVERLAY_SAVE] = &save_view,
	};

	if (choice == OVERLAY_SORT_MENU && ui->view != &functions_view)
		ui_show(ui, &functions_view);
	ui_toggle_overlay(ui, overlays[choice]);
}

void action_move(struct ui_state *ui, int motion)
{
	ui_front(ui)->move(ui, motion);
}

void action_open(struct ui_state *ui, int unused G_GNUC_UNUSED)
{
	ui_front(ui)->open(ui);
}

void action_go_back(struct ui_state *ui, int unused G_GNUC_UNUSED)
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

void action_annotate(struct ui_state *ui, int unused G_GNUC_UNUSED)
{
	struct row row;

	if (select_function(ui, &row))
		annotate_open(ui, &row);
}

void action_show_calls(struct ui_state *ui, int unused G_GNUC_UNUSED)
{
	struct row row;

	if (!select_function(ui, &row))
		return;
	/* A task is listed under its latest name, and its earlier samples may have another. */
	if (ui->view == &processes_view && row.values[SORT_PID])
		row.values[SORT_COMM] = row.values[SORT_PROCESS] = NULL;
	calls_show(ui, &row);
}

void action_start_typing(struct ui_state *ui, int unused G_GNUC_UNUSED)
{
	ui->typing = true;
}

/* Hiding one side shows the other, as hiding both would leave nothing. */
void action_toggle_hidden(struct ui_state *ui, int kind)
{
	struct row_filter *filter = &ui->query.filter;

	filter->hide_kernel = kind == FRAME_KERNEL && !filter->hide_kernel;
	filter->hide_user = kind == FRAME_NATIVE && !filter->hide_user;
	ui->must_update = true;
}

void action_toggle_threads(struct ui_state *ui, int unused G_GNUC_UNUSED)
{
	struct sort_order *sort = &ui->settings->rows.sort;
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
	const GArray *heard = ui->timeline->heard;

	return info->from_wildcard &&
	       (info->index >= heard->len || !g_array_index(heard, bool, info->index));
}

/* A wildcard can bring hundreds of events, of which few ever happen. */
void action_shift_event(struct ui_state *ui, int step)
{
	const struct event_info *start = ui->info, *first = start - start->index;
	unsigned int count = start->run->event_count;

	do
		ui->info = &first[(ui->info->index + count + step) % count];
	while (ui->info != start && is_silent(ui, ui->info));
	ui->must_update = true;
}

void action_quit(struct ui_state *ui, int unused G_GNUC_UNUSED)
{
	ui->quit = true;
}
