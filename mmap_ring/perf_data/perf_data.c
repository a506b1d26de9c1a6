#include "mmap_ring/perf_data/perf_data.h"

#include <poll.h>
#include <string.h>
#include <unistd.h>

#include "mmap_ring/events/event.h"
#include "mmap_ring/perf_data/deferred_chains.h"
#include "mmap_ring/perf_data/foreign_samples.h"
#include "mmap_ring/perf_data/group_counts.h"
#include "mmap_ring/perf_data/off_cpu_samples.h"
#include "mmap_ring/perf_data/ordered_events.h"
#include "mmap_ring/perf_data/record_stream.h"
#include "mmap_ring/perf_data/ring_files.h"
#include "mmap_ring/perf_data/select_events.h"
#include "mmap_ring/ring/lost_records.h"
#include "mmap_ring/ring/ring.h"
#include "mmap_ring/sys/arch.h"

/* A recording without rounds is sorted within this much. */
#define HELD_CHUNKS_MAX ((256 << 20) / CHUNK_SIZE)
#define HELD_RECORDS_MAX (1 << 21)

#define KERNEL_PATH "[kernel.kallsyms]"
#define LONGEST_TICK (10 * NSEC_PER_MSEC)

/* How long a task that sleeps in the kernel may hold up a pipe for its deferred callchain. */
#define PIPE_DEFERRAL_MAX (10 * NSEC_PER_SEC)

struct perf_data {
	char *path;
	int fd;
	struct header header;
	enum recorded_arch arch;
	struct chunk_pool pool;
	struct stream stream;
	struct ring_files *ring_files; /* read after the stream; or NULL */
	bool stream_ended;
	struct ordered_events queue;
	GHashTable *deferred_chains;
	const struct event_settings *wanted;
	GArray *shown; /* struct sampled_event */
	struct perf_data_info info;
	bool ended;
	struct held_record current; /* the one that the caller was given, or will be */
	uint64_t awaited_cookie;    /* it is a sample whose deferred chain has not been read yet */
	struct group_counts counts;
	struct record group_sample; /* the one that has those counts */
	struct losses losses;
	uint64_t lost_by_counters;
	uint64_t start_time;
	uint64_t time;
	GArray *frames; /* of a sample that has no plain callchain */
	uint64_t registers[64];
	uint64_t aligned[RING_RECORD_LIMIT / sizeof(uint64_t)];
};

static void end(struct perf_data *file, enum stream_state state)
{
	file->stream_ended = true;
	file->ended = !file->ring_files;
	stream_report_end(file->path,
			  state == STREAM_ENDED && file->header.unfinished ? STREAM_CUT : state);
}

static uint64_t queue_record(void *context, const struct raw_record *raw)
{
	struct perf_data *file = context;

	if (raw->header.type == PERF_RECORD_DEFERRED_CHAIN)
		deferred_chains_add(file->deferred_chains, raw);
	return ordered_events_add(&file->queue, header_event_of(&file->header, raw), raw);
}

/* Returns false if it has to wait. */
static bool read_record(struct perf_data *file)
{
	struct raw_record raw;
	enum stream_state state;

	if (file->stream_ended) {
		file->ended = !ring_files_read(file->ring_files, queue_record, file,
					       &file->queue.complete);
		if (file->ended)
			ring_files_report_ends(file->ring_files);
		return true;
	}
	state = stream_next(&file->stream, &raw);
	if (state == STREAM_WAITING)
		return false;
	if (state != STREAM_RECORD)
		end(file, state);
	else if (raw.header.type == PERF_USER_FINISHED_ROUND && !file->ring_files)
		ordered_events_end_round(&file->queue);
	/* Once the events are chosen, others have borrowed the header's strings. */
	else if (raw.header.type >= PERF_USER_ATTR &&
		 (!file->shown->len || raw.header.type != PERF_USER_FEATURE))
		header_follow(&file->header, &raw);
	else if (raw.header.type < PERF_USER_ATTR && file->header.events->len)
		queue_record(file, &raw);
	return true;
}

static bool begin(struct perf_data *file, const uint8_t *magic, GError **error)
{
	struct header *header = &file->header;
	struct prescan_input input = { header, file->path, file->fd, 0 };
	const GByteArray *tracing;

	if (!header_read(header, file->fd, magic, error))
		return false;
	input.start = lseek(file->fd, 0, SEEK_CUR);
	stream_init(&file->stream, file->fd, header->data_size, &file->pool);
	if (header->has_ring_files && !(file->ring_files = ring_files_open(file->path, error)))
		return false;
	/* In the pipe form, the header is complete by the first record from the kernel. */
	while (header->piped && !file->ended && !file->queue.held->len)
		if (!read_record(file))
			poll(&(struct pollfd){ file->fd, POLLIN, 0 }, 1, -1);

	if (header->last_sample_unnoted && !header->anchor_is_exact)
		header->anchor_time = prescan_latest_time(&input);
	file->arch = recorded_arch_of(header->arch);
	header->unsupported = header->unsupported ?: file->stream.refusal;
	tracing = file->stream.tracing_data;
	if (tracing)
		header_read_formats(
			header, &(struct cursor){ .bytes = tracing->data, .size = tracing->len });
	file->losses.tick = LONGEST_TICK;
	return select_events(header, &input, file->wanted, file->shown, &file->info, error);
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
	file->frames = g_array_new(false, false, sizeof(uint64_t));
	file->deferred_chains = deferred_chains_new();
	group_counts_init(&file->counts);
	ordered_events_init(&file->queue);
	if (!begin(file, magic, error)) {
		g_prefix_error(error, "cannot read %s: ", file->path);
		g_clear_pointer(&file, perf_data_close);
	}
	return file;
}

