/*
 * What a report leaves out, counted and put into words: the rows past -E, -f and --percent-limit,
 * and idle waits. Any thread.
 */
#pragma once

#include "live/query/query.h"
#include "live/store/run_info.h"

void omitted_add(struct omitted_rows *omitted, const struct row *row);

/* To be freed; NULL if no row is left out. */
char *omitted_describe(const struct omitted_rows *omitted, const struct event_info *info,
		       const struct totals *totals, unsigned int decimals);

/* To be freed; NULL if no idle wait is left out. */
char *omitted_describe_idle(const struct totals *totals);

/* These two take a share from 0 to 1. To be freed; NULL below 1%. */
char *shortened_describe(double share);
char *merged_describe(double share);
