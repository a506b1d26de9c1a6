#include "display/screen/time_window.h"

#include "display/screen/time_bar.h"

static const unsigned int lengths[] = {
	1, 2, 5, 10, 30, 60, 120, 300, 600, 1800, 3600, 21600, 86400
};

/* 0 unless the history is summed up in steps. */
static uint64_t grain_of(const struct ui_state *ui)
{
	return ui->timeline && ui->timeline->resolution > NSEC_PER_SEC ? ui->timeline->resolution
								       : 0;
}

static uint64_t in_whole_steps(const struct ui_state *ui, uint64_t length)
{
	uint64_t resolution = grain_of(ui);

	return resolution ? (length + resolution - 1) / resolution * resolution : length;
}

static uint64_t end_of_step(const struct ui_state *ui, uint64_t time)
{
	return ui->info->run->start + in_whole_steps(ui, time - ui->info->run->start);
}

void window_place(struct ui_state *ui)
{
	struct query *query = &ui->query;
	uint64_t end;

	if (!ui->frozen)
		query->to = ui->newest;
	end = end_of_step(ui, query->to);
	if (grain_of(ui))
		query->to = MIN(end, ui->newest);
	query->from = end - MIN(end, in_whole_steps(ui, ui->window));
	/* So that a marked window does not grow as older files are read. */
	if (ui->timeline && ui->timeline->history->newest_first && !ui->target_ended)
		query->from = CLAMP(ui->timeline->from, query->from, query->to);
	if (ui->view->needs_stacks)
		*query = window_with_stacks(ui, *query);
}

struct query window_with_stacks(const struct ui_state *ui, struct query query)
{
	uint64_t since = ui->info->status->stacks ? ui->info->status->stacks_since : query.to;

	query.from = CLAMP(since, query.from, query.to);
	return query;
}

bool window_has_stacks(const struct ui_state *ui, const struct query *query)
{
	return ui->info->status->stacks && query->from >= ui->info->status->stacks_since;
}

static void end_at(struct ui_state *ui, uint64_t time)
{
	ui->frozen = time < ui->newest;
	ui->query.to = MIN(time, ui->newest);
	ui->must_update = true;
}

void window_freeze_at(struct ui_state *ui, uint64_t end)
{
	ui->query.to = end;
	ui->frozen = ui->must_update = true;
}

void window_set_range(struct ui_state *ui, uint64_t from, uint64_t to)
{
	if (to > from)
		ui->window = to - from;
	window_freeze_at(ui, to);
}

/* A recording opens with all of it in the window, which leaves nowhere to move to. */
static void make_room(struct ui_state *ui)
{
	if (ui->settings->input && ui->window >= ui->timeline->to - ui->timeline->from)
		ui->window = MIN(ui->window, NSEC_PER_SEC);
}

/* A window in which nothing was recorded skips to the next slice. */
static uint64_t past_gap(const struct ui_state *ui, uint64_t end, bool forward)
{
	const GArray *points = ui->timeline->points;
	uint64_t before = 0;

	for (size_t i = 0; ui->info->run->resolved && i < points->len; i++) {
		uint64_t next = g_array_index(points, struct timeline_point, i).end;

		if (next > end && before + in_whole_steps(ui, ui->window) <= end)
			return forward ? next : before;
		if (next > end)
			break;
		before = next;
	}
	return end;
}

void window_move(struct ui_state *ui, int seconds)
{
	const GArray *points = ui->timeline->points;
	uint64_t oldest =
		points->len ? g_array_index(points, struct timeline_point, 0).end : ui->newest;
	int64_t wanted = (int64_t)end_of_step(ui, ui->query.to) +
			 seconds * (int64_t)(grain_of(ui) ?: NSEC_PER_SEC);

	make_room(ui);
	end_at(ui, past_gap(ui, MAX(wanted, (int64_t)oldest), seconds > 0));
}

void window_resize(struct ui_state *ui, int step)
{
	/* A recording's window starts far longer than the recording. */
	uint64_t held = ui->timeline->to - ui->timeline->from;
	uint64_t now = step < 0 ? MIN(ui->window, held) : in_whole_steps(ui, ui->window);

	for (size_t i = 0; i < G_N_ELEMENTS(lengths); i++) {
		uint64_t length =
			lengths[step > 0 ? i : G_N_ELEMENTS(lengths) - 1 - i] * NSEC_PER_SEC;

		if (length == in_whole_steps(ui, length) &&
		    (step > 0 ? length > now : length < now)) {
			ui->window = length;
			break;
		}
	}
	ui->must_update = true;
}

void window_shrink_to_refresh(struct ui_state *ui, int unused G_GNUC_UNUSED)
{
	const struct time_settings *time = &ui->settings->time;

	ui->window = ui->window == time->refresh ? time->window : time->refresh;
	ui->must_update = true;
}

void window_find_busiest(struct ui_state *ui, int unused G_GNUC_UNUSED)
{
	const struct timeline_point *busiest;

	time_bar_filter(ui);
	busiest = timeline_find_busiest(ui->timeline);
	if (!busiest) {
		ui_notify(ui, "The history has no samples%s.",
			  ui->timeline->filter ? " that match" : "");
		return;
	}
	make_room(ui);
	window_freeze_at(ui, busiest->end);
}

void window_go_live(struct ui_state *ui, int unused G_GNUC_UNUSED)
{
	end_at(ui, ui->newest);
}

void window_toggle_freeze(struct ui_state *ui, int unused G_GNUC_UNUSED)
{
	if (ui->frozen)
		window_go_live(ui, 0);
	else
		ui->frozen = true;
}
