#include "display/text/omitted_rows.h"

#include <inttypes.h>

#include "display/text/figures.h"

/* A smaller loss of detail is not worth a message. */
#define SHARE_MIN 0.01

void omitted_add(struct omitted_rows *omitted, const struct row *row)
{
	omitted->count++;
	omitted->self += row->self;
}

char *omitted_describe(const struct omitted_rows *omitted, const struct event_info *info,
		       const struct totals *totals, unsigned int decimals)
{
	char share[FIGURE_SIZE];

	if (!omitted->count)
		return NULL;
	figures_fixed(share, figures_percent(omitted->self, totals->weight), decimals, "%");
	/* Timed rows come by their time, so a bare share would read as one of the time. */
	return g_strdup_printf("%zu more row%s with %s%s", omitted->count,
			       omitted->count == 1 ? "" : "s", share,
			       info->times_calls ? " of the calls" : "");
}

char *omitted_describe_idle(const struct totals *totals)
{
	uint64_t idle = totals->idle + totals->idle_unrecorded;
	uint64_t threads = MAX((idle + totals->span / 2) / MAX(totals->span, 1), 1);

	if (!idle)
		return NULL;
	return g_strdup_printf("%" PRIu64 " idle thread%s hidden (%.1f s of waiting); %s", threads,
			       threads == 1 ? " is" : "s are", (double)idle / NSEC_PER_SEC,
			       totals->idle ? "--idle shows them"
					    : "record with --idle to keep them");
}

char *shortened_describe(double share)
{
	if (share < SHARE_MIN)
		return NULL;
	return g_strdup_printf("%.1f%% of the stacks were shortened to save memory: " NAME_RARE
			       " stands for frames that they lost; self figures are exact",
			       100 * share);
}

char *merged_describe(double share)
{
	if (share < SHARE_MIN)
		return NULL;
	return g_strdup_printf("%.1f%% of the samples are in rows that were merged as " NAME_RARE
			       " to save memory; the sum for each function is exact",
			       100 * share);
}
