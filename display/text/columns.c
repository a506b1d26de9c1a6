#include "display/text/columns.h"

#include <stdlib.h>

#include "config/base/spelling.h"
#include "config/output_fields.h"
#include "display/text/call_lines.h"

static uint64_t self_of(const struct row *row)
{
	return row->self;
}

static uint64_t cpu_time_of(const struct row *row)
{
	return row->cpu_time;
}

static uint64_t children_of(const struct row *row)
{
	return row->children;
}

static uint64_t samples_of(const struct row *row)
{
	return row->samples;
}

static uint64_t time_of(const struct row *row)
{
	return row->times ? row->times->total : 0;
}

static uint64_t p50_of(const struct row *row)
{
	return call_times_percentile(row->times, 50);
}

static uint64_t p90_of(const struct row *row)
{
	return call_times_percentile(row->times, 90);
}

static uint64_t p99_of(const struct row *row)
{
	return call_times_percentile(row->times, 99);
}

static uint64_t max_of(const struct row *row)
{
	return call_times_max(row->times);
}

static uint64_t under_way_of(const struct row *row)
{
	return row->times ? row->times->under_way : 0;
}

static const struct column call_figures[] = {
	{ "Time", "total_ns", UNIT_DURATION, .amount = time_of },
	{ "Calls", "calls", UNIT_COUNT, .amount = samples_of },
	{ "p50", "p50_ns", UNIT_DURATION, .amount = p50_of },
	{ "p90", "p90_ns", UNIT_DURATION, .amount = p90_of },
	{ "p99", "p99_ns", UNIT_DURATION, .amount = p99_of },
	{ "Max", "max_ns", UNIT_DURATION, .amount = max_of },
	{ "Open", "under_way", UNIT_COUNT, .amount = under_way_of },
};

/* No field names it: it comes with the screen. */
#define FIGURE_CPU FIGURE_FIELD_COUNT

static const struct column figures[] = {
	[FIGURE_OVERHEAD] = { .title = "Self",
			      .name = "self",
			      .unit = UNIT_SHARE,
			      .amount = self_of },
	[FIGURE_CHILDREN] = { .title = "Total",
			      .name = "children",
			      .unit = UNIT_SHARE,
			      .amount = children_of },
	[FIGURE_SAMPLE] = { .title = "Samples",
			    .name = "samples",
			    .unit = UNIT_COUNT,
			    .amount = samples_of },
	[FIGURE_PERIOD] = { .title = "Period",
			    .name = "period",
			    .unit = UNIT_COUNT,
			    .amount = self_of },
	[FIGURE_RATE] = { .title = "Rate/s", .name = "rate", .unit = UNIT_RATE, .amount = self_of },
	[FIGURE_CPU] = { .title = "CPU", .name = "cpu", .unit = UNIT_CPU, .amount = self_of },
};

static const struct column changes[] = {
	{ .title = "Change", .unit = UNIT_CHANGE },
	{ .title = "Before", .unit = UNIT_BEFORE },
	{ .title = "Now", .unit = UNIT_NOW },
};

G_STATIC_ASSERT(G_N_ELEMENTS(changes) + G_N_ELEMENTS(figures) + G_N_ELEMENTS(call_figures) +
			SORT_KEY_COUNT ==
		COLUMNS_MAX);

static void add_figure(struct columns *columns, int figure, bool shown)
{
	for (unsigned int i = 0; i < columns->count; i++)
		shown &= columns->at[i].title != figures[figure].title;
	if (shown)
		columns->at[columns->count++] = figures[figure];
}

static void add_key(struct columns *columns, const struct sort_order *sort, unsigned int index)
{
	struct sort_key_info described = sort_key_describe(sort, sort->keys[index]);

	columns->at[columns->count++] = (struct column){
		.title = described.title,
		.name = described.name,
		.numeric = described.numeric,
		.unit = UNIT_NAME,
		.key = sort->keys[index],
	};
}

