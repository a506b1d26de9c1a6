#include "display/columns.h"

#include <math.h>
#include <stdlib.h>

static uint64_t self_of(const struct row *row)
{
	return row->self;
}

static uint64_t children_of(const struct row *row)
{
	return row->children;
}

static uint64_t samples_of(const struct row *row)
{
	return row->samples;
}

void columns_choose(struct columns *columns, const struct settings *settings,
		    const struct session_info *info)
{
	const bool on_screen = !settings->output.batch;
	const struct {
		const char *title;
		uint64_t (*amount)(const struct row *row);
		enum column_unit unit;
		bool shown;
	} figures[] = {
		{ "Self", self_of, UNIT_SHARE, true },
		{ "Total", children_of, UNIT_SHARE, figures_have_children(settings) },
		{ "CPU", self_of, UNIT_CPU, on_screen && figures_know_cpu(info) },
		{ "Rate/s", self_of, UNIT_RATE,
		  !figures_know_cpu(info) && (on_screen || figures_print_rates(info)) },
		{ "Samples", samples_of, UNIT_COUNT, settings->rows.show_samples },
		{ "Period", self_of, UNIT_COUNT, settings->rows.show_period },
	};

	G_STATIC_ASSERT(1 + G_N_ELEMENTS(figures) + SORT_KEY_COUNT == COLUMNS_MAX);
	*columns = (struct columns){ .decimals = on_screen ? 1 : 2, .info = info };

	for (size_t i = 0; i < G_N_ELEMENTS(figures); i++) {
		if (figures[i].shown)
			columns->at[columns->count++] = (struct column){
				.title = figures[i].title,
				.unit = figures[i].unit,
				.amount = figures[i].amount,
			};
	}
	for (unsigned int i = 0; i < settings->rows.sort.count; i++) {
		enum sort_key key = settings->rows.sort.keys[i];
		struct sort_key_info described = sort_key_describe(&settings->rows.sort, key);

		columns->at[columns->count++] = (struct column){
			.title = described.title,
			.numeric = described.numeric,
			.unit = UNIT_NAME,
			.key = key,
		};
	}
}

void columns_lead_with_change(struct columns *columns)
{
	memmove(columns->at + 1, columns->at, columns->count++ * sizeof(columns->at[0]));
	columns->at[0] = (struct column){ .title = "Change", .unit = UNIT_CHANGE };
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
		return figures_change(figure, columns->info, row->change);
	if (column->unit == UNIT_RATE)
		return figures_fixed(figure, figures_per_second(totals, column->amount(row)), 1,
				     "");
	if (column->unit == UNIT_COUNT)
		return figures_count(figure, column->amount(row));

	if (column->unit == UNIT_CPU)
		percent = figures_cpu(columns->info, totals, column->amount(row));
	else
		percent = figures_percent(column->amount(row), totals->weight);
	return figures_fixed(figure, percent, columns->decimals, "%");
}

bool column_aligns_right(const struct column *column)
{
	return column->unit != UNIT_NAME || column->numeric;
}

bool column_adds_up(const struct column *column)
{
	return column->unit != UNIT_NAME && column->amount != children_of;
}

int column_compare(const struct column *column, const struct row *a, const struct row *b)
{
	const char *left = a->values[column->key], *right = b->values[column->key];
	long first, second;

	if (column->unit == UNIT_CHANGE)
		return (fabs(a->change) < fabs(b->change)) - (fabs(a->change) > fabs(b->change));
	if (column->unit != UNIT_NAME)
		return (column->amount(a) < column->amount(b)) -
		       (column->amount(a) > column->amount(b));
	if (!column->numeric)
		return g_ascii_strcasecmp(left, right);

	first = strtol(left, NULL, 10);
	second = strtol(right, NULL, 10);
	return (first > second) - (first < second);
}
