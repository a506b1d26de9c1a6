#include "display/screen/frame/window.h"

static const unsigned int lengths[] = {
	1, 2, 5, 10, 30, 60, 120, 300, 600, 1800, 3600, 21600, 86400
};

/* 0 unless the history is summed up in steps. */
static uint64_t grain_of(const struct scene *scene)
{
	return scene->timeline && scene->timeline->resolution > NSEC_PER_SEC
		       ? scene->timeline->resolution
		       : 0;
}

static uint64_t in_whole_steps(const struct scene *scene, uint64_t length)
{
	uint64_t resolution = grain_of(scene);

	return resolution ? (length + resolution - 1) / resolution * resolution : length;
}

static uint64_t end_of_step(const struct scene *scene, uint64_t time)
{
	return scene->info->start + in_whole_steps(scene, time - scene->info->start);
}

void window_place(struct scene *scene)
{
	struct query *query = &scene->query;
	uint64_t end;

	if (!scene->frozen)
		query->to = scene->newest;
	end = end_of_step(scene, query->to);
	if (grain_of(scene))
		query->to = MIN(end, scene->newest);
	query->from = end - MIN(end, in_whole_steps(scene, scene->window));
	if (scene->view->needs_stacks)
		*query = window_with_stacks(scene, *query);
}

struct query window_with_stacks(const struct scene *scene, struct query query)
{
	uint64_t since = scene->info->stacks ? scene->info->stacks_since : query.to;

	query.from = CLAMP(since, query.from, query.to);
	return query;
}

bool window_has_stacks(const struct scene *scene, const struct query *query)
{
	return scene->info->stacks && query->from >= scene->info->stacks_since;
}

static void end_at(struct scene *scene, uint64_t time)
{
	scene->frozen = time < scene->newest;
	scene->query.to = MIN(time, scene->newest);
	scene->must_ask = true;
}

void window_freeze_at(struct scene *scene, uint64_t end)
{
	scene->query.to = end;
	scene->frozen = scene->must_ask = true;
}

void window_cover(struct scene *scene, uint64_t from, uint64_t to)
{
	if (to > from)
		scene->window = to - from;
	window_freeze_at(scene, to);
}

/* A recording opens with all of it in the window, which leaves nowhere to move to. */
static void make_room(struct scene *scene)
{
	if (scene->settings->input && scene->window >= scene->timeline->to - scene->timeline->from)
		scene->window = MIN(scene->window, NSEC_PER_SEC);
}

/* A window in which nothing was recorded goes on to the next moment. */
static uint64_t past_gap(const struct scene *scene, uint64_t end, bool forward)
{
	const GArray *points = scene->timeline->points;
	uint64_t before = 0;

	for (size_t i = 0; scene->info->resolved && i < points->len; i++) {
		uint64_t next = g_array_index(points, struct timeline_point, i).end;

		if (next > end && before + in_whole_steps(scene, scene->window) <= end)
			return forward ? next : before;
		if (next > end)
			break;
		before = next;
	}
	return end;
}

void window_move(struct scene *scene, int seconds)
{
	const GArray *points = scene->timeline->points;
	uint64_t oldest =
		points->len ? g_array_index(points, struct timeline_point, 0).end : scene->newest;
	int64_t wanted = (int64_t)end_of_step(scene, scene->query.to) +
			 seconds * (int64_t)(grain_of(scene) ?: NSEC_PER_SEC);

	make_room(scene);
	end_at(scene, past_gap(scene, MAX(wanted, (int64_t)oldest), seconds > 0));
}

void window_resize(struct scene *scene, int step)
{
	/* A recording's window starts far longer than the recording. */
	uint64_t held = scene->timeline->to - scene->timeline->from;
	uint64_t now = step < 0 ? MIN(scene->window, held) : in_whole_steps(scene, scene->window);

	for (size_t i = 0; i < G_N_ELEMENTS(lengths); i++) {
		uint64_t length =
			lengths[step > 0 ? i : G_N_ELEMENTS(lengths) - 1 - i] * NSEC_PER_SEC;

		if (length == in_whole_steps(scene, length) &&
		    (step > 0 ? length > now : length < now)) {
			scene->window = length;
			break;
		}
	}
	scene->must_ask = true;
}

void window_shrink_to_refresh(struct scene *scene, int unused G_GNUC_UNUSED)
{
	const struct time_settings *time = &scene->settings->time;

	scene->window = scene->window == time->refresh ? time->window : time->refresh;
	scene->must_ask = true;
}

void window_find_busiest(struct scene *scene, int unused G_GNUC_UNUSED)
{
	make_room(scene);
	if (scene->timeline->to)
		window_freeze_at(scene, scene->timeline->busiest);
}

void window_go_live(struct scene *scene, int unused G_GNUC_UNUSED)
{
	end_at(scene, scene->newest);
}

void window_toggle_freeze(struct scene *scene, int unused G_GNUC_UNUSED)
{
	if (scene->frozen)
		window_go_live(scene, 0);
	else
		scene->frozen = true;
}