static void add_time(struct columns *columns)
{
	struct column *column = &columns->at[columns->count++];

	*column = figures[FIGURE_CPU];
	column->title = figures_time_title(columns->info);
	if (columns->info->cpu_time_measured)
		column->amount = cpu_time_of;
}

enum audience {
	FOR_SCREEN,
	FOR_TEXT,
	FOR_PROGRAMS,
};

/* The screen has no room for both the count and the rate. */
static void add_call_figures(struct columns *columns, enum audience audience)
{
	for (size_t i = 0; i < G_N_ELEMENTS(call_figures); i++) {
		bool is_count = call_figures[i].amount == samples_of;

		if (!is_count || audience != FOR_SCREEN)
			columns->at[columns->count++] = call_figures[i];
		add_figure(columns, FIGURE_RATE, is_count);
	}
}

static void add_usual_figures(struct columns *columns, const struct report_options *options,
			      enum audience audience)
{
	const struct event_info *info = columns->info;
	bool on_screen = audience == FOR_SCREEN;

	if (info->times_calls) {
		add_call_figures(columns, audience);
		return;
	}
	add_figure(columns, FIGURE_OVERHEAD, true);
	add_figure(columns, FIGURE_CHILDREN, figures_have_children(options));
	if (audience == FOR_PROGRAMS) {
		add_figure(columns, FIGURE_SAMPLE, true);
		add_figure(columns, FIGURE_PERIOD, true);
		add_figure(columns, FIGURE_RATE, figures_print_rates(info));
	} else if (figures_know_cpu(info)) {
		if (on_screen || info->has_waits)
			add_time(columns);
	} else {
		add_figure(columns, FIGURE_RATE,
			   (on_screen && !info->run->untimed) || figures_print_rates(info));
	}
}

/* The sort order starts with the fields' keys. Returns how many of them have got their column. */
static unsigned int add_fields(struct columns *columns, const struct report_options *options,
			       enum audience audience)
{
	char **fields = options->settings->output.fields;
	bool may_mix = audience != FOR_SCREEN && strcmp(fields[0], FIELDS_USUAL) &&
		       (audience == FOR_PROGRAMS || !options->hierarchy);
	unsigned int keys = 0;

	for (; *fields; fields++) {
		int figure = spelling_find(*fields, fields_of_figures);

		if (figure >= 0)
			add_figure(columns, figure,
				   (figure != FIGURE_CHILDREN || figures_have_children(options)) &&
					   (figure != FIGURE_RATE || !columns->info->run->untimed));
		else if (may_mix && keys < options->sort.count)
			add_key(columns, &options->sort, keys++);
	}
	return keys;
}

static void choose(struct columns *columns, const struct report_options *options,
		   const struct event_info *info, enum audience audience)
{
	char **fields = options->settings->output.fields;
	bool on_screen = audience == FOR_SCREEN;
	unsigned int keys = 0;

	*columns = (struct columns){ .decimals = on_screen ? 1 : 2, .info = info };
	if (!fields || !strcmp(fields[0], FIELDS_USUAL))
		add_usual_figures(columns, options, audience);
	if (fields)
		keys = add_fields(columns, options, audience);
	add_figure(columns, FIGURE_SAMPLE, options->settings->rows.show_samples);
	add_figure(columns, FIGURE_PERIOD, options->settings->rows.show_period);
	/* The screen starts in the order of its first figure. */
	add_figure(columns, FIGURE_OVERHEAD, on_screen && !columns->count);
	while (keys < options->sort.count)
		add_key(columns, &options->sort, keys++);
}

void columns_choose(struct columns *columns, const struct report_options *options,
		    const struct event_info *info)
{
	choose(columns, options, info, options->batch ? FOR_TEXT : FOR_SCREEN);
}

void columns_choose_for_programs(struct columns *columns, const struct report_options *options,
				 const struct event_info *info)
{
	choose(columns, options, info, FOR_PROGRAMS);
}

