#include "live/source/slice_sink.h"

#include <poll.h>

#define BYTES_AHEAD_MAX (2 << 20)

void sink_post(struct slice_sink *sink, struct slice *slice)
{
	sink->bytes_in_transit += slice_cost(slice);
	mailbox_post(&sink->outbox, slice);
}

void sink_wait(struct slice_sink *sink, int fd)
{
	struct pollfd fds[] = { { sink->inbox.fd, POLLIN, 0 }, { fd, POLLIN, 0 } };

	poll(fds, G_N_ELEMENTS(fds), -1);
	mailbox_clear_wake(&sink->inbox);
}

void sink_wait_for_room(struct slice_sink *sink)
{
	while (sink->bytes_in_transit > BYTES_AHEAD_MAX && !sink->stop_asked)
		sink_wait(sink, -1);
}

void sink_post_slices(struct slice_sink *sink, uint64_t overdue)
{
	const struct settings *settings = sink->settings;
	struct slice *slice;

	pipeline_retry(&sink->collector->pipeline, NULL);
	while ((slice = collector_take_slice(sink->collector, overdue))) {
		/* The kernel will not wait for a display that is stalled. */
		if (!settings->input && sink->bytes_in_transit > settings->time.history_size)
			slice_drop_samples(slice);
		sink_post(sink, slice);
	}
}

void sink_end(struct slice_sink *sink, enum session_state state)
{
	if (sink->collector)
		sink_post_slices(sink, UINT64_MAX);
	sink->state = state;
	mailbox_wake(&sink->outbox);
}
