#include "mmap_ring/file/sorter.h"

#include <string.h>

void sorter_init(struct sorter *sorter)
{
	*sorter = (struct sorter){ .held = g_array_new(false, false, sizeof(struct held_record)) };
}

void sorter_clear(struct sorter *sorter)
{
	for (size_t i = 0; i < sorter->held->len; i++)
		chunk_release(g_array_index(sorter->held, struct held_record, i).raw.chunk);
	g_array_unref(sorter->held);
}

static bool is_before(const struct held_record *a, const struct held_record *b)
{
	return a->time < b->time || (a->time == b->time && a->sequence < b->sequence);
}

void sorter_add(struct sorter *sorter, const struct recorded_event *event,
		const struct raw_record *record)
{
	struct held_record new = { 0, sorter->sequence++, event, *record }, *heap;
	size_t offset = decode_time_offset(&event->layout, &record->header),
	       hole = sorter->held->len;

	if (offset && offset + sizeof(new.time) <= record->header.size)
		memcpy(&new.time, record->bytes + offset, sizeof(new.time));
	sorter->newest = MAX(sorter->newest, new.time);
	record->chunk->holders++;

	heap = (struct held_record *)g_array_set_size(sorter->held, hole + 1)->data;
	for (; hole && is_before(&new, &heap[(hole - 1) / 2]); hole = (hole - 1) / 2)
		heap[hole] = heap[(hole - 1) / 2];
	heap[hole] = new;
}

void sorter_end_round(struct sorter *sorter)
{
	sorter->complete = sorter->newest_last_round;
	sorter->newest_last_round = sorter->newest;
}

bool sorter_take(struct sorter *sorter, bool anyway, struct held_record *record)
{
	struct held_record *heap = (struct held_record *)sorter->held->data;
	size_t count = sorter->held->len, hole = 0;

	if (!count || (heap[0].time > sorter->complete && !anyway))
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
	g_array_set_size(sorter->held, count);
	return true;
}
