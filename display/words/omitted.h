/* The rows that -E, -f and --percent-limit leave out, counted and put into words. Any thread. */
#pragma once

#include "live/query/query.h"

void omitted_add(struct omitted_rows *omitted, const struct row *row);

/* To be freed; NULL if no row is left out. */
char *omitted_describe(const struct omitted_rows *omitted, const struct totals *totals,
		       unsigned int decimals);
