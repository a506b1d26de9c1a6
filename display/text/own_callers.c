#include "display/text/own_callers.h"

#include "live/events/application_code.h"

static bool is_application(const struct row *row)
{
	const struct location location = { .symbol = (char *)row->values[SORT_SYMBOL],
					   .dso = (char *)row->values[SORT_DSO] ?: "",
					   .kind = row->kind };

	return location.symbol && location_is_application(&location);
}

static int compare_totals(const void *left, const void *right, void *unused G_GNUC_UNUSED)
{
	const struct row *a = *(struct row *const *)left, *b = *(struct row *const *)right;

	return (a->children < b->children) - (a->children > b->children);
}

void own_callers_raise(GPtrArray *rows, const struct totals *totals, int decimals)
{
	const double least = (double)totals->weight / 100 * (decimals > 1 ? 0.005 : 0.05);
	g_autoptr(GPtrArray) rest = g_ptr_array_new();
	struct row **at = (struct row **)rows->pdata;
	size_t next = 0;

	while (next < rows->len && (double)at[next]->self >= least)
		next++;
	g_qsort_with_data(at + next, (int)(rows->len - next), sizeof(void *), compare_totals, NULL);
	for (size_t i = next; i < rows->len; i++) {
		if ((double)at[i]->children >= least && is_application(at[i]))
			at[next++] = at[i];
		else
			g_ptr_array_add(rest, at[i]);
	}
	g_ptr_array_set_size(rows, (int)next);
	g_ptr_array_extend(rows, rest, NULL, NULL);
}