void columns_lead_with_change(struct columns *columns, const struct comparison *comparison,
			      bool short_of_room)
{
	const struct columns plain = *columns;

	memcpy(columns->at, changes, sizeof(changes));
	columns->at[1].title = comparison_side_title(columns->info, SIDE_BEFORE);
	columns->at[2].title = comparison_side_title(columns->info, SIDE_NOW);
	columns->count = G_N_ELEMENTS(changes);
	columns->comparison = comparison;
	for (const struct column *column = plain.at; column < plain.at + plain.count; column++)
		if (!short_of_room || (column->unit != UNIT_CPU && column->unit != UNIT_RATE))
			columns->at[columns->count++] = *column;
}

/* What a column of a comparison sorts by. */
static double compared_figure(const struct column *column, const struct row *row)
{
	if (column->unit == UNIT_CHANGE)
		return change_size(row->change);
	return column->unit == UNIT_NOW ? row->change.now : row->change.before;
}

double columns_share(const struct columns *columns, const struct column *column,
		     const struct totals *totals, const struct row *row)
{
	const struct comparison *comparison = columns->comparison;
	double whole = (double)totals->weight;

	if (comparison && comparison->diff.is_delta)
		whole = comparison->diff.scales[SIDE_NOW].whole +
			comparison->diff.scales[SIDE_BEFORE].whole;
	if (whole <= 0)
		return 0;
	return 100 *
	       (column->amount == children_of ? row_signed_children(row)
					      : row_signed_self(columns->info, row)) /
	       whole;
}

char *columns_count(char figure[FIGURE_SIZE], const struct columns *columns,
		    const struct column *column, const struct row *row)
{
	if (column->amount != self_of)
		return figures_count(figure, column->amount(row));
	if (columns->info->run->sides == SIDES_DELTA)
		return figures_fixed(figure, row_signed_self(columns->info, row), 0, "");
	return figures_weight(figure, columns->info, row->self);
}

const char *columns_cell(const struct columns *columns, unsigned int index,
			 const struct totals *totals, const struct row *row,
			 char figure[FIGURE_SIZE])
{
	const struct column *column = &columns->at[index];
	double percent;

	if (column->unit == UNIT_NAME)
		return row->values[column->key];
	if (column->unit == UNIT_CHANGE)
		return comparison_change(figure, columns->comparison, row->change,
					 columns->decimals);
	if (column->unit == UNIT_BEFORE || column->unit == UNIT_NOW)
		return comparison_figure(figure, columns->comparison, compared_figure(column, row),
					 columns->decimals);
	if (column->unit == UNIT_RATE)
		return figures_fixed(figure, figures_per_second(totals, column->amount(row)), 1,
				     "");
	if (column->unit == UNIT_COUNT)
		return columns_count(figure, columns, column, row);
	if (column->unit == UNIT_DURATION)
		return column->amount(row) ? call_lines_duration(figure, column->amount(row)) : "-";

	if (column->unit == UNIT_CPU)
		percent = figures_cpu(columns->info, totals, column->amount(row));
	else
		percent = columns_share(columns, column, totals, row);
	return figures_fixed(figure, percent, columns->decimals, "%");
}

bool column_aligns_right(const struct column *column)
{
	return column->unit != UNIT_NAME || column->numeric;
}

bool column_adds_up(const struct column *column)
{
	return column->unit != UNIT_NAME && column->unit != UNIT_DURATION &&
	       column->amount != children_of && column->amount != under_way_of;
}

int column_compare(const struct column *column, const struct row *a, const struct row *b)
{
	const char *left = a->values[column->key], *right = b->values[column->key];
	long first, second;

	if (column->unit != UNIT_NAME && !column->amount)
		return (compared_figure(column, a) < compared_figure(column, b)) -
		       (compared_figure(column, a) > compared_figure(column, b));
	if (column->unit != UNIT_NAME)
		return (column->amount(a) < column->amount(b)) -
		       (column->amount(a) > column->amount(b));
	if (!column->numeric)
		return g_ascii_strcasecmp(left, right);

	first = strtol(left, NULL, 10);
	second = strtol(right, NULL, 10);
	return (first > second) - (first < second);
}
