#include "mmap_ring/ring/merge_rings.h"

#include "config/base/clock.h"

/* No tracepoint's sample without a stack is larger. */
#define BARE_SAMPLE_MAX (UINT64_C(9) << 10)

/* The record at the tail of a ring. */
struct next {
	uint64_t time;
	struct ring_reader *reader;
};

struct merge {
	struct ring_reader *readers;
	unsigned int count;
	uint64_t time; /* of the last record handed over */
	uint64_t spare[RING_RECORD_LIMIT / sizeof(uint64_t)];
	struct next heap[]; /* the oldest on top */
};

struct merge *merge_new(struct ring_reader *readers, unsigned int count)
{
	struct merge *merge = g_malloc0(sizeof(*merge) + count * sizeof(merge->heap[0]));

	merge->readers = readers;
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
	return a.time < b.time || (a.time == b.time && a.reader < b.reader);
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

static inline bool is_bpf_output(const struct ring_reader *reader,
				 const struct perf_event_header *header)
{
	return G_UNLIKELY(reader->output) && header && bpf_output_is_next(&reader->ring, header);
}

static size_t time_offset(const struct ring_reader *reader, const struct perf_event_header *header)
{
	uint64_t spare[KSYMBOL_BODY_MAX / sizeof(uint64_t)];
	const void *bytes = header;

	if (G_UNLIKELY(header->type == PERF_RECORD_KSYMBOL))
		bytes = ring_read(&reader->ring, MIN(header->size, sizeof(spare)), spare);
	return decode_time_offset(&reader->layout, header, bytes);
}

/*
 * Whether a record from before `until` is waiting. One without a time is due at once, and so is BPF
 * output, whose time may be on either side of its sample's.
 */
static inline bool peek(struct ring_reader *reader, uint64_t until, struct next *next)
{
	const struct perf_event_header *header;
	size_t offset;

	if (!ring_unread(&reader->ring))
		return false;
	header = peek_header(&reader->ring);
	offset = header && !is_bpf_output(reader, header) ? time_offset(reader, header) : 0;
	next->time = offset ? *(const uint64_t *)ring_word(&reader->ring, offset) : 0;
	next->reader = reader;
	return next->time < until;
}

static inline bool counts_at(const struct ring_reader *reader, uint64_t time)
{
	return time >= reader->from && (!reader->until || time < reader->until);
}

static inline enum decoded finish_sample(struct ring_reader *reader, uint64_t time,
					 struct record *record)
{
	record->sample.weight = tick_counter_weight(&reader->ticks, record->sample.weight);
	record->sample.ticks =
		tick_counter_count(&reader->ticks, record->time, record->sample.weight);
	if (G_UNLIKELY(!counts_at(reader, time)))
		return DECODED_OTHER;
	if (!reader->demux)
		return DECODED_RECORD;
	if (reader->counts_once)
		record->sample.weight = 1;
	switch (tracepoint_demux_sample(reader->demux, record)) {
	case DEMUX_COUNTED:
		return DECODED_RECORD;
	case DEMUX_HIDDEN:
		return DECODED_OTHER;
	default:
		return DECODED_MALFORMED;
	}
}

/* After a loss or a throttling, what is held may have had a sample that is gone. */
static void follow_bpf_output(struct bpf_output *output, enum decoded decoded,
			      struct record *record)
{
	if (decoded == DECODED_RECORD && record->kind == RECORD_SAMPLE) {
		bpf_output_pair(output, record);
		return;
	}
	bpf_output_forget(output);
	shortfall_restart(&output->shortfall);
}

static struct record loss_record(const struct merge *merge, const struct ring_reader *reader,
				 uint16_t event, uint64_t count)
{
	return (struct record){
		.kind = reader->loss,
		.time = merge->time,
		.pid = -1,
		.tid = -1,
		.cpu = reader->cpu,
		.event = event,
		.count = count,
	};
}

static void note_if_full(struct ring_reader *reader)
{
	const struct ring *ring = &reader->ring;

	if (ring->size - ring_unread(ring) < MIN(BARE_SAMPLE_MAX, ring->size / 4))
		reader->full_at = ring->head;
}

static void tell_of_gap(const struct merge *merge, struct ring_reader *reader,
			record_handler *handle, void *context)
{
	const struct ring *ring = &reader->ring;
	const struct perf_event_header *next = ring_unread(ring) ? peek_header(ring) : NULL;
	struct record record;

	if (ring->tail != reader->full_at && (!next || next->type != PERF_RECORD_LOST))
		return;
	record = loss_record(merge, reader, reader->event, 0);
	record.full_until = clock_now();
	handle(context, &record);
}

static inline void deliver(struct merge *merge, struct next next, record_handler *handle,
			   void *context)
{
	struct ring_reader *reader = next.reader;
	const struct perf_event_header *header = peek_header(&reader->ring);
	/* After a bad size there is no telling where the next record starts. */
	size_t size = header ? header->size : ring_unread(&reader->ring);
	enum decoded decoded = DECODED_MALFORMED;
	struct record record;

	if (is_bpf_output(reader, header)) {
		bpf_output_hold(reader->output, ring_read(&reader->ring, size, merge->spare));
		ring_release(&reader->ring, size);
		return;
	}
	/* The next record is mostly about as large. */
	if (size > RECORD_PREFETCHED && ring_unread(&reader->ring) > size) {
		for (size_t at = 0; at < RECORD_PREFETCHED; at += CACHE_LINE)
			__builtin_prefetch(ring_word(&reader->ring, size + at));
		__builtin_prefetch(ring_word(&reader->ring, 2 * size - CACHE_LINE));
		__builtin_prefetch(ring_word(&reader->ring, 2 * size));
	}
	record.pid = record.tid = -1;
	record.cpu = reader->cpu;
	record.event = reader->event;
	if (G_LIKELY(header))
		decoded =
			decode_record(&reader->layout, ring_read(&reader->ring, size, merge->spare),
				      size, &record);
	record.time = merge->time = MAX(merge->time, next.time);
	if (G_UNLIKELY(reader->output))
		follow_bpf_output(reader->output, decoded, &record);
	if (G_LIKELY(decoded == DECODED_RECORD && record.kind == RECORD_SAMPLE))
		decoded = finish_sample(reader, next.time, &record);
	if (G_LIKELY(decoded == DECODED_RECORD)) {
		handle(context, &record);
	} else if (losses_account(&reader->losses, reader->loss, decoded, &record)) {
		record.full_since = decoded == DECODED_OVERFLOW ? reader->last_time : 0;
		record.full_until = record.time;
		handle(context, &record);
	}
	reader->last_time = record.time;
	ring_release(&reader->ring, size);
	if (G_UNLIKELY(reader->tells_gaps))
		tell_of_gap(merge, reader, handle, context);
}

void merge_drain(struct merge *merge, uint64_t until, record_handler *handle, void *context)
{
	struct next *heap = merge->heap;
	size_t count = 0;

	for (unsigned int i = 0; i < merge->count; i++) {
		if (!merge->readers[i].ring.control)
			continue;
		ring_refresh(&merge->readers[i].ring);
		if (merge->readers[i].tells_gaps)
			note_if_full(&merge->readers[i]);
		count += peek(&merge->readers[i], until, &heap[count]);
	}
	for (size_t i = count / 2; i--;)
		sift_down(heap, count, i, heap[i]);

	while (count) {
		struct next next = heap[0];

		deliver(merge, next, handle, context);
		if (!peek(next.reader, until, &next))
			next = heap[--count];
		sift_down(heap, count, 0, next);
	}
}

/* The time of the last record that fitted: the one before a LOST record, or else the newest. */
static uint64_t find_overflow(const struct ring_reader *reader)
{
	struct ring_reader ahead = *reader;
	uint64_t time = reader->last_time;
	const struct perf_event_header *header;
	struct next next;

	while (ahead.ring.control && peek(&ahead, UINT64_MAX, &next) &&
	       (header = peek_header(&ahead.ring)) && header->type != PERF_RECORD_LOST) {
		time = MAX(time, next.time);
		ahead.ring.tail += header->size;
	}
	return time;
}

void merge_report_loss(struct merge *merge, const struct ring_reader *reader, uint16_t event,
		       uint64_t count, record_handler *handle, void *context)
{
	struct record record = loss_record(merge, reader, event, count);

	if (!count)
		return;
	record.full_since = find_overflow(reader);
	handle(context, &record);
}

void merge_report_drops(struct merge *merge, const struct ring_reader *reader, uint64_t count,
			record_handler *handle, void *context)
{
	struct record record = loss_record(merge, reader, reader->event, count);

	record.dropped = true;
	if (count)
		handle(context, &record);
}

struct period_sum merge_sum_unread(struct merge *merge, const struct ring_reader *reader)
{
	struct ring ahead = reader->ring;
	const struct perf_event_header *header;
	struct period_sum sum = {};
	struct record record;

	for (ring_refresh(&ahead); ring_unread(&ahead) && (header = peek_header(&ahead));
	     ahead.tail += header->size)
		if (header->type == PERF_RECORD_SAMPLE && !bpf_output_is_next(&ahead, header) &&
		    decode_record(&reader->layout, ring_read(&ahead, header->size, merge->spare),
				  header->size, &record) == DECODED_RECORD)
			period_sum_add(&sum, record.sample.weight);
	return sum;
}

void merge_count_losses(struct merge *merge, struct ring_reader *reader, uint64_t total,
			record_handler *handle, void *context)
{
	merge_report_loss(merge, reader, reader->event, losses_set_counter(&reader->losses, total),
			  handle, context);
}
