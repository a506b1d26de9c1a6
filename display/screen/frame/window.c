#include "display/screen/frame/window.h"

#include <math.h>

#define LEVELS 8

static const unsigned int lengths[] = {
	1, 2, 5, 10, 30, 60, 120, 300, 600, 1800, 3600, 21600, 86400
};

void window_place(struct scene *scene)
{
	struct query *query = &scene->query;

	if (!scene->frozen)
		query->to = scene->newest;
	query->from = query->to - MIN(query->to, scene->window);
}

static void end_at(struct scene *scene, uint64_t time)
{
	scene->frozen = time < scene->newest;
	scene->query.to = MIN(time, scene->newest);
	scene->must_ask = true;
}

void window_move(struct scene *scene, int seconds)
{
	const GArray *moments = scene->timeline->moments;
	uint64_t oldest =
		moments->len ? g_array_index(moments, struct moment, 0).end : scene->newest;
	int64_t wanted = (int64_t)scene->query.to + seconds * (int64_t)NSEC_PER_SEC;

	end_at(scene, MAX(wanted, (int64_t)oldest));
}

void window_resize(struct scene *scene, int step)
{
	/* A recording's window starts far longer than the recording. */
	uint64_t held = scene->timeline->to - scene->timeline->from;
	uint64_t now = step < 0 ? MIN(scene->window, held) : scene->window;

	for (size_t i = 0; i < G_N_ELEMENTS(lengths); i++) {
		uint64_t length =
			lengths[step > 0 ? i : G_N_ELEMENTS(lengths) - 1 - i] * NSEC_PER_SEC;

		if (step > 0 ? length > now : length < now) {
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
	if (!scene->timeline->to)
		return;
	scene->query.to = scene->timeline->busiest;
	scene->frozen = scene->must_ask = true;
}

void window_go_live(struct scene *scene, int unused G_GNUC_UNUSED)
{
	end_at(scene, scene->newest);
}

static const char *bar(double load, double peak)
{
	static const char *const fancy[LEVELS] = { "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█" };
	static const char *const plain[LEVELS] = { "_", ".", ":", "-", "=", "+", "*", "#" };
	int level = load > 0 ? (int)lround(load / peak * (LEVELS - 1)) : 0;

	return grid_glyph(fancy[level], plain[level]);
}

struct column_of_time {
	double load; /* the highest, so that no spike is averaged away */
	bool used;
	bool in_window;
};

void window_draw_timeline(const struct scene *scene, struct grid *grid, int y)
{
	const struct timeline *timeline = scene->timeline;
	g_autofree struct column_of_time *columns = g_new0(struct column_of_time, grid->width);
	uint64_t seconds = (timeline->to - timeline->from) / NSEC_PER_SEC / MAX(grid->width, 1) + 1;
	uint64_t each = seconds * NSEC_PER_SEC,
		 last = (timeline->to - scene->info->start - 1) / each;
	/* On a quiet machine, full height is one busy core rather than the loudest noise. */
	double peak = scene->info->frequency;

	/* Columns count from the start, so that the picture only ever shifts. */
	for (size_t i = 0; i < timeline->moments->len; i++) {
		const struct moment *moment = &g_array_index(timeline->moments, struct moment, i);
		uint64_t back = last - (moment->end - scene->info->start - 1) / each;
		struct column_of_time *column;

		if (back >= (uint64_t)grid->width)
			continue;
		column = &columns[grid->width - 1 - back];
		column->load = MAX(column->load, moment->load);
		column->used = true;
		column->in_window |=
			moment->end > scene->query.from && moment->end <= scene->query.to;
		peak = MAX(peak, moment->load);
	}
	for (int x = 0; x < grid->width; x++)
		if (columns[x].used)
			grid_put(grid, x, y, 1, columns[x].in_window ? STYLE_WINDOW : STYLE_FAINT,
				 bar(columns[x].load, peak));
}
