/*
 * A change is a figure now less the same figure in a baseline. Each side is divided by its own
 * length and rate first, so the two need have neither in common. Display thread.
 */
#pragma once

#include "display/text/figures.h"

/* The best that both sides can tell. */
enum measure {
	MEASURE_CPU,   /* percent of one core */
	MEASURE_RATE,  /* events a second */
	MEASURE_SHARE, /* percent of the side's own whole */
};

/* One side of a comparison. */
struct side {
	const struct event_info *info;
	const struct totals *totals;
};

bool change_is_defined(const struct event_info *now, const struct event_info *before);
enum measure change_measure(const struct event_info *now, const struct event_info *before);

/* Folded stacks do not say what object a function is in, so then its name alone must match. */
bool change_ignores_objects(enum measure measure);

/* Whether the query goes by objects while only one side has them: the other would seem idle. */
bool change_lacks_objects(const struct event_info *now, const struct event_info *before,
			  const struct query *query);

/* For programs. */
const char *change_measure_name(enum measure measure);

/* What change_figure() goes by, which adds up like the two. */
uint64_t change_amount(enum measure measure, const struct event_info *info, uint64_t weight,
		       uint64_t cpu_time);

double change_figure(enum measure measure, struct side side, uint64_t amount);
double change_figure_of_row(enum measure measure, struct side side, const struct row *row);
double change_figure_of_all(enum measure measure, struct side side);

/* The baseline's figure, of a row that has its change. */
double change_origin(enum measure measure, struct side now, const struct row *row);

/* Sets the change of each row in `table`, and appends the rows that have vanished. */
void change_subtract(struct table *table, const struct event_info *info, const struct table *before,
		     const struct event_info *before_info);

/* These write a figure, and a difference of two, with its unit to `text` and return it. */
char *change_format_figure(char text[FIGURE_SIZE], enum measure measure, double figure,
			   unsigned int decimals);
char *change_format(char text[FIGURE_SIZE], enum measure measure, double change,
		    unsigned int decimals);
