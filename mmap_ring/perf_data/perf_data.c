#include "mmap_ring/perf_data/perf_data.h"

#include <poll.h>
#include <string.h>
#include <unistd.h>

#include "mmap_ring/events/event.h"
#include "mmap_ring/perf_data/header.h"
#include "mmap_ring/perf_data/record_stream.h"
#include "mmap_ring/perf_data/select_events.h"
#include "mmap_ring/ring/lost_records.h"
#include "mmap_ring/ring/ring.h"
#include "mmap_ring/sys/arch.h"

/*
 * Sorts the records of a perf.data file by time, like perf's ordered_events. perf writes its rings
 * one after another, and then PERF_RECORD_FINISHED_ROUND. At that mark, all records that are older
 * than the end of the round before are complete. One thread.
 */

struct held_record {
	uint64_t time;
	uint64_t sequence;
	const struct recorded_event *event;
	struct raw_record raw;
};

struct ordered_events {
	GArray *held; /* a heap, the oldest on top */
	uint64_t sequence;
	uint64_t newest;
	uint64_t newest_last_round;
	uint64_t complete; /* up to and including this time */
};

static void ordered_events_init(struct ordered_events *queue)
{
	*queue = (struct ordered_events){ .held = g_array_new(false, false,
							      sizeof(struct held_record)) };
}

static void ordered_events_clear(struct ordered_events *queue)
{
	for (size_t i = 0; i < queue->held->len; i++)
		chunk_release(g_array_index(queue->held, struct held_record, i).raw.chunk);
	g_array_unref(queue->held);
}

static bool is_before(const struct held_record *a, const struct held_record *b)
{
	return a->time < b->time || (a->time == b->time && a->sequence < b->sequence);
}

static void ordered_events_add(struct ordered_events *queue, const struct recorded_event *event,
			       const struct raw_record *record)
{
	struct held_record new = { 0, queue->sequence++, event, *record }, *heap;
	size_t offset = decode_time_offset(&event->layout, &record->header),
	       hole = queue->held->len;

	if (offset && offset + sizeof(new.time) <= record->header.size)
		memcpy(&new.time, record->bytes + offset, sizeof(new.time));
	queue->newest = MAX(queue->newest, new.time);
	record->chunk->holders++;

	heap = (struct held_record *)g_array_set_size(queue->held, hole + 1)->data;
	for (; hole && is_before(&new, &heap[(hole - 1) / 2]); hole = (hole - 1) / 2)
		heap[hole] = heap[(hole - 1) / 2];
	heap[hole] = new;
}

static void ordered_events_end_round(struct ordered_events *queue)
{
	queue->complete = queue->newest_last_round;
	queue->newest_last_round = queue->newest;
}

/* The oldest record, if its time is complete or `anyway` is set. Release its chunk when done. */
static bool ordered_events_take(struct ordered_events *queue, bool anyway,
				struct held_record *record)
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
	return true;
}

/* A recording without rounds is sorted within this much. */
#define HELD_CHUNKS_MAX ((256 << 20) / CHUNK_SIZE)
#define HELD_RECORDS_MAX (1 << 21)

#define KERNEL_PATH "[kernel.kallsyms]"
/* A few seconds' work. */
#define SCANNED_RECORDS_MAX (50 * 1000 * 1000)
#define LONGEST_TICK (10 * NSEC_PER_MSEC)

struct perf_data {
	char *path;
	int fd;
	struct header header;
	struct stream stream;
	struct ordered_events queue;
	const struct event_settings *wanted;
	GArray *shown; /* struct sampled_event */
	struct perf_data_info info;
	bool ended;
	struct chunk *lent; /* holds the record that the caller was given */
	struct losses losses;
	uint64_t lost_by_counters;
	uint64_t time;
	uint64_t registers[64];
	uint64_t aligned[RING_RECORD_LIMIT / sizeof(uint64_t)];
};

static void end(struct perf_data *file, enum stream_state state)
{
	file->ended = true;
	if (state != STREAM_ENDED || file->header.unfinished)
		g_message("%s is %s; showing the records before that", file->path,
			  state == STREAM_DAMAGED ? "damaged" : "cut off");
}

/* Returns false if it has to wait. */
static bool read_record(struct perf_data *file)
{
	struct raw_record raw;
	enum stream_state state = stream_next(&file->stream, &raw);

	if (state == STREAM_WAITING)
		return false;
	if (state != STREAM_RECORD)
		end(file, state);
	else if (raw.header.type == PERF_USER_FINISHED_ROUND)
		ordered_events_end_round(&file->queue);
	/* Once the events are chosen, others have borrowed the header's strings. */
	else if (raw.header.type >= PERF_USER_ATTR &&
		 (!file->shown->len || raw.header.type != PERF_USER_FEATURE))
		header_follow(&file->header, &raw);
	else if (raw.header.type < PERF_USER_ATTR && file->header.events->len)
		ordered_events_add(&file->queue, header_event_of(&file->header, &raw), &raw);
	return true;
}

