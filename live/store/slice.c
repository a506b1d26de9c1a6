#include "live/store/slice.h"

static void tally_clear(void *data)
{
	struct tally *tally = data;

	epoch_unref(tally->epoch);
	g_free(tally->entries);
}

struct slice *slice_new(uint64_t start, uint64_t end)
{
	struct slice *slice = g_new0(struct slice, 1);

	slice->start = start;
	slice->end = end;
	slice->events = g_array_new(false, true, sizeof(struct event_counts));
	slice->tallies = g_array_new(false, false, sizeof(struct tally));
	g_array_set_clear_func(slice->tallies, tally_clear);
	return slice;
}

void slice_free(struct slice *slice)
{
	if (!slice)
		return;
	g_array_unref(slice->tallies);
	g_array_unref(slice->events);
	g_clear_pointer(&slice->log, g_array_unref);
	account_page_free(slice->accounts);
	g_free(slice);
}

struct event_counts slice_read_counts(const struct slice *slice, uint16_t event)
{
	struct event_counts counts = {};

	if (event < slice->events->len)
		counts = g_array_index(slice->events, struct event_counts, event);
	counts.lost += slice->unclaimed.lost;
	counts.throttled += slice->unclaimed.throttled;
	return counts;
}

uint64_t slice_bytes(const struct slice *slice)
{
	uint64_t bytes = sizeof(*slice) + slice->events->len * sizeof(struct event_counts);

	for (size_t i = 0; i < slice->tallies->len; i++)
		bytes += sizeof(struct tally) + slice_tally(slice, i)->count * sizeof(struct entry);
	bytes += account_page_bytes(slice->accounts);
	return bytes + (slice->log ? slice->log->len * sizeof(struct incident) : 0);
}

static int compare_times(const void *left, const void *right)
{
	const struct incident *a = left, *b = right;

	return (a->time > b->time) - (a->time < b->time);
}

void slice_sort_log(struct slice *slice)
{
	const struct incident *log = (const struct incident *)slice->log->data;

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
		const struct incident *incident = &g_array_index(slice->log, struct incident, i);

		if (incident->kind < INCIDENT_LOST_TRACKING)
			count += incident->kind < INCIDENT_LOST ? 1 : incident->count;
	}
	return count;
}

static void hollow_log(struct slice *slice)
{
	const struct incident loss = { .time = slice->start,
				       .count = slice_count_untraced(slice),
				       .event = EVENT_ANY,
				       .kind = INCIDENT_LOST };

	g_array_unref(slice->log);
	slice->log = g_array_new(false, false, sizeof(loss));
	slice->traced = 0;
	if (loss.count)
		g_array_append_val(slice->log, loss);
}

void slice_hollow(struct slice *slice)
{
	if (slice->log)
		hollow_log(slice);
	for (size_t event = 0; event < slice->events->len; event++) {
		struct event_counts *counts = slice_counts(slice, event);

		counts->lost += counts->samples;
		counts->samples = counts->task_cpu_time = 0;
	}
	g_array_set_size(slice->tallies, 0);
	g_clear_pointer(&slice->accounts, account_page_free);
	slice->epoch_growth = 0;
}
