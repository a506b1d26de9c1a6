#include "live/query/timeline.h"

#include "live/events/event_decoders.h"
#include "live/history/history.h"

static void note_events(GArray *has_samples, const struct slice *slice)
{
	g_array_set_size(has_samples, MAX(has_samples->len, slice->events->len));
	for (unsigned int event = 0; event < slice->events->len; event++)
		g_array_index(has_samples, bool, event) |=
			slice_read_counts(slice, event).samples > 0;
}

struct timeline *timeline_new(const struct history *history, unsigned int event)
{
	struct timeline *timeline = g_new0(struct timeline, 1);
	/*
	 * The least span to divide by, or one sample in a run's short last slice would be a spike.
	 */
	uint64_t span = MIN(history->settings->time.refresh, NSEC_PER_SEC);
	bool has_waits = event_decoders_parts(history->decoders, event).has_waits;
	double peak = -1;

	timeline->resolution = MAX(history->resolution, NSEC_PER_SEC);
	timeline->shortened = history->shortened;
	timeline->has_samples = g_array_new(false, true, sizeof(bool));
	timeline->points = g_array_sized_new(false, false, sizeof(struct timeline_point),
					     history->slices.length);
	for (const GList *link = history->slices.head; link; link = link->next) {
		const struct slice *slice = link->data;
		struct event_counts counts = history_read_counts(history, slice, event);
		uint64_t amount = has_waits ? counts.task_weight : counts.task_cpu_time ?: counts.task_ticks;
		struct timeline_point point = { slice->start, slice->end,
						(double)amount * NSEC_PER_SEC /
							(double)MAX(span, slice_span(slice)) };

		note_events(timeline->has_samples, slice);
		if (!link->prev)
			timeline->from = slice->start;
		if (point.load >= peak) {
			peak = point.load;
			timeline->busiest = slice->end;
		}
		timeline->to = slice->end;
		g_array_append_val(timeline->points, point);
	}
	return timeline;
}

void timeline_free(struct timeline *timeline)
{
	g_array_unref(timeline->points);
	g_array_unref(timeline->has_samples);
	g_free(timeline);
}
