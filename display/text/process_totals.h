/* Words for the weights of processes: `redis (812) 61.20%, nginx (90, 91) 20.10%`. Any thread. */
#pragma once

#include "live/query/process_weights.h"
#include "live/store/run_info.h"

/* Whether a report on `query` opens with them. Whoever names the sort keys gets just that table. */
bool process_totals_apply(const struct query *query, const struct event_info *info);

/* The heaviest programs, escaped, or NULL if there is nothing to tell. The caller frees it. */
char *process_totals_describe(const struct process_weights *weights, const struct run_info *run);
