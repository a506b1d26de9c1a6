#include "live/store/slice.h"

static void epoch_samples_clear(void *data)
{
	struct epoch_samples *samples = data;

	epoch_unref(samples->epoch);
	g_free(samples->entries);
}

struct slice *slice_new(uint64_t start, uint64_t end)
{
	struct slice *slice = g_new0(struct slice, 1);

	slice->start = start;
	slice->end = end;
	slice->events = g_array_new(false, true, sizeof(struct event_counts));
	slice->by_epoch = g_array_new(false, false, sizeof(struct epoch_samples));
	g_array_set_clear_func(slice->by_epoch, epoch_samples_clear);
	return slice;
}

void slice_free(struct slice *slice)
{
	if (!slice)
		return;
	g_array_unref(slice->by_epoch);
	g_array_unref(slice->events);
	g_clear_pointer(&slice->log, g_array_unref);
	task_stats_batch_free(slice->task_stats);
	g_free(slice);
}

struct event_counts slice_read_counts(const struct slice *slice, uint16_t event)
{
	struct event_counts counts = {};

	if (event < slice->events->len)
		counts = g_array_index(slice->events, struct event_counts, event);
	counts.lost += slice->unattributed.lost;
	counts.throttled += slice->unattributed.throttled;
	return counts;
}

uint64_t slice_bytes(const struct slice *slice)
{
	uint64_t bytes = sizeof(*slice) + slice->events->len * sizeof(struct event_counts);

	for (size_t i = 0; i < slice->by_epoch->len; i++)
		bytes += sizeof(struct epoch_samples) +
			 slice_epoch_samples(slice, i)->count * sizeof(struct entry);
	bytes += task_stats_batch_bytes(slice->task_stats);
	return bytes + (slice->log ? slice->log->len * sizeof(struct trace_event) : 0);
}

static int compare_times(const void *left, const void *right)
{
	const struct trace_event *a = left, *b = right;

	return (a->time > b->time) - (a->time < b->time);
}

void slice_sort_log(struct slice *slice)
{
	const struct trace_event *log = (const struct trace_event *)slice->log->data;

	for (size_t i = 1; i < slice->log->len; i++) {
		if (log[i].time < log[i - 1].time) {
			g_array_sort(slice->log, compare_times);
			return;
		}
	}
}

uint64_t slice_count_untraced(const struct slice *slice)
{
	uint64_t count = 0;

	for (size_t i = slice->traced; i < slice->log->len; i++) {
		const struct trace_event *traced =
			&g_array_index(slice->log, struct trace_event, i);

		if (traced->kind < TRACE_EVENT_LOST_TRACKING)
			count += traced->kind < TRACE_EVENT_LOST ? 1 : traced->count;
	}
	return count;
}

static void drop_log(struct slice *slice)
{
	const struct trace_event loss = { .time = slice->start,
					  .count = slice_count_untraced(slice),
					  .event = EVENT_ANY,
					  .kind = TRACE_EVENT_LOST };

	g_array_unref(slice->log);
	slice->log = g_array_new(false, false, sizeof(loss));
	slice->traced = 0;
	if (loss.count)
		g_array_append_val(slice->log, loss);
}

void slice_drop_samples(struct slice *slice)
{
	if (slice->log)
		drop_log(slice);
	for (size_t event = 0; event < slice->events->len; event++) {
		struct event_counts *counts = slice_counts(slice, event);

		counts->lost += counts->samples;
		counts->samples = counts->task_cpu_time = 0;
	}
	g_array_set_size(slice->by_epoch, 0);
	g_clear_pointer(&slice->task_stats, task_stats_batch_free);
	slice->epoch_growth = 0;
}
