#include "mmap_ring/read/merge.h"

/* The record at the tail of a ring. */
struct next {
	uint64_t time;
	struct source *source;
};

struct merge {
	struct source *sources;
	unsigned int count;
	uint64_t time; /* of the last record handed over */
	uint64_t spare[RING_RECORD_LIMIT / sizeof(uint64_t)];
	struct next heap[]; /* the oldest on top */
};

struct merge *merge_new(struct source *sources, unsigned int count)
{
	struct merge *merge = g_malloc0(sizeof(*merge) + count * sizeof(merge->heap[0]));

	merge->sources = sources;
	merge->count = count;
	return merge;
}

struct merge *merge_extend(struct merge *merge, unsigned int count)
{
	merge->count += count;
	return g_realloc(merge, sizeof(*merge) + merge->count * sizeof(merge->heap[0]));
}

void merge_free(struct merge *merge)
{
	g_free(merge);
}

static inline bool is_before(struct next a, struct next b)
{
	return a.time < b.time || (a.time == b.time && a.source < b.source);
}

/* Puts `next` in the place of heap[hole], or as far below as it belongs. */
static inline void sift_down(struct next *heap, size_t count, size_t hole, struct next next)
{
	for (size_t child; (child = 2 * hole + 1) < count; hole = child) {
		if (child + 1 < count)
			child += is_before(heap[child + 1], heap[child]);
		if (!is_before(heap[child], next))
			break;
		heap[hole] = heap[child];
	}
	heap[hole] = next;
}

/* The header at the tail of a ring that is not empty; NULL if its size cannot be right. */
static inline const struct perf_event_header *peek_header(const struct ring *ring)
{
	const struct perf_event_header *header = ring_word(ring, 0);

	if (!header->size || header->size % sizeof(uint64_t) || header->size > ring_unread(ring) ||
	    header->size > ring->size)
		return NULL;
	return header;
}

/* Whether a record from before `until` is waiting. One without a time is due at once. */
static inline bool peek(struct source *source, uint64_t until, struct next *next)
{
	const struct perf_event_header *header;
	size_t offset;

	if (!ring_unread(&source->ring))
		return false;
	header = peek_header(&source->ring);
	offset = header ? decode_time_offset(&source->layout, header) : 0;
	next->time = offset ? *(const uint64_t *)ring_word(&source->ring, offset) : 0;
	next->source = source;
	return next->time < until;
}

static inline bool is_on_duty(const struct source *source, uint64_t time)
{
	return time >= source->from && (!source->until || time < source->until);
}

static inline enum decoded finish_sample(struct source *source, uint64_t time,
					 struct record *record)
{
	record->sample.weight = pace_weight(&source->pace, record->sample.weight);
	record->sample.ticks = pace_ticks(&source->pace, record->time, record->sample.weight);
	if (G_UNLIKELY(!is_on_duty(source, time)))
		return DECODED_OTHER;
	if (!source->roll)
		return DECODED_RECORD;
	if (source->counts_once)
		record->sample.weight = 1;
	switch (task_table_builder(source->roll, record)) {
	case ROLL_COUNTED:
		return DECODED_RECORD;
	case ROLL_HIDDEN:
		return DECODED_OTHER;
	default:
		return DECODED_MALFORMED;
	}
}

static inline void deliver(struct merge *merge, struct next next, record_handler *handle,
			   void *context)
{
	struct source *source = next.source;
	const struct perf_event_header *header = peek_header(&source->ring);
	/* After a bad size there is no telling where the next record starts. */
	size_t size = header ? header->size : ring_unread(&source->ring);
	enum decoded decoded = DECODED_MALFORMED;
	struct record record;

	record.pid = record.tid = -1;
	record.cpu = source->cpu;
	record.event = source->event;
	if (G_LIKELY(header))
		decoded =
			decode_record(&source->layout, ring_read(&source->ring, size, merge->spare),
				      size, &record);
	record.time = merge->time = MAX(merge->time, next.time);
	if (G_LIKELY(decoded == DECODED_RECORD && record.kind == RECORD_SAMPLE))
		decoded = finish_sample(source, next.time, &record);
	if (G_LIKELY(decoded == DECODED_RECORD)) {
		handle(context, &record);
	} else if (losses_account(&source->losses, source->loss, decoded, &record)) {
		record.full_since = decoded == DECODED_OVERFLOW ? source->last_time : 0;
		record.full_until = record.time;
		handle(context, &record);
	}
	source->last_time = record.time;
	ring_release(&source->ring, size);
}

void merge_drain(struct merge *merge, uint64_t until, record_handler *handle, void *context)
{
	struct next *heap = merge->heap;
	size_t count = 0;

	for (unsigned int i = 0; i < merge->count; i++) {
		if (!merge->sources[i].ring.control)
			continue;
		ring_refresh(&merge->sources[i].ring);
		count += peek(&merge->sources[i], until, &heap[count]);
	}
	for (size_t i = count / 2; i--;)
		sift_down(heap, count, i, heap[i]);

	while (count) {
		struct next next = heap[0];

		deliver(merge, next, handle, context);
		if (!peek(next.source, until, &next))
			next = heap[--count];
		sift_down(heap, count, 0, next);
	}
}

/* The time of the last record that fitted: the one before a LOST record, or else the newest. */
static uint64_t find_overflow(const struct source *source)
{
	struct source ahead = *source;
	uint64_t time = source->last_time;
	const struct perf_event_header *header;
	struct next next;

	while (ahead.ring.control && peek(&ahead, UINT64_MAX, &next) &&
	       (header = peek_header(&ahead.ring)) && header->type != PERF_RECORD_LOST) {
		time = MAX(time, next.time);
		ahead.ring.tail += header->size;
	}
	return time;
}

void merge_tell_loss(struct merge *merge, const struct source *source, uint16_t event,
		     uint64_t count, record_handler *handle, void *context)
{
	struct record record = {
		.kind = source->loss,
		.time = merge->time,
		.pid = -1,
		.tid = -1,
		.cpu = source->cpu,
		.event = event,
		.count = count,
	};

	if (!count)
		return;
	record.full_since = find_overflow(source);
	handle(context, &record);
}

void merge_count_losses(struct merge *merge, struct source *source, uint64_t total,
			record_handler *handle, void *context)
{
	merge_tell_loss(merge, source, source->event, losses_set_counter(&source->losses, total),
			handle, context);
}
