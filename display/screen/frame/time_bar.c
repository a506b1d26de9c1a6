#include "display/screen/frame/time_bar.h"

#include <math.h>

#define LEVELS 8

struct bar {
	struct stretch stretch; /* `to` is 0 where there is no history */
	double load;		/* the highest, so that no spike is averaged away */
	enum style style;
};

const char *time_bar_glyph(double load, double peak)
{
	static const char *const fancy[LEVELS] = { "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█" };
	static const char *const plain[LEVELS] = { "_", ".", ":", "-", "=", "+", "*", "#" };
	int level = load > 0 ? (int)lround(MIN(load / peak, 1) * (LEVELS - 1)) : 0;

	return grid_glyph(fancy[level], plain[level]);
}

static bool holds(const struct query *query, const struct timeline_point *moment)
{
	return moment->end > query->from && moment->end <= query->to;
}

static void add_moment(const struct scene *scene, struct bar *bar,
		       const struct timeline_point *moment)
{
	if (!bar->stretch.to)
		*bar = (struct bar){ .stretch.from = moment->start, .style = STYLE_FAINT };
	bar->stretch.to = moment->end;
	if (moment->load >= bar->load) {
		bar->load = moment->load;
		bar->stretch.busiest = moment->end;
	}
	if (holds(&scene->query, moment))
		bar->style = STYLE_WINDOW;
	else if (bar->style != STYLE_WINDOW && scene->baseline.marked && !scene->counterparts &&
		 holds(&scene->baseline.query, moment))
		bar->style = STYLE_FALLEN;
}

/* Columns count from the session's start, so that the picture only ever shifts. */
static struct bar *make_bars(const struct scene *scene, int width)
{
	const struct timeline *timeline = scene->timeline;
	uint64_t seconds = (timeline->to - timeline->from) / NSEC_PER_SEC / MAX(width - 1, 1) + 1;
	uint64_t each = seconds * NSEC_PER_SEC;
	uint64_t last = (timeline->to - scene->info->start - 1) / each;
	struct bar *bars = g_new0(struct bar, width);

	for (size_t i = 0; i < timeline->points->len; i++) {
		const struct timeline_point *moment =
			&g_array_index(timeline->points, struct timeline_point, i);
		uint64_t back = last - (moment->end - scene->info->start - 1) / each;
		/* One that is longer than a second is in every column that it touches. */
		uint64_t first_second = MIN(moment->start + NSEC_PER_SEC, moment->end);
		uint64_t furthest = last - (first_second - scene->info->start - 1) / each;

		for (; back <= furthest && back < (uint64_t)width; back++)
			add_moment(scene, &bars[width - 1 - back], moment);
	}
	return bars;
}

void time_bar_draw(const struct scene *scene, struct grid *grid, int y, int width)
{
	g_autofree struct bar *bars = make_bars(scene, width);
	/* On a quiet machine, full height is one busy core rather than the loudest noise. */
	double peak = (double)(scene->info->tells_cpu_time ? NSEC_PER_SEC : scene->info->frequency);

	for (int x = 0; x < width; x++)
		peak = MAX(peak, bars[x].load);
	for (int x = 0; x < width; x++)
		if (bars[x].stretch.to)
			grid_put(grid, x, y, 1, bars[x].style, time_bar_glyph(bars[x].load, peak));
}

struct stretch time_bar_find(const struct scene *scene, int x, int width)
{
	g_autofree struct bar *bars = make_bars(scene, width);

	for (x = CLAMP(x, 0, width - 1); x < width; x++)
		if (bars[x].stretch.to)
			return bars[x].stretch;
	return (struct stretch){ scene->newest, scene->newest, scene->newest };
}
