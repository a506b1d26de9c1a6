#include "mmap_ring/perf_data/ordered_events.h"

#include "mmap_ring/ring/ring.h"

void ordered_events_init(struct ordered_events *queue)
{
	*queue = (struct ordered_events){ .held = g_array_new(false, false,
							      sizeof(struct held_record)) };
}

void ordered_events_clear(struct ordered_events *queue)
{
	for (size_t i = 0; i < queue->held->len; i++)
		chunk_release(g_array_index(queue->held, struct held_record, i).raw.chunk);
	g_array_unref(queue->held);
}

static bool is_before(const struct held_record *a, const struct held_record *b)
{
	return a->time < b->time || (a->time == b->time && a->sequence < b->sequence);
}

uint64_t ordered_events_add(struct ordered_events *queue, const struct recorded_event *event,
			    const struct raw_record *record)
{
	struct held_record new = { recorded_event_time(event, record), queue->sequence++, event,
				   *record };
	size_t hole = queue->held->len;
	struct held_record *heap;

	queue->newest = MAX(queue->newest, new.time);
	record->chunk->holders++;

	heap = (struct held_record *)g_array_set_size(queue->held, hole + 1)->data;
	for (; hole && is_before(&new, &heap[(hole - 1) / 2]); hole = (hole - 1) / 2)
		heap[hole] = heap[(hole - 1) / 2];
	heap[hole] = new;
	return new.time;
}

void ordered_events_end_round(struct ordered_events *queue)
{
	queue->complete = queue->newest_last_round;
	queue->newest_last_round = queue->newest;
}

bool ordered_events_take(struct ordered_events *queue, bool anyway, struct held_record *record)
{
	struct held_record *heap = (struct held_record *)queue->held->data;
	size_t count = queue->held->len, hole = 0;

	if (!count || (heap[0].time > queue->complete && !anyway))
		return false;
	*record = heap[0];
	count--;
	for (size_t child; (child = 2 * hole + 1) < count; hole = child) {
		child += child + 1 < count && is_before(&heap[child + 1], &heap[child]);
		if (!is_before(&heap[child], &heap[count]))
			break;
		heap[hole] = heap[child];
	}
	heap[hole] = heap[count];
	g_array_set_size(queue->held, count);
	if (count && heap->raw.header.size > RECORD_PREFETCHED) {
		for (size_t at = 0; at < RECORD_PREFETCHED; at += CACHE_LINE)
			__builtin_prefetch(heap->raw.bytes + at);
		__builtin_prefetch(heap->raw.bytes + heap->raw.header.size - 2 * sizeof(uint64_t));
	}
	return true;
}
