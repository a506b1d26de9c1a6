#include "display/words/omitted.h"

#include "display/words/figures.h"

void omitted_add(struct omitted_rows *omitted, const struct row *row)
{
	omitted->count++;
	omitted->self += row->self;
}

char *omitted_describe(const struct omitted_rows *omitted, const struct totals *totals,
		       unsigned int decimals)
{
	char share[FIGURE_SIZE];

	if (!omitted->count)
		return NULL;
	figures_fixed(share, figures_percent(omitted->self, totals->weight), decimals, "%");
	return g_strdup_printf("%zu more row%s with %s", omitted->count,
			       omitted->count == 1 ? "" : "s", share);
}
