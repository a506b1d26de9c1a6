#include "live/collect/feed.h"

#include <poll.h>

#define BYTES_AHEAD_MAX (2 << 20)

void feed_post(struct feed *feed, struct slice *slice)
{
	feed->bytes_in_transit += slice_cost(slice);
	mailbox_post(&feed->outbox, slice);
}

void feed_wait(struct feed *feed, int fd)
{
	struct pollfd fds[] = { { feed->inbox.fd, POLLIN, 0 }, { fd, POLLIN, 0 } };

	poll(fds, G_N_ELEMENTS(fds), -1);
	mailbox_hush(&feed->inbox);
}

void feed_wait_for_room(struct feed *feed)
{
	while (feed->bytes_in_transit > BYTES_AHEAD_MAX && !feed->stop_asked)
		feed_wait(feed, -1);
}

void feed_post_slices(struct feed *feed, uint64_t overdue)
{
	const struct settings *settings = feed->settings;
	struct slice *slice;

	intake_retry(&feed->collector->intake, NULL);
	while ((slice = collector_take_slice(feed->collector, overdue))) {
		/* The kernel will not wait for a display that is stalled. */
		if (!settings->input && feed->bytes_in_transit > settings->time.history_size)
			slice_drop_samples(slice);
		feed_post(feed, slice);
	}
}

void feed_end(struct feed *feed, enum session_state state)
{
	if (feed->collector)
		feed_post_slices(feed, UINT64_MAX);
	feed->state = state;
	mailbox_ring(&feed->outbox);
}
