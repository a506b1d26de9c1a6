#include "display/screen/time_bar.h"

#include <math.h>

#define LEVELS 8

struct bar {
	struct time_bar_range range; /* `to` is 0 where there is no history */
	double load;		     /* the highest, so that no spike is averaged away */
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

static void add_moment(const struct ui_state *ui, struct bar *bar,
		       const struct timeline_point *moment)
{
	if (!bar->range.to)
		*bar = (struct bar){ .range.from = moment->start, .style = STYLE_FAINT };
	bar->range.to = moment->end;
	if (moment->load >= bar->load) {
		bar->load = moment->load;
		bar->range.busiest = moment->end;
	}
	if (holds(&ui->query, moment))
		bar->style = STYLE_WINDOW;
	else if (bar->style != STYLE_WINDOW && ui->baseline.marked && !ui->baseline_events &&
		 holds(&ui->baseline.query, moment))
		bar->style = STYLE_FALLEN;
}

/* Columns count from the session's start, so that the picture only ever shifts. */
static struct bar *make_bars(const struct ui_state *ui, int width)
{
	const struct timeline *timeline = ui->timeline;
	uint64_t seconds = (timeline->to - timeline->from) / NSEC_PER_SEC / MAX(width - 1, 1) + 1;
	uint64_t each = seconds * NSEC_PER_SEC;
	uint64_t last = (timeline->to - ui->info->run->start - 1) / each;
	struct bar *bars = g_new0(struct bar, width);

	for (size_t i = 0; i < timeline->points->len; i++) {
		const struct timeline_point *moment =
			&g_array_index(timeline->points, struct timeline_point, i);
		uint64_t back = last - (moment->end - ui->info->run->start - 1) / each;
		/* One that is longer than a second is in every column that it touches. */
		uint64_t first_second = MIN(moment->start + NSEC_PER_SEC, moment->end);
		uint64_t furthest = last - (first_second - ui->info->run->start - 1) / each;

		for (; back <= furthest && back < (uint64_t)width; back++)
			add_moment(ui, &bars[width - 1 - back], moment);
	}
	return bars;
}

void time_bar_draw(const struct ui_state *ui, struct grid *grid, int y, int width)
{
	g_autofree struct bar *bars = make_bars(ui, width);
	/* On a quiet machine, full height is one busy core rather than the loudest noise. */
	double peak = (double)(ui->info->tells_cpu_time ? NSEC_PER_SEC : ui->info->frequency);

	for (int x = 0; x < width; x++)
		peak = MAX(peak, bars[x].load);
	for (int x = 0; x < width; x++)
		if (bars[x].range.to)
			grid_put(grid, x, y, 1, bars[x].style, time_bar_glyph(bars[x].load, peak));
}

struct time_bar_range time_bar_find(const struct ui_state *ui, int x, int width)
{
	g_autofree struct bar *bars = make_bars(ui, width);

	for (x = CLAMP(x, 0, width - 1); x < width; x++)
		if (bars[x].range.to)
			return bars[x].range;
	return (struct time_bar_range){ ui->newest, ui->newest, ui->newest };
}