/* The file was last written just after its latest record. Returns 0 for a pipe. */
static uint64_t find_latest_time(const struct header *header, int fd, off_t start)
{
	off_t resume = lseek(fd, 0, SEEK_CUR);
	uint64_t latest = 0, time;
	struct raw_record raw;
	struct stream stream;

	if (!header->events->len || resume < 0 || lseek(fd, start, SEEK_SET) < 0)
		return 0;
	stream_init(&stream, fd, header->data_size);
	for (int i = 0; i < SCANNED_RECORDS_MAX && stream_next(&stream, &raw) == STREAM_RECORD;
	     i++) {
		size_t offset;

		if (raw.header.type >= PERF_USER_ATTR)
			continue;
		offset = decode_time_offset(&header_event_of(header, &raw)->layout, &raw.header);
		if (!offset || offset + sizeof(time) > raw.header.size)
			continue;
		memcpy(&time, raw.bytes + offset, sizeof(time));
		if (latest && time > latest + PERF_DATA_SILENCE_MAX)
			break;
		latest = MAX(latest, time);
	}
	stream_clear(&stream);
	lseek(fd, resume, SEEK_SET);
	return latest;
}

static bool begin(struct perf_data *file, const uint8_t *magic, GError **error)
{
	struct header *header = &file->header;
	const GByteArray *tracing;
	off_t start;

	if (!header_read(header, file->fd, magic, error))
		return false;
	start = lseek(file->fd, 0, SEEK_CUR);
	stream_init(&file->stream, file->fd, header->data_size);
	/* In the pipe form, the header is complete by the first record from the kernel. */
	while (header->piped && !file->ended && !file->queue.held->len)
		if (!read_record(file))
			poll(&(struct pollfd){ file->fd, POLLIN, 0 }, 1, -1);

	if (header->last_sample_unnoted && !header->anchor_is_exact)
		header->anchor_time = find_latest_time(header, file->fd, start);
	header->unsupported = header->unsupported ?: file->stream.refusal;
	tracing = file->stream.tracing_data;
	if (tracing)
		header_read_formats(
			header, &(struct cursor){ .bytes = tracing->data, .size = tracing->len });
	file->losses.tick = LONGEST_TICK;
	return select_events(header, file->wanted, file->shown, &file->info, error);
}

bool perf_data_has_magic(const uint8_t magic[PERF_DATA_MAGIC_SIZE])
{
	return !memcmp(magic, "PERFILE2", PERF_DATA_MAGIC_SIZE) ||
	       !memcmp(magic, "2ELIFREP", PERF_DATA_MAGIC_SIZE);
}

struct perf_data *perf_data_open(const char *name, int fd,
				 const uint8_t magic[PERF_DATA_MAGIC_SIZE],
				 const struct event_settings *wanted, GError **error)
{
	struct perf_data *file = g_new0(struct perf_data, 1);

	file->path = g_strdup(name);
	file->fd = fd;
	file->wanted = wanted;
	file->shown = g_array_new(false, false, sizeof(struct sampled_event));
	ordered_events_init(&file->queue);
	if (!begin(file, magic, error)) {
		g_prefix_error(error, "cannot read %s: ", file->path);
		g_clear_pointer(&file, perf_data_close);
	}
	return file;
}

void perf_data_close(struct perf_data *file)
{
	chunk_release(file->lent);
	ordered_events_clear(&file->queue);
	stream_clear(&file->stream);
	header_clear(&file->header);
	g_array_unref(file->shown);
	close(file->fd);
	g_free(file->path);
	g_free(file);
}

const struct perf_data_info *perf_data_describe(const struct perf_data *file)
{
	return &file->info;
}

int perf_data_fd(const struct perf_data *file)
{
	return file->fd;
}

uint64_t perf_data_wall_time(const struct perf_data *file, uint64_t time)
{
	const struct header *header = &file->header;

	/* What was there before the recording has no time. Any sum must still fit in 64 bits. */
	if (!time)
		time = header->anchor_time;
	return (header->anchor_wall_time + time - header->anchor_time) & INT64_MAX;
}

/* perf asks for other registers than a sampler does. */
static void repack_registers(struct perf_data *file, uint64_t recorded,
			     struct sample_record *sample)
{
	uint64_t wanted = arch_register_mask();
	const uint64_t *from = sample->registers;
	uint64_t *to = file->registers;

	for (uint64_t bits = recorded | wanted; bits; bits &= bits - 1) {
		uint64_t bit = bits & -bits, value = recorded & bit ? *from++ : 0;

		if (wanted & bit)
			*to++ = value;
	}
	sample->registers = file->registers;
	sample->frame_registers = false;
}

