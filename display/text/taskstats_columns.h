/* The titles and formats of the taskstats counters in process lists. Any thread. */
#pragma once

#include "display/text/figures.h"
#include "live/query/task_table.h"

const char *taskstats_column_title(enum counter counter);

/* In json and tsv, which have the plain value. */
const char *taskstats_column_key(enum counter counter);

bool taskstats_column_known(const struct task_row *task, enum counter counter);

/* With K, M or G, each `base` times the one before. Returns `text`. */
char *taskstats_scale_figure(char text[FIGURE_SIZE], double amount, unsigned int base);

/* Waits in percent of one thread's time, other sums by the second, or a dash. Returns `text`. */
char *taskstats_column_figure(char text[FIGURE_SIZE], const struct task_table *task_table,
			      const struct task_row *task, enum counter counter);
