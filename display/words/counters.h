/* What the figures of an account are called, and how people read them. Any thread. */
#pragma once

#include "display/words/figures.h"
#include "live/query/task_table.h"

const char *counters_title(enum counter counter);

/* In json and tsv, which have the plain value. */
const char *counters_key(enum counter counter);

bool counters_known(const struct task_row *member, enum counter counter);

/* Waits in percent of one thread's time, other sums by the second, or a dash. Returns `text`. */
char *counters_figure(char text[FIGURE_SIZE], const struct task_table *task_table,
		      const struct task_row *member, enum counter counter);
