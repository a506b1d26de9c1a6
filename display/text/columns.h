/*
 * The columns of a table: figures first, then one for each sort key, unless --fields mixes them in
 * a flat report. One list of them gives the titles, the cells and the orders of text, tsv and the
 * screen. Any thread.
 */
#pragma once

#include "display/text/comparison.h"

#define COLUMNS_MAX (16 + SORT_KEY_COUNT)

enum column_unit {
	UNIT_SHARE,
	UNIT_CPU,
	UNIT_RATE,
	UNIT_CHANGE,
	UNIT_BEFORE,
	UNIT_NOW,
	UNIT_COUNT,
	UNIT_DURATION, /* nanoseconds; 0 if there is none */
	UNIT_NAME,
};

struct column {
	const char *title;
	const char *name; /* for programs */
	enum column_unit unit;
	uint64_t (*amount)(const struct row *row); /* for figures */
	enum sort_key key;			   /* for names */
	bool numeric;
};

struct columns {
	struct column at[COLUMNS_MAX];
	unsigned int count;
	unsigned int decimals;
	const struct event_info *info;
	const struct comparison *comparison; /* or NULL */
};

void columns_choose(struct columns *columns, const struct report_options *options,
		    const struct event_info *info);

/* As for tsv: flat, and with every figure unless --fields chooses. */
void columns_choose_for_programs(struct columns *columns, const struct report_options *options,
				 const struct event_info *info);

/* Puts Change, Before and Now first. If room is short, Now takes the place of CPU and Rate/s. */
void columns_lead_with_change(struct columns *columns, const struct comparison *comparison,
			      bool short_of_room);

/* The cell's text: a figure, written to `figure`, or a name that is still to be escaped. */
const char *columns_cell(const struct columns *columns, unsigned int index,
			 const struct totals *totals, const struct row *row,
			 char figure[FIGURE_SIZE]);

/* The figure of a column of UNIT_SHARE, and of one of UNIT_COUNT. */
double columns_share(const struct columns *columns, const struct column *column,
		     const struct totals *totals, const struct row *row);
char *columns_count(char figure[FIGURE_SIZE], const struct columns *columns,
		    const struct column *column, const struct row *row);

bool column_aligns_right(const struct column *column);

/* Whether the figures of several rows have a sum. */
bool column_adds_up(const struct column *column);

/* Large figures come first, and large changes either way; names and ids ascend. */
int column_compare(const struct column *column, const struct row *a, const struct row *b);
