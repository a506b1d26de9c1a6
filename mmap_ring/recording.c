#include "mmap_ring/recording.h"

#include <poll.h>
#include <string.h>
#include <unistd.h>

#include "mmap_ring/arch.h"
#include "mmap_ring/events/event.h"
#include "mmap_ring/file/choice.h"
#include "mmap_ring/file/formats.h"
#include "mmap_ring/file/sorter.h"
#include "mmap_ring/file/stream.h"
#include "mmap_ring/read/losses.h"
#include "mmap_ring/read/ring.h"

/* A recording without rounds is sorted within this much. */
#define HELD_CHUNKS_MAX ((256 << 20) / CHUNK_SIZE)
#define HELD_RECORDS_MAX (1 << 21)

#define KERNEL_PATH "[kernel.kallsyms]"
/* A few seconds' work. */
#define SCANNED_RECORDS_MAX (50 * 1000 * 1000)
#define LONGEST_TICK (10 * NSEC_PER_MSEC)

struct recording {
	char *path;
	int fd;
	struct header header;
	struct stream stream;
	struct sorter sorter;
	const struct event_settings *wanted;
	GArray *shown; /* struct sampled_event */
	struct recording_info info;
	bool ended;
	struct chunk *lent; /* holds the record that the caller has */
	struct losses losses;
	uint64_t lost_by_counters;
	uint64_t time;
	uint64_t registers[64];
	uint64_t aligned[RING_RECORD_LIMIT / sizeof(uint64_t)];
};

static void end(struct recording *recording, enum stream_state state)
{
	recording->ended = true;
	if (state != STREAM_ENDED || recording->header.unfinished)
		g_message("%s is %s; showing the records before that", recording->path,
			  state == STREAM_DAMAGED ? "damaged" : "cut off");
}

/* Returns false if it has to wait. */
static bool read_record(struct recording *recording)
{
	struct raw_record raw;
	enum stream_state state = stream_next(&recording->stream, &raw);

	if (state == STREAM_WAITING)
		return false;
	if (state != STREAM_RECORD)
		end(recording, state);
	else if (raw.header.type == PERF_USER_FINISHED_ROUND)
		sorter_end_round(&recording->sorter);
	/* Once the events are chosen, others have borrowed the header's strings. */
	else if (raw.header.type >= PERF_USER_ATTR &&
		 (!recording->shown->len || raw.header.type != PERF_USER_FEATURE))
		header_follow(&recording->header, &raw);
	else if (raw.header.type < PERF_USER_ATTR && recording->header.events->len)
		sorter_add(&recording->sorter, header_event_of(&recording->header, &raw), &raw);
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
		if (latest && time > latest + RECORDING_SILENCE_MAX)
			break;
		latest = MAX(latest, time);
	}
	stream_clear(&stream);
	lseek(fd, resume, SEEK_SET);
	return latest;
}

static bool begin(struct recording *recording, const uint8_t *magic, GError **error)
{
	struct header *header = &recording->header;
	const GByteArray *tracing;
	off_t start;

	if (!header_read(header, recording->fd, magic, error))
		return false;
	start = lseek(recording->fd, 0, SEEK_CUR);
	stream_init(&recording->stream, recording->fd, header->data_size);
	/* The pipe form has said all about itself by the kernel's first record. */
	while (header->piped && !recording->ended && !recording->sorter.held->len)
		if (!read_record(recording))
			poll(&(struct pollfd){ recording->fd, POLLIN, 0 }, 1, -1);

	if (header->last_sample_unnoted && !header->anchor_is_exact)
		header->anchor_time = find_latest_time(header, recording->fd, start);
	header->unsupported = header->unsupported ?: recording->stream.refusal;
	tracing = recording->stream.tracing_data;
	if (tracing)
		formats_read(header->formats,
			     &(struct cursor){ .bytes = tracing->data, .size = tracing->len });
	recording->losses.tick = LONGEST_TICK;
	return choice_make(header, recording->wanted, recording->shown, &recording->info, error);
}

bool recording_has_magic(const uint8_t magic[RECORDING_MAGIC_SIZE])
{
	return !memcmp(magic, "PERFILE2", RECORDING_MAGIC_SIZE) ||
	       !memcmp(magic, "2ELIFREP", RECORDING_MAGIC_SIZE);
}

struct recording *recording_open(const char *name, int fd,
				 const uint8_t magic[RECORDING_MAGIC_SIZE],
				 const struct event_settings *wanted, GError **error)
{
	struct recording *recording = g_new0(struct recording, 1);

	recording->path = g_strdup(name);
	recording->fd = fd;
	recording->wanted = wanted;
	recording->shown = g_array_new(false, false, sizeof(struct sampled_event));
	sorter_init(&recording->sorter);
	if (!begin(recording, magic, error)) {
		g_prefix_error(error, "cannot read %s: ", recording->path);
		g_clear_pointer(&recording, recording_close);
	}
	return recording;
}

void recording_close(struct recording *recording)
{
	chunk_release(recording->lent);
	sorter_clear(&recording->sorter);
	stream_clear(&recording->stream);
	header_clear(&recording->header);
	g_array_unref(recording->shown);
	close(recording->fd);
	g_free(recording->path);
	g_free(recording);
}

const struct recording_info *recording_describe(const struct recording *recording)
{
	return &recording->info;
}

int recording_fd(const struct recording *recording)
{
	return recording->fd;
}

