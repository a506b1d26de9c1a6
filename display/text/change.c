#include "display/text/change.h"

#include <stdio.h>
#include <string.h>

static const struct {
	const char *name;
	const char *unit;
	const char *change_unit;
} measures[] = {
	[MEASURE_CPU] = { "cpu", "%", "%" },
	[MEASURE_RATE] = { "rate", "/s", "/s" },
	[MEASURE_SHARE] = { "share", "%", "pt" },
};

static bool is_cpu_time(const struct event_info *info)
{
	return (info->tells_cpu_time || info->weighs_time) && !info->has_waits;
}

/* Folded stacks seldom say what they count, so the user is trusted with that. */
static bool counts_anything(const struct event_info *info)
{
	return info->run->untimed && !strcmp(info->name, "samples");
}

bool change_is_defined(const struct event_info *now, const struct event_info *before)
{
	return !strcmp(now->name, before->name) || (is_cpu_time(now) && is_cpu_time(before)) ||
	       counts_anything(now) || counts_anything(before);
}

enum measure change_measure(const struct event_info *now, const struct event_info *before)
{
	if (now->run->untimed || before->run->untimed)
		return MEASURE_SHARE;
	return figures_know_cpu(now) && figures_know_cpu(before) ? MEASURE_CPU : MEASURE_RATE;
}

bool change_ignores_objects(enum measure measure)
{
	return measure == MEASURE_SHARE;
}

bool change_lacks_objects(const struct event_info *now, const struct event_info *before,
			  const struct query *query)
{
	const char *zoom = query->zoom[SORT_DSO];

	return now->run->untimed != before->run->untimed &&
	       (query->filter.dsos || (zoom && strcmp(zoom, ZOOM_ALL_KERNEL)) ||
		(sort_order_has(&query->sort, SORT_DSO) &&
		 !sort_order_has(&query->sort, SORT_SYMBOL)));
}

const char *change_measure_name(enum measure measure)
{
	return measures[measure].name;
}

uint64_t change_amount(enum measure measure, const struct event_info *info, uint64_t weight,
		       uint64_t cpu_time)
{
	return measure == MEASURE_CPU ? figures_amount(info, weight, cpu_time) : weight;
}

double change_figure(enum measure measure, struct side side, uint64_t amount)
{
	if (measure == MEASURE_SHARE)
		return figures_percent(amount, side.totals->weight);
	return measure == MEASURE_CPU ? figures_cpu(side.info, side.totals, amount)
				      : figures_per_second(side.totals, amount);
}

double change_figure_of_row(enum measure measure, struct side side, const struct row *row)
{
	return change_figure(measure, side,
			     change_amount(measure, side.info, row->self, row->cpu_time));
}

double change_figure_of_all(enum measure measure, struct side side)
{
	return change_figure(
		measure, side,
		change_amount(measure, side.info, side.totals->weight, side.totals->cpu_time));
}

/* A sum of rows may round to just below nothing. */
double change_origin(enum measure measure, struct side now, const struct row *row)
{
	return MAX(change_figure_of_row(measure, now, row) - row->change, 0);
}

static struct row without_object(const struct row *row)
{
	struct row copy = *row;

	if (copy.values[SORT_SYMBOL])
		copy.values[SORT_DSO] = NULL;
	return copy;
}

static guint hash_without_object(const void *row)
{
	const struct row key = without_object(row);

	return row_hash(&key);
}

static gboolean equal_without_object(const void *left, const void *right)
{
	const struct row a = without_object(left), b = without_object(right);

	return row_equal(&a, &b);
}

void change_subtract(struct table *table, const struct event_info *info, const struct table *before,
		     const struct event_info *before_info)
{
	const struct side now = { info, &table->totals }, then = { before_info, &before->totals };
	enum measure measure = change_measure(info, before_info);
	g_autoptr(GHashTable) rows =
		change_ignores_objects(measure)
			? g_hash_table_new(hash_without_object, equal_without_object)
			: g_hash_table_new(row_hash, row_equal);

	table->rows = g_renew(struct row, table->rows, table->count + before->count + 1);
	for (struct row *row = table->rows; row < table->rows + table->count; row++) {
		row->change = change_figure_of_row(measure, now, row);
		/* Of namesakes, the heaviest stands for all. */
		if (!g_hash_table_contains(rows, row))
			g_hash_table_add(rows, row);
	}
	for (size_t i = 0; i < before->count; i++) {
		const struct row *old = &before->rows[i];
		struct row *row = g_hash_table_lookup(rows, old);

		if (!row) {
			row = &table->rows[table->count++];
			*row = (struct row){ .kind = old->kind };
			memcpy(row->values, old->values, sizeof(row->values));
			row_acquire_values(row);
		}
		row->change -= change_figure_of_row(measure, then, old);
	}
}

char *change_format_figure(char text[FIGURE_SIZE], enum measure measure, double figure,
			   unsigned int decimals)
{
	return figures_fixed(text, figure, decimals, measures[measure].unit);
}

char *change_format(char text[FIGURE_SIZE], enum measure measure, double change,
		    unsigned int decimals)
{
	snprintf(text, FIGURE_SIZE, "%+.*f%s", decimals, change, measures[measure].change_unit);
	return text;
}
