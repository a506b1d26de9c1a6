#include "live/query/filter_matches.h"

#include "live/query/history_scan.h"

#define ALL_PARTS ((1U << FILTER_PART_COUNT) - 1)

struct matcher {
	struct scan scan; /* of all tasks */
	char **comms;
	struct filter_matches *matches;
};

static bool enter(struct scan *scan, bool whole G_GNUC_UNUSED)
{
	return !((struct matcher *)scan)->matches->whole;
}

static void visit(struct scan *scan, const struct entry *entry)
{
	const struct matcher *matcher = (struct matcher *)scan;
	struct filter_matches *matches = matcher->matches;
	unsigned int by_task;

	if (matches->whole)
		return;
	matches->has_samples = true;
	by_task = !scan_comms_match(matcher->comms, &scan->symbols->epoch->tasks[entry->task])
		  << FILTER_COMMS;
	for (struct stack_walk walk = stack_walk_begin(scan->symbols, entry->stack); walk.location;
	     walk = stack_walk_next(scan->symbols, walk)) {
		unsigned int hiding =
			by_task | scan_parts_hiding(&scan->query->filter, walk.location);

		matches->parts |= ALL_PARTS & ~hiding;
		matches->whole |= !hiding;
		if (!scan->query->children)
			break;
	}
}

void filter_matches_add(struct filter_matches *matches, struct history *history,
			const struct query *query)
{
	struct query all = *query;
	struct totals totals = {};
	struct matcher matcher = {
		.scan = { .query = &all, .totals = &totals, .visit = visit, .enter = enter },
		.comms = query->filter.comms,
		.matches = matches,
	};

	if (matches->whole)
		return;
	all.filter.comms = NULL;
	memset(all.zoom, 0, sizeof(all.zoom));
	scan_run(&matcher.scan, history);
}
