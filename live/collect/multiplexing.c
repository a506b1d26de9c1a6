#include "live/collect/multiplexing.h"

#include "config/base/clock.h"

/* An event that takes turns misses far more than this part of its time. */
#define MISSED_MIN 0.02

/* A turn lasts a tick. So after a stall, the slices that close at once share one reading. */
#define READING_TIME_MIN (20 * NSEC_PER_MSEC)

struct multiplexing {
	const struct collector *collector;
	struct sampler *sampler;
	GArray *times; /* the last reading: struct counter_time; or NULL */
	uint64_t read_at;
	GQueue closed; /* the reading for each slice that is yet to be sealed */
};

static const struct record *pass(void *state G_GNUC_UNUSED, const struct record *record)
{
	return record;
}

static void close_slice(void *state, uint64_t time G_GNUC_UNUSED)
{
	struct multiplexing *multiplexing = state;
	uint64_t now = clock_now();

	if (!multiplexing->times || now - multiplexing->read_at >= READING_TIME_MIN) {
		g_clear_pointer(&multiplexing->times, g_array_unref);
		multiplexing->times = sampler_read_counter_times(
			multiplexing->sampler, multiplexing->collector->open->slice->exits);
		multiplexing->read_at = now;
	}
	g_queue_push_tail(&multiplexing->closed, g_array_ref(multiplexing->times));
}

static bool is_multiplexed(const struct counter_time *time)
{
	return (double)time->running < (double)time->enabled * (1 - MISSED_MIN);
}

static uint64_t key_of(uint16_t event, int cpu)
{
	return (uint64_t)event << 32 | (uint32_t)cpu;
}

/* `places` finds the times in `times`. */
static void scale_entries(struct slice *slice, const GArray *times, const struct index_map *places)
{
	for (size_t i = 0; i < slice->by_epoch->len; i++) {
		const struct epoch_samples *samples = slice_epoch_samples(slice, i);

		for (struct entry *entry = samples->entries;
		     entry < samples->entries + samples->count; entry++) {
			uint16_t event = samples->epoch->payloads[entry->payload]->event;
			uint32_t place = MIN(index_map_find(places, key_of(event, entry->cpu)),
					     index_map_find(places, key_of(event, -1)));
			const struct counter_time *time;
			uint64_t weight;

			if (place == INDEX_NONE)
				continue;
			time = &g_array_index(times, struct counter_time, place);
			weight = (unsigned __int128)entry->weight * time->enabled / time->running;
			if (samples->epoch->tasks[entry->task].pid)
				slice_counts(slice, event)->task_weight += weight - entry->weight;
			entry->weight = weight;
		}
	}
}

/* The times of one event are adjacent. */
static void count_unwatched(struct slice *slice, const GArray *times)
{
	const struct counter_time *list = (const struct counter_time *)times->data;
	uint64_t enabled = 0, missed = 0;

	for (unsigned int i = 0; i < times->len; i++) {
		enabled += list[i].enabled;
		missed += is_multiplexed(&list[i]) ? list[i].enabled - list[i].running : 0;
		if (i + 1 < times->len && list[i + 1].event == list[i].event)
			continue;
		if (missed)
			slice_counts(slice, list[i].event)->unwatched +=
				(unsigned __int128)slice_span(slice) * missed / enabled;
		enabled = missed = 0;
	}
}

void multiplexing_scale(struct slice *slice, const GArray *times)
{
	struct index_map places = {};
	bool any = false;

	for (unsigned int i = 0; i < times->len; i++) {
		const struct counter_time *time = &g_array_index(times, struct counter_time, i);

		if (!is_multiplexed(time) || !time->running)
			continue;
		*index_map_at(&places, key_of(time->event, time->cpu)) = i;
		any = true;
	}
	if (any)
		scale_entries(slice, times, &places);
	index_map_clear(&places);
	count_unwatched(slice, times);
}

static void seal_slice(void *state, struct slice *slice)
{
	g_autoptr(GArray) times = g_queue_pop_head(&((struct multiplexing *)state)->closed);

	multiplexing_scale(slice, times);
}

static void free_multiplexing(void *state)
{
	struct multiplexing *multiplexing = state;

	g_queue_clear_full(&multiplexing->closed, (GDestroyNotify)g_array_unref);
	g_clear_pointer(&multiplexing->times, g_array_unref);
	g_free(multiplexing);
}

void multiplexing_attach(struct collector *collector, struct sampler *sampler)
{
	static const struct record_filter_ops ops = {
		.filter = pass,
		.close_slice = close_slice,
		.seal_slice = seal_slice,
		.free = free_multiplexing,
	};
	const struct multiplexing multiplexing = { .collector = collector, .sampler = sampler };

	if (sampler_has_counters(sampler))
		collector_add_filter(collector, &ops,
				     g_memdup2(&multiplexing, sizeof(multiplexing)));
}