uint64_t recording_wall_time(const struct recording *recording, uint64_t time)
{
	const struct header *header = &recording->header;

	/* What was there before the recording has no time. Any sum must still fit in 64 bits. */
	if (!time)
		time = header->anchor_time;
	return (header->anchor_wall_time + time - header->anchor_time) & INT64_MAX;
}

/* perf asks for other registers than a sampler does. */
static void repack_registers(struct recording *recording, uint64_t recorded,
			     struct sample_record *sample)
{
	uint64_t wanted = arch_register_mask();
	const uint64_t *from = sample->registers;
	uint64_t *to = recording->registers;

	for (uint64_t bits = recorded | wanted; bits; bits &= bits - 1) {
		uint64_t bit = bits & -bits, value = recorded & bit ? *from++ : 0;

		if (wanted & bit)
			*to++ = value;
	}
	sample->registers = recording->registers;
	sample->frame_registers = false;
}

static void add_build_id(const struct recording *recording, struct mmap_record *mmap)
{
	const char *path = g_str_has_prefix(mmap->path, KERNEL_PATH) ? KERNEL_PATH : mmap->path;
	const struct recorded_id *id = g_hash_table_lookup(recording->header.build_ids, path);

	if (id && !mmap->build_id_size) {
		mmap->build_id = id->bytes;
		mmap->build_id_size = id->size;
	}
}

static void adapt_sample(struct recording *recording, const struct recorded_event *event,
			 struct record *record)
{
	record->event = event->index;
	if (recording->info.sampling.events[event->index].weighs_time)
		record->sample.weight = MAX(record->sample.weight, MIN_CLOCK_PERIOD);
	if (record->sample.registers)
		repack_registers(recording, event->attr.sample_regs_user, &record->sample);
	/* Beside an event with lbr stacks, plain branches would be taken for calls. */
	if (recording->info.method == STACKS_LBR &&
	    !(event->attr.branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK))
		record->sample.branch_count = 0;
}

/* Returns whether the record is one for the caller. */
static bool adapt(struct recording *recording, const struct held_record *held,
		  struct record *record)
{
	uint16_t misc = held->raw.header.misc;

	switch (record->kind) {
	case RECORD_SAMPLE:
		if (held->event->shown)
			adapt_sample(recording, held->event, record);
		return held->event->shown;
	case RECORD_SWITCH:
		return recording->wanted->switches;
	case RECORD_MMAP:
		if (record->mmap.data && (!recording->wanted->memory || record->pid < 0))
			return false;
		add_build_id(recording, &record->mmap);
		return (misc & PERF_RECORD_MISC_CPUMODE_MASK) <= PERF_RECORD_MISC_USER;
	case RECORD_FORK:
		/* perf's way to say that a process was there already. It has its own mappings. */
		return !(misc & PERF_RECORD_MISC_FORK_EXEC) || record->pid != record->tid;
	case RECORD_LOST_SAMPLES:
		/* At its end perf adds the events' counters, which repeat the LOST records. */
		if (!held->time) {
			recording->lost_by_counters += record->count;
			return false;
		}
		record->event = held->event->index;
		return held->event->shown;
	default:
		return true;
	}
}

/* Events share rings, so an overflow may have cost any of them. */
static uint16_t any_event(const struct recording *recording)
{
	return recording->shown->len > 1 ? EVENT_ANY : 0;
}

static bool account(struct recording *recording, const struct recorded_event *recorded,
		    enum decoded decoded, struct record *record)
{
	const struct sampled_event *event = &recording->info.sampling.events[recorded->index];
	struct losses *losses = &recording->losses;

	record->event = any_event(recording);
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

static bool decode(struct recording *recording, const struct held_record *held,
		   struct record *record)
{
	const void *bytes = held->raw.bytes;
	size_t size = held->raw.header.size;
	enum decoded decoded;

	if ((uintptr_t)bytes % sizeof(uint64_t))
		bytes = memcpy(recording->aligned, bytes, size);
	record->pid = record->tid = -1;
	record->cpu = RECORDING_NO_CPU;
	record->event = 0;
	decoded = decode_record(&held->event->layout, bytes, size, record);
	record->time = recording->time = MAX(recording->time, held->time);
	if (!recording->header.anchor_time)
		recording->header.anchor_time = record->time;
	if (decoded == DECODED_RECORD)
		return adapt(recording, held, record);
	return account(recording, held->event, decoded, record);
}

static enum recording_state finish(struct recording *recording, struct record *record)
{
	*record = (struct record){
		.kind = RECORD_LOST_SAMPLES,
		.time = recording->time,
		.event = any_event(recording),
		.count = losses_set_counter(&recording->losses, recording->lost_by_counters),
	};
	return record->count ? RECORDING_RECORD : RECORDING_ENDED;
}

enum recording_state recording_next(struct recording *recording, struct record *record)
{
	for (;;) {
		bool full = recording->stream.pool.in_use > HELD_CHUNKS_MAX ||
			    recording->sorter.held->len > HELD_RECORDS_MAX;
		struct held_record held;

		g_clear_pointer(&recording->lent, chunk_release);
		if (sorter_take(&recording->sorter, recording->ended || full, &held)) {
			recording->lent = held.raw.chunk;
			if (decode(recording, &held, record))
				return RECORDING_RECORD;
		} else if (recording->ended) {
			return finish(recording, record);
		} else if (!read_record(recording)) {
			return RECORDING_WAITING;
		}
	}
}