static void add_build_id(const struct perf_data *file, struct mmap_record *mmap)
{
	const char *path = g_str_has_prefix(mmap->path, KERNEL_PATH) ? KERNEL_PATH : mmap->path;
	const struct recorded_id *id = g_hash_table_lookup(file->header.build_ids, path);

	if (id && !mmap->build_id_size) {
		mmap->build_id = id->bytes;
		mmap->build_id_size = id->size;
	}
}

static void adapt_sample(struct perf_data *file, const struct recorded_event *event,
			 struct record *record)
{
	record->event = event->index;
	if (file->info.sampling.events[event->index].weighs_time)
		record->sample.weight = MAX(record->sample.weight, MIN_CLOCK_PERIOD);
	if (record->sample.registers)
		repack_registers(file, event->attr.sample_regs_user, &record->sample);
	/* Beside an event with lbr stacks, plain branches would be taken for calls. */
	if (file->info.method == STACKS_LBR &&
	    !(event->attr.branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK))
		record->sample.branch_count = 0;
}

/* Returns whether the record is one for the caller. */
static bool adapt(struct perf_data *file, const struct held_record *held, struct record *record)
{
	uint16_t misc = held->raw.header.misc;

	switch (record->kind) {
	case RECORD_SAMPLE:
		if (held->event->shown)
			adapt_sample(file, held->event, record);
		return held->event->shown;
	case RECORD_SWITCH:
		return file->wanted->switches;
	case RECORD_MMAP:
		if (record->mmap.data && (!file->wanted->memory || record->pid < 0))
			return false;
		add_build_id(file, &record->mmap);
		return (misc & PERF_RECORD_MISC_CPUMODE_MASK) <= PERF_RECORD_MISC_USER;
	case RECORD_FORK:
		/* perf's way to say that a process was there already. It has its own mappings. */
		return !(misc & PERF_RECORD_MISC_FORK_EXEC) || record->pid != record->tid;
	case RECORD_LOST_SAMPLES:
		/* At its end perf adds the events' counters, which repeat the LOST records. */
		if (!held->time) {
			file->lost_by_counters += record->count;
			return false;
		}
		record->event = held->event->index;
		return held->event->shown;
	default:
		return true;
	}
}

/* Events share rings, so an overflow may have cost any of them. */
static uint16_t any_event(const struct perf_data *file)
{
	return file->shown->len > 1 ? EVENT_ANY : 0;
}

static bool count_loss(struct perf_data *file, const struct recorded_event *recorded,
		       enum decoded decoded, struct record *record)
{
	const struct sampled_event *event = &file->info.sampling.events[recorded->index];
	struct losses *losses = &file->losses;

	record->event = any_event(file);
	if (decoded == DECODED_THROTTLE || decoded == DECODED_UNTHROTTLE) {
		if (!recorded->shown)
			return false;
		record->event = recorded->index;
		losses->interval = event->weighs_time ? event->period : UINT64_MAX;
		if (event->frequency)
			losses->interval = MAX(NSEC_PER_SEC / event->frequency, 1);
	}
	return losses_account(losses, RECORD_LOST_SAMPLES, decoded, record);
}

static bool decode(struct perf_data *file, const struct held_record *held, struct record *record)
{
	const void *bytes = held->raw.bytes;
	size_t size = held->raw.header.size;
	enum decoded decoded;

	if ((uintptr_t)bytes % sizeof(uint64_t))
		bytes = memcpy(file->aligned, bytes, size);
	record->pid = record->tid = -1;
	record->cpu = PERF_DATA_NO_CPU;
	record->event = 0;
	decoded = decode_record(&held->event->layout, bytes, size, record);
	record->time = file->time = MAX(file->time, held->time);
	if (!file->header.anchor_time)
		file->header.anchor_time = record->time;
	if (decoded == DECODED_RECORD)
		return adapt(file, held, record);
	return count_loss(file, held->event, decoded, record);
}

static enum perf_data_state finish(struct perf_data *file, struct record *record)
{
	*record = (struct record){
		.kind = RECORD_LOST_SAMPLES,
		.time = file->time,
		.event = any_event(file),
		.count = losses_set_counter(&file->losses, file->lost_by_counters),
	};
	return record->count ? PERF_DATA_RECORD : PERF_DATA_ENDED;
}

enum perf_data_state perf_data_next(struct perf_data *file, struct record *record)
{
	for (;;) {
		bool full = file->stream.pool.in_use > HELD_CHUNKS_MAX ||
			    file->queue.held->len > HELD_RECORDS_MAX;
		struct held_record held;

		g_clear_pointer(&file->lent, chunk_release);
		if (ordered_events_take(&file->queue, file->ended || full, &held)) {
			file->lent = held.raw.chunk;
			if (decode(file, &held, record))
				return PERF_DATA_RECORD;
		} else if (file->ended) {
			return finish(file, record);
		} else if (!read_record(file)) {
			return PERF_DATA_WAITING;
		}
	}
}