void perf_data_close(struct perf_data *file)
{
	chunk_release(file->current.raw.chunk);
	ordered_events_clear(&file->queue);
	g_clear_pointer(&file->ring_files, ring_files_close);
	stream_clear(&file->stream);
	chunk_pool_clear(&file->pool);
	g_hash_table_unref(file->deferred_chains);
	group_counts_clear(&file->counts);
	g_array_unref(file->frames);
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

struct progress *perf_data_begin_progress(struct perf_data *file)
{
	struct progress *progress;

	if (file->stream.may_wait)
		return NULL;
	progress = progress_begin(0, "reading %s", file->path);
	stream_set_progress(&file->stream, progress);
	if (file->ring_files)
		ring_files_set_progress(file->ring_files, progress);
	return progress;
}

bool perf_data_has_aux_trace(const struct perf_data *file)
{
	return file->stream.has_aux_trace;
}

uint64_t perf_data_start_time(const struct perf_data *file)
{
	return file->start_time;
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

/* Returns false if it is malformed. */
static bool adapt_sample(struct perf_data *file, const struct held_record *held,
			 struct record *record)
{
	const struct recorded_event *event = held->event;

	record->event = event->index;
	if (held->time >= OFF_CPU_SUMS_TIME)
		record->cpu = PERF_DATA_NO_CPU;
	if (event->off_cpu && !off_cpu_sample_adapt(record, file->frames))
		return false;
	if (record->sample.cookie &&
	    !deferred_chains_complete(file->deferred_chains, event->layout.max_stack,
				      &record->sample)) {
		file->awaited_cookie = record->sample.cookie;
		record->sample.chain_cut = true;
	}
	if (file->arch != RECORDED_NATIVE)
		foreign_sample_adapt(file->arch, &event->attr, &record->sample, file->frames);

	if (file->info.sampling.events[event->index].weighs_time)
		record->sample.weight = MAX(record->sample.weight, MIN_CLOCK_PERIOD);
	if (record->sample.registers)
		repack_registers(file, event->attr.sample_regs_user, &record->sample);
	/* Beside an event with lbr stacks, plain branches would be taken for calls. */
	if (file->info.method == STACKS_LBR &&
	    !(event->attr.branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK))
		record->sample.branch_count = 0;
	return true;
}

/* Returns whether the record is one for the caller. */
static bool adapt(struct perf_data *file, const struct held_record *held, struct record *record)
{
	uint16_t misc = held->raw.header.misc;

	switch (record->kind) {
	case RECORD_SAMPLE:
		return (held->event->shown || event_has_counts(&held->event->attr)) &&
		       adapt_sample(file, held, record);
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
	if (held->time < OFF_CPU_SUMS_TIME)
		file->time = MAX(file->time, held->time);
	record->time = file->time;
	file->start_time = file->start_time ?: file->time;
	if (held->raw.header.type == PERF_RECORD_DEFERRED_CHAIN)
		deferred_chains_remove(file->deferred_chains, &held->raw);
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

/* Whether the oldest record has to go, though the next ones might have to come before it. */
static bool must_release(const struct perf_data *file)
{
	size_t chunks = file->pool.in_use +
			(file->ring_files ? ring_files_held_chunks(file->ring_files) : 0);

	return file->ended || chunks > HELD_CHUNKS_MAX || file->queue.held->len > HELD_RECORDS_MAX;
}

static bool awaits_chain(const struct perf_data *file)
{
	return !g_hash_table_contains(file->deferred_chains, &file->awaited_cookie) &&
	       !must_release(file) &&
	       !(file->stream.may_wait && file->queue.newest - file->time > PIPE_DEFERRAL_MAX);
}

static enum perf_data_state take_record(struct perf_data *file, struct record *record)
{
	for (;;) {
		if (file->awaited_cookie && !awaits_chain(file)) {
			decode(file, &file->current, record);
			file->awaited_cookie = 0;
			return PERF_DATA_RECORD;
		}
		if (!file->awaited_cookie) {
			g_clear_pointer(&file->current.raw.chunk, chunk_release);
			if (ordered_events_take(&file->queue, must_release(file), &file->current)) {
				if (decode(file, &file->current, record) && !file->awaited_cookie)
					return PERF_DATA_RECORD;
				continue;
			}
		}
		if (file->ended)
			return finish(file, record);
		if (!read_record(file))
			return PERF_DATA_WAITING;
	}
}

enum perf_data_state perf_data_next(struct perf_data *file, struct record *record)
{
	const struct recorded_event *member;
	uint64_t weight;

	while (!(member = group_counts_next(&file->counts, &file->header, &weight))) {
		enum perf_data_state state = take_record(file, record);

		if (state != PERF_DATA_RECORD || record->kind != RECORD_SAMPLE ||
		    !event_has_counts(&file->current.event->attr))
			return state;
		file->group_sample = *record;
		group_counts_begin(&file->counts, &file->current.event->attr, &file->current.raw,
				   record->tid);
	}
	*record = file->group_sample;
	record->event = member->index;
	record->sample.weight = weight;
	return PERF_DATA_RECORD;
}
