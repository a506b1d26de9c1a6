/* What the figures of an account are called, and how people read them. Any thread. */
#pragma once

#include "display/words/figures.h"
#include "live/query/answers/roster.h"

const char *counters_title(enum counter counter);

/* In json and tsv, which have the plain value. */
const char *counters_key(enum counter counter);

bool counters_known(const struct member *member, enum counter counter);

/* Waits in percent of one thread's time, other sums by the second, or a dash. Returns `text`. */
char *counters_figure(char text[FIGURE_SIZE], const struct roster *roster,
		      const struct member *member, enum counter counter);
