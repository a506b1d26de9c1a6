#include "live/collect/feed.h"

void feed_post_slices(struct feed *feed, uint64_t overdue)
{
	const struct settings *settings = feed->settings;
	struct slice *slice;

	intake_retry(&feed->collector->intake, NULL);
	while ((slice = collector_take_slice(feed->collector, overdue))) {
		/* The kernel will not wait for a display that is stalled. */
		if (!settings->input && feed->bytes_in_transit > settings->time.history_size)
			slice_hollow(slice);
		feed->bytes_in_transit += slice_cost(slice);
		mailbox_post(&feed->outbox, slice);
	}
}

void feed_end(struct feed *feed, enum session_state state)
{
	feed_post_slices(feed, UINT64_MAX);
	feed->state = state;
	mailbox_ring(&feed->outbox);
}
