/*
 * A scan is the one walk over the history that every answer is made from. It picks the range,
 * leaves out the idle loop, adds up the totals, and hands on each entry whose task passes the
 * filter. Display thread.
 */
#pragma once

#include "live/store/history.h"

struct scan {
	const struct query *query;
	struct totals *totals; /* added to */
	void (*visit)(struct scan *scan, const struct entry *entry);
	void (*leave)(struct scan *scan); /* before the legend changes, and at the end; or NULL */

	struct legend *legend; /* of the entry being visited */
	struct index_map memo; /* for the visitor; emptied whenever the legend changes */
};

void scan_run(struct scan *scan, struct history *history);

bool scan_place_passes(const struct scan *scan, const struct place *place);
enum stack_end scan_stack_end(const struct entry *entry);
