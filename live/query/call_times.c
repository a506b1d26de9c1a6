#include "live/query/call_times.h"

static struct bucket_count *bucket_at(const struct call_times *times, size_t index)
{
	return &g_array_index(times->buckets, struct bucket_count, index);
}

struct call_times *call_times_new(void)
{
	struct call_times *times = g_rc_box_new0(struct call_times);

	times->buckets = g_array_new(false, false, sizeof(struct bucket_count));
	return times;
}

void call_times_ref(struct call_times *times)
{
	if (times)
		g_rc_box_acquire(times);
}

static void clear(void *times)
{
	g_array_unref(((struct call_times *)times)->buckets);
}

void call_times_unref(void *times)
{
	if (times)
		g_rc_box_release_full(times, clear);
}

static void add_to_bucket(struct call_times *times, struct bucket_count added)
{
	size_t low = 0, high = times->buckets->len;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (bucket_at(times, middle)->bucket < added.bucket)
			low = middle + 1;
		else
			high = middle;
	}
	if (low < times->buckets->len && bucket_at(times, low)->bucket == added.bucket)
		bucket_at(times, low)->calls += added.calls;
	else
		g_array_insert_val(times->buckets, low, added);
	times->calls += added.calls;
}

void call_times_add(struct call_times *times, const struct timed_call *call, uint64_t calls)
{
	add_to_bucket(times, (struct bucket_count){ call->bucket, calls });
	times->total += calls * (call->duration ?: bucket_middle(call->bucket));
	times->longest_detailed = MAX(times->longest_detailed, call->duration);
}

void call_times_merge(struct call_times *sum, const struct call_times *times)
{
	for (size_t i = 0; i < times->buckets->len; i++)
		add_to_bucket(sum, *bucket_at(times, i));
	sum->total += times->total;
	sum->longest_detailed = MAX(sum->longest_detailed, times->longest_detailed);
	sum->under_way += times->under_way;
}

uint64_t call_times_max(const struct call_times *times)
{
	uint32_t last;

	if (!times || !times->calls)
		return 0;
	last = bucket_at(times, times->buckets->len - 1)->bucket;
	return bucket_of(times->longest_detailed) == last ? times->longest_detailed
							  : bucket_middle(last);
}

uint64_t call_times_percentile(const struct call_times *times, unsigned int percent)
{
	uint64_t rank = times ? (times->calls * percent + 99) / 100 : 0, seen = 0;
	uint64_t max = call_times_max(times);

	for (size_t i = 0; rank && rank < times->calls; i++) {
		seen += bucket_at(times, i)->calls;
		if (seen >= rank)
			return MIN(bucket_middle(bucket_at(times, i)->bucket), max);
	}
	return max;
}

GArray *call_times_histogram(const struct call_times *times)
{
	GArray *bars = g_array_new(false, false, sizeof(struct histogram_bar));
	struct histogram_bar *last = NULL;

	for (size_t i = 0; times && i < times->buckets->len; i++) {
		uint64_t floor = bucket_floor(bucket_at(times, i)->bucket);
		uint64_t to = floor ? UINT64_C(1) << g_bit_storage(floor) : 1;

		if (!last || last->to != to) {
			g_array_append_vals(bars, (&(struct histogram_bar){ to / 2, to, 0 }), 1);
			last = &g_array_index(bars, struct histogram_bar, bars->len - 1);
		}
		last->calls += bucket_at(times, i)->calls;
	}
	return bars;
}
