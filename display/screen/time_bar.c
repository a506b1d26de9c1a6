#include "display/screen/time_bar.h"

#include <math.h>

#define LEVELS 8
#define TICK_SPACING 12 /* columns, at least */
#define SECONDS_A_DAY 86400

/* Of a core. A target or a filter may be of interest long before it fills one. */
#define NARROWED_PEAK 0.1

struct bar {
	struct time_bar_range range; /* `to` is 0 where there is no history */
	double load;		     /* the highest, so that no spike is averaged away */
	enum style style;
	int64_t wall_time; /* at `range.to` */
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
	bar->wall_time = moment->wall_time;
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

void time_bar_filter(const struct ui_state *ui)
{
	const struct view_ops *view = ui->view;
	g_autofree char *search = g_utf8_casefold(view->searched_keys ? ui->search->str : "", -1);
	struct timeline_filter filter = { ui->query, search, .matches = search_matches_row };

	if (view->searched_keys)
		filter.in_callers = view->searched_keys(ui, &filter.query.sort);
	if (ui->timeline)
		timeline_apply_filter(ui->timeline, &filter);
}

static uint64_t seconds_a_column(const struct timeline *timeline, int width)
{
	return (timeline->to - timeline->from) / NSEC_PER_SEC / MAX(width - 1, 1) + 1;
}

/* Columns count from the session's start, so that the picture only ever shifts. */
static struct bar *make_bars(const struct ui_state *ui, int width)
{
	const struct timeline *timeline = ui->timeline;
	uint64_t each = seconds_a_column(timeline, width) * NSEC_PER_SEC;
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

static bool is_narrowed(const struct ui_state *ui)
{
	const struct target_settings *target = &ui->settings->target;

	return ui->timeline->filter || target->pids || target->tids || target->cgroup ||
	       target->has_uid || (target->command && !target->whole_system);
}

void time_bar_draw(const struct ui_state *ui, struct grid *grid, int y, int width)
{
	g_autofree struct bar *bars = make_bars(ui, width);
	/* On a quiet machine, full height is one busy core rather than the loudest noise. */
	double peak = (double)(ui->info->tells_cpu_time ? NSEC_PER_SEC : ui->info->frequency);

	if (is_narrowed(ui))
		peak *= NARROWED_PEAK;
	for (int x = 0; x < width; x++)
		peak = MAX(peak, bars[x].load);
	for (int x = 0; x < width; x++)
		if (bars[x].range.to)
			grid_put(grid, x, y, 1, bars[x].style, time_bar_glyph(bars[x].load, peak));
}

static int64_t seconds_a_tick(const struct timeline *timeline, int width)
{
	static const int steps[] = { 15,  20,	30,   60,   120,   300,	  600,
				     900, 1800, 3600, 7200, 10800, 21600, 43200 };
	int64_t least = (int64_t)MAX(TICK_SPACING * seconds_a_column(timeline, width),
				     timeline->resolution / NSEC_PER_SEC);

	for (size_t i = 0; i < G_N_ELEMENTS(steps); i++)
		if (steps[i] >= least)
			return steps[i];
	return (least / SECONDS_A_DAY + 1) * SECONDS_A_DAY;
}

/* What the local clock showed at `time`, in seconds. Without a clock, those since the start. */
static int64_t clock_at(const struct ui_state *ui, GTimeZone *zone, const struct bar *bar,
			uint64_t time)
{
	int64_t wall = bar->wall_time - (int64_t)((bar->range.to - time) / NSEC_PER_USEC);
	g_autoptr(GDateTime) utc = g_date_time_new_from_unix_utc(wall / G_USEC_PER_SEC);
	g_autoptr(GDateTime) local = utc ? g_date_time_to_timezone(utc, zone) : NULL;

	if (!bar->wall_time || !local)
		return (int64_t)(time - ui->info->run->start) / (int64_t)NSEC_PER_SEC;
	return (wall + g_date_time_get_utc_offset(local)) / G_USEC_PER_SEC;
}

static char *format_clock(const struct bar *bar, int64_t clock, int64_t step)
{
	g_autoptr(GDateTime) time = g_date_time_new_from_unix_utc(clock);

	if (!bar->wall_time || !time)
		return g_strdup_printf("%" G_GINT64_FORMAT " s", clock);
	if (step < 60)
		return g_date_time_format(time, "%T");
	return g_date_time_format(time, clock % SECONDS_A_DAY ? "%R" : "%F");
}

/* Returns the column after it; it is left out unless it fits whole between `start` and `end`. */
static int put_time(struct grid *grid, int x, int y, int start, int end, const char *text)
{
	if (x < start || x + grid_measure(grid, text) > end)
		return start;
	return grid_put(grid, x, y, end - x, STYLE_FAINT, text);
}

/* A tick stands under the column that holds a round time. A short history has its start too. */
void time_bar_draw_times(const struct ui_state *ui, struct grid *grid, int y, int width, int room)
{
	g_autofree struct bar *bars = make_bars(ui, width);
	g_autoptr(GTimeZone) zone = g_time_zone_new_local(); /* each call looks at its file */
	int64_t step = seconds_a_tick(ui->timeline, width), last = -1;
	const char *tick = grid_glyph("╵", "|");
	int used = 0;

	for (int x = 0; x < width; x++) {
		const struct bar *bar = &bars[x];
		g_autofree char *time = NULL, *text = NULL;
		int64_t from, round;

		if (!bar->range.to)
			continue;
		from = clock_at(ui, zone, bar, bar->range.from);
		round = clock_at(ui, zone, bar, bar->range.to) / step * step;
		if (last < 0) {
			time = format_clock(bar, from, 1);
			text = g_strconcat(time, tick, NULL);
			used = put_time(grid, x + 1 - grid_measure(grid, text), y, 0, room, text);
		} else if (round > from && round != last) {
			time = format_clock(bar, round, step);
			text = g_strconcat(tick, time, NULL);
			used = put_time(grid, x, y, used, room, text);
		}
		last = round;
	}
}

struct time_bar_range time_bar_find(const struct ui_state *ui, int x, int width)
{
	g_autofree struct bar *bars = make_bars(ui, width);

	for (x = CLAMP(x, 0, width - 1); x < width; x++)
		if (bars[x].range.to)
			return bars[x].range;
	return (struct time_bar_range){ ui->newest, ui->newest, ui->newest };
}
