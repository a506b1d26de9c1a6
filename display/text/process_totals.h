/* Words for a table of processes: `redis (812) 61.20%, nginx (90, 91) 20.10%`. Any thread. */
#pragma once

#include "live/query/query.h"

/* The query for that table, over the same samples as `query`. */
struct query process_totals_query(const struct query *query);

/* The heaviest programs, escaped. NULL if the table has no samples. The caller frees it. */
char *process_totals_describe(const struct table *table);
