#include "display/screen/waits_mode.h"

#include "display/screen/zoom.h"
#include "live/wait_session.h"

void waits_mode_show(struct ui_state *ui, const struct row *row)
{
	const struct event_info *first = ui->info - ui->info->index;

	if (!first->has_waits) {
		ui_hold_row(&ui->waits.row, row);
		ui->waits.toggled = true;
		return;
	}
	ui->info = first;
	if (row)
		zoom_into_task(ui, row);
	ui_show(ui, &functions_view);
}

void waits_mode_toggle(struct ui_state *ui, int scope)
{
	struct row row;

	if (ui->waits.shown)
		ui->waits.toggled = true;
	else
		waits_mode_show(ui,
				scope == WAITS_OF_SELECTED && ui_selected(ui, &row) ? &row : NULL);
}

struct ui_state *waits_mode_start(struct ui_state *ui, const struct session *running,
				  struct session **started)
{
	const char *chosen = ui->waits.row.values[SORT_PID] ?: ui->query.zoom[SORT_PID];
	pid_t pid = chosen ? MAX(strtol(chosen, NULL, 10), 0) : 0;
	g_autoptr(GError) error = NULL;
	struct ui_state *waits;

	if (pid && !ui->settings->input && !task_lives_since(pid, ui->query.to)) {
		ui_notify(ui, "No waits: process %d has ended.", pid);
		return NULL;
	}
	*started = wait_session_start(running, pid, 0, &error);
	if (!*started) {
		ui_notify(ui, "No waits: %s.", error->message);
		return NULL;
	}
	waits = ui_new(session_run(*started)->settings, session_events(*started));
	waits->waits.shown = true;
	ui_show(waits, &functions_view);
	zoom_copy_tasks(waits, ui);
	zoom_into_task(waits, &ui->waits.row);
	/* Whoever picks a process wants its waits, even if it looks idle. */
	waits->query.filter.show_idle |= waits->query.zoom[SORT_PROCESS] ||
					 waits->query.zoom[SORT_COMM] ||
					 waits->query.zoom[SORT_TID];
	waits->waits.first_zooms = waits->zoomed.count;
	if (ui->view == &why_view)
		functions_view.show_row(waits, &ui->waits.row);
	return waits;
}
