#include "mmap_ring/ring/decode_record.h"

#include <glib.h>
#include <string.h>
#include <sys/sysmacros.h>

#include "mmap_ring/sys/arch.h"

#define WORD sizeof(uint64_t)

/* Fields of one word each. */
#define EVENT_IDS (PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID)
#define FROM_TRAILER_TIME (PERF_SAMPLE_TIME | EVENT_IDS | PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER)
#define TRAILER (PERF_SAMPLE_TID | FROM_TRAILER_TIME)

/*
 * Unlike config/base/cursor.h, this cursor steps by aligned words. That is all that the kernel
 * writes, and it is cheap enough for every sample. Reading past the end yields zeros and sets
 * `overrun`, so that callers check only once.
 */
struct word_cursor {
	const uint64_t *at;
	const uint64_t *end;
	bool overrun;
};

static inline const uint64_t *take_words(struct word_cursor *cursor, uint64_t count)
{
	const uint64_t *words = cursor->at;

	if (G_UNLIKELY(count > (uint64_t)(cursor->end - cursor->at))) {
		cursor->overrun = true;
		return NULL;
	}
	cursor->at += count;
	return words;
}

static inline uint64_t take_word(struct word_cursor *cursor)
{
	const uint64_t *word = take_words(cursor, 1);

	return word ? *word : 0;
}

struct halves {
	uint32_t first;
	uint32_t second;
};

static inline struct halves take_halves(struct word_cursor *cursor)
{
	uint64_t word = take_word(cursor);
	struct halves halves;

	memcpy(&halves, &word, sizeof(halves));
	return halves;
}

/* A length that no record could hold is cut to one that still overruns but cannot overflow. */
static inline uint64_t take_length(struct word_cursor *cursor)
{
	uint64_t length = take_word(cursor);

	return MIN(length, UINT32_MAX);
}

static inline const void *take_bytes(struct word_cursor *cursor, uint64_t size)
{
	return take_words(cursor, (size + WORD - 1) / WORD);
}

static inline void take_task(struct word_cursor *cursor, struct record *record)
{
	struct halves ids = take_halves(cursor);

	record->pid = ids.first;
	record->tid = ids.second;
}

/* Skips a word for each bit. */
static inline void skip_fields(struct word_cursor *cursor, uint64_t fields)
{
	for (; fields; fields &= fields - 1)
		take_words(cursor, 1);
}

/* The fields that a sample and a trailer have in common and in the same order. */
static inline void take_origin(struct word_cursor *cursor, uint64_t type, struct record *record)
{
	if (type & PERF_SAMPLE_TID)
		take_task(cursor, record);
	if (type & PERF_SAMPLE_TIME)
		record->time = take_word(cursor);
	if (type & PERF_SAMPLE_ADDR)
		record->sample.address = take_word(cursor);
	skip_fields(cursor, type & EVENT_IDS);
	if (type & PERF_SAMPLE_CPU)
		record->cpu = take_halves(cursor).first;
}

/* Any record but a sample. */
struct sideband_record {
	struct word_cursor body; /* what follows the header */
	const struct record_layout *layout;
	struct perf_event_header header;
};

/* Fields of one word each. */
#define BEFORE_SAMPLE_TIME (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID)
#define ONE_WORD_HEAD (TRAILER | PERF_SAMPLE_IP | PERF_SAMPLE_ADDR | PERF_SAMPLE_PERIOD)
#define PAGE_SIZES (PERF_SAMPLE_DATA_PAGE_SIZE | PERF_SAMPLE_CODE_PAGE_SIZE)

static void skip_counts(struct word_cursor *cursor, uint64_t format)
{
	uint64_t events = format & PERF_FORMAT_GROUP ? take_length(cursor) : 1;
	int extras = __builtin_popcountll(format & (PERF_FORMAT_ID | PERF_FORMAT_LOST));

	skip_fields(cursor,
		    format & (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING));
	take_words(cursor, events * (1 + extras));
}

/* The data begins in the same word as its 32-bit size. */
static void take_raw(struct word_cursor *cursor, struct sample_record *sample)
{
	sample->raw = (const uint8_t *)cursor->at + sizeof(uint32_t);
	sample->raw_size = take_halves(cursor).first;
	take_words(cursor, (sizeof(uint32_t) + (uint64_t)sample->raw_size - 1) / WORD);
}

static void take_branches(struct word_cursor *cursor, const struct record_layout *layout,
			  struct sample_record *sample)
{
	uint64_t count = take_length(cursor);

	take_words(cursor, layout->branch_index);
	sample->branch_count = count;
	sample->branches = take_bytes(cursor, count * sizeof(*sample->branches));
	take_words(cursor, layout->branch_counters * count);
}

/* Of Linux 6.19. A cookie follows it. */
#define CONTEXT_USER_DEFERRED ((uint64_t)-640)

/* A callchain is runs of addresses, each after a PERF_CONTEXT_* marker. */
static void take_chains(struct word_cursor *cursor, const struct record_layout *layout,
			struct sample_record *sample)
{
	uint64_t count = take_word(cursor);
	const uint64_t *entries = take_words(cursor, count);
	uint32_t frames = 0;

	for (uint64_t i = 0; entries && i < count;) {
		uint64_t marker = entries[i] >= PERF_CONTEXT_MAX ? entries[i++] : 0;
		struct address_chain run = { .addresses = &entries[i] };

		/* User code controls its frames, so nothing after its marker is a marker. */
		if (marker == PERF_CONTEXT_USER)
			run.count = count - i;
		while (i + run.count < count && run.addresses[run.count] < PERF_CONTEXT_MAX)
			run.count++;
		if (marker == CONTEXT_USER_DEFERRED && run.count)
			sample->cookie = run.addresses[0];
		else if (marker == PERF_CONTEXT_KERNEL)
			sample->kernel_chain = run;
		else if (marker == PERF_CONTEXT_USER)
			sample->user_chain = run;
		frames += run.count;
		i += run.count;
	}
	sample->chain_cut = frames >= layout->max_stack;
}

static void take_registers(struct word_cursor *cursor, const struct record_layout *layout,
			   struct sample_record *sample)
{
	uint64_t abi = take_word(cursor);

	if (abi == PERF_SAMPLE_REGS_ABI_NONE)
		return;
	sample->compat = abi == PERF_SAMPLE_REGS_ABI_32;
	sample->registers = take_words(cursor, layout->user_registers);
	sample->frame_registers = layout->frame_registers;
}

static void take_stack(struct word_cursor *cursor, struct sample_record *sample)
{
	sample->stack_room = take_length(cursor);
	if (!sample->stack_room)
		return;
	sample->stack = take_bytes(cursor, sample->stack_room);
	sample->stack_size = take_length(cursor);
	cursor->overrun |= sample->stack_size > sample->stack_room;
}

static void take_sample_body(struct word_cursor *cursor, const struct record_layout *layout,
			     struct sample_record *sample)
{
	uint64_t type = layout->sample_type;

	if (type & PERF_SAMPLE_READ)
		skip_counts(cursor, layout->read_format);
	if (type & PERF_SAMPLE_CALLCHAIN)
		take_chains(cursor, layout, sample);
	if (type & PERF_SAMPLE_RAW)
		take_raw(cursor, sample);
	if (type & PERF_SAMPLE_BRANCH_STACK)
		take_branches(cursor, layout, sample);
	if (type & PERF_SAMPLE_REGS_USER)
		take_registers(cursor, layout, sample);
	if (type & PERF_SAMPLE_STACK_USER)
		take_stack(cursor, sample);
	if (type & PERF_SAMPLE_WEIGHT)
		sample->latency = take_word(cursor);
	else if (type & PERF_SAMPLE_WEIGHT_STRUCT)
		sample->latency = (uint32_t)take_word(cursor); /* var1_dw */
	if (type & PERF_SAMPLE_DATA_SRC)
		sample->data_source = take_word(cursor);
	skip_fields(cursor, type & PERF_SAMPLE_TRANSACTION);
	if ((type & PERF_SAMPLE_REGS_INTR) && take_word(cursor) != PERF_SAMPLE_REGS_ABI_NONE) {
		if (layout->link_register)
			sample->link = take_word(cursor);
		else
			take_words(cursor, layout->interrupt_registers);
	}
	skip_fields(cursor, type & PERF_SAMPLE_PHYS_ADDR);
	if (type & PERF_SAMPLE_CGROUP)
		sample->cgroup = take_word(cursor);
	skip_fields(cursor, type & PAGE_SIZES);
	if (type & PERF_SAMPLE_AUX)
		take_bytes(cursor, take_length(cursor));
}

static enum sample_mode mode_of(uint16_t misc)
{
	uint16_t mode = misc & PERF_RECORD_MISC_CPUMODE_MASK;

	if (mode == PERF_RECORD_MISC_USER)
		return SAMPLE_USER;
	return mode == PERF_RECORD_MISC_KERNEL ? SAMPLE_KERNEL : SAMPLE_GUEST;
}

static enum decoded decode_sample(struct word_cursor cursor, const struct record_layout *layout,
				  uint16_t misc, struct record *record)
{
	/* gcc clears a struct this large with `rep stos`, which is as slow as all the rest. */
	static const struct sample_record blank = { .ticks = 1 };
	struct sample_record *sample = &record->sample;
	uint64_t type = layout->sample_type;

	record->kind = RECORD_SAMPLE;
	memcpy(sample, &blank, sizeof(blank));
	sample->mode = mode_of(misc);
	skip_fields(&cursor, type & PERF_SAMPLE_IDENTIFIER);
	if (type & PERF_SAMPLE_IP)
		sample->ip = take_word(&cursor);
	take_origin(&cursor, type, record);
	sample->weight = type & PERF_SAMPLE_PERIOD ? take_word(&cursor) : layout->period;
	if (layout->may_have_dump && cursor.end - cursor.at > !!(type & PERF_SAMPLE_CGROUP)) {
		take_registers(&cursor, layout, sample);
		take_stack(&cursor, sample);
	}
	if (type & ~(uint64_t)ONE_WORD_HEAD)
		take_sample_body(&cursor, layout, sample);
	return cursor.overrun ? DECODED_MALFORMED : DECODED_RECORD;
}

#define BUILD_ID_LIMIT 20

static const char *take_string(struct word_cursor *cursor)
{
	const char *string = (const char *)cursor->at;

	return take_bytes(cursor, strnlen(string, (cursor->end - cursor->at) * WORD) + 1);
}

static void take_build_id(struct word_cursor *cursor, struct mmap_record *mmap)
{
	const uint8_t *field = take_bytes(cursor, sizeof(uint32_t) + BUILD_ID_LIMIT);

	if (field && field[0] <= BUILD_ID_LIMIT) {
		mmap->build_id_size = field[0];
		mmap->build_id = field + sizeof(uint32_t);
	}
}

static void take_inode(struct word_cursor *cursor, struct mmap_record *mmap)
{
	struct halves device = take_halves(cursor);

	mmap->device = makedev(device.first, device.second);
	mmap->inode = take_word(cursor);
	mmap->inode_generation = take_word(cursor);
}

static enum decoded decode_mmap(struct sideband_record *sideband, struct record *record)
{
	struct mmap_record *mmap = &record->mmap;
	struct word_cursor *body = &sideband->body;
	uint16_t misc = sideband->header.misc;

	record->kind = RECORD_MMAP;
	take_task(body, record);
	*mmap = (struct mmap_record){ .start = take_word(body) };
	mmap->length = take_word(body);
	mmap->offset = take_word(body);
	if (sideband->header.type == PERF_RECORD_MMAP2) {
		/* Some kernels leak the flag from another listener that did ask for build ids. */
		if (sideband->layout->build_ids && (misc & PERF_RECORD_MISC_MMAP_BUILD_ID))
			take_build_id(body, mmap);
		else
			take_inode(body, mmap);
		take_words(body, 1); /* protection and flags */
	}
	mmap->path = take_string(body);
	mmap->data = misc & PERF_RECORD_MISC_MMAP_DATA;
	return DECODED_RECORD;
}

static enum decoded decode_comm(struct sideband_record *sideband, struct record *record)
{
	record->kind = RECORD_COMM;
	take_task(&sideband->body, record);
	record->comm.name = take_string(&sideband->body);
	record->comm.exec = sideband->header.misc & PERF_RECORD_MISC_COMM_EXEC;
	return DECODED_RECORD;
}

static enum decoded decode_task(struct sideband_record *sideband, struct record *record)
{
	struct halves pids = take_halves(&sideband->body);
	struct halves tids = take_halves(&sideband->body);

	record->kind = sideband->header.type == PERF_RECORD_FORK ? RECORD_FORK : RECORD_EXIT;
	record->pid = pids.first;
	record->tid = tids.first;
	record->fork = (struct fork_record){ .parent_pid = pids.second, .parent_tid = tids.second };
	take_words(&sideband->body, 1); /* the time again */
	return DECODED_RECORD;
}

static enum decoded decode_ksymbol(struct sideband_record *sideband, struct record *record)
{
	uint64_t start = take_word(&sideband->body);
	uint64_t word = take_word(&sideband->body);
	struct {
		uint32_t length;
		uint16_t type;
		uint16_t flags;
	} fields;

	memcpy(&fields, &word, sizeof(fields));
	record->kind = RECORD_KSYMBOL;
	record->ksymbol = (struct ksymbol_record){
		.start = start,
		.length = fields.length,
		.bpf = fields.type == PERF_RECORD_KSYMBOL_TYPE_BPF,
		.removed = fields.flags & PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER,
		.name = take_string(&sideband->body),
	};
	return DECODED_RECORD;
}

size_t decode_ksymbol_size(const struct record_layout *layout,
			   const struct perf_event_header *header, const void *bytes)
{
	size_t name = 3 * WORD, limit = MIN(header->size, KSYMBOL_BODY_MAX), end;

	if (limit <= name)
		return header->size;
	end = name + strnlen((const char *)bytes + name, limit - name);
	return MIN(header->size, (end / WORD + 1) * WORD + layout->trailer_size);
}

static enum decoded decode_cgroup(struct sideband_record *sideband, struct record *record)
{
	record->kind = RECORD_CGROUP;
	record->cgroup.id = take_word(&sideband->body);
	record->cgroup.path = take_string(&sideband->body);
	return DECODED_RECORD;
}

static enum decoded decode_switch(struct sideband_record *sideband, struct record *record)
{
	struct halves other = { -1, -1 };

	if (sideband->header.type == PERF_RECORD_SWITCH_CPU_WIDE)
		other = take_halves(&sideband->body);
	record->kind = RECORD_SWITCH;
	record->switched = (struct switch_record){
		.out = sideband->header.misc & PERF_RECORD_MISC_SWITCH_OUT,
		.preempted = sideband->header.misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT,
		.other_pid = other.first,
		.other_tid = other.second,
	};
	return DECODED_RECORD;
}

static enum decoded decode_overflow(struct sideband_record *sideband, struct record *record)
{
	take_words(&sideband->body, 1); /* id */
	record->count = take_word(&sideband->body);
	return DECODED_OVERFLOW;
}

static enum decoded decode_lost_samples(struct sideband_record *sideband, struct record *record)
{
	record->kind = RECORD_LOST_SAMPLES;
	record->full_since = record->full_until = 0;
	record->dropped = false;
	record->count = take_word(&sideband->body);
	return DECODED_RECORD;
}

static enum decoded decode_throttle(struct sideband_record *sideband, struct record *record)
{
	take_words(&sideband->body, 2); /* the time again, and an id shared with inherited events */
	record->count = take_word(&sideband->body);
	return sideband->header.type == PERF_RECORD_THROTTLE ? DECODED_THROTTLE
							     : DECODED_UNTHROTTLE;
}

static enum decoded (*const decoders[])(struct sideband_record *sideband, struct record *record) = {
	[PERF_RECORD_MMAP] = decode_mmap,
	[PERF_RECORD_MMAP2] = decode_mmap,
	[PERF_RECORD_COMM] = decode_comm,
	[PERF_RECORD_FORK] = decode_task,
	[PERF_RECORD_EXIT] = decode_task,
	[PERF_RECORD_KSYMBOL] = decode_ksymbol,
	[PERF_RECORD_CGROUP] = decode_cgroup,
	[PERF_RECORD_SWITCH] = decode_switch,
	[PERF_RECORD_SWITCH_CPU_WIDE] = decode_switch,
	[PERF_RECORD_LOST] = decode_overflow,
	[PERF_RECORD_LOST_SAMPLES] = decode_lost_samples,
	[PERF_RECORD_THROTTLE] = decode_throttle,
	[PERF_RECORD_UNTHROTTLE] = decode_throttle,
};

static enum decoded sideband_record_decode(struct sideband_record *sideband, struct record *record)
{
	const struct record_layout *layout = sideband->layout;
	struct word_cursor trailer = sideband->body;
	uint32_t type = sideband->header.type;
	enum decoded decoded;

	if (type >= G_N_ELEMENTS(decoders) || !decoders[type])
		return DECODED_OTHER;
	if (sideband->header.size < sizeof(sideband->header) + layout->trailer_size)
		return DECODED_MALFORMED;
	trailer.at = sideband->body.end -= layout->trailer_size / WORD;
	if (layout->trailer_size)
		take_origin(&trailer, layout->sample_type & TRAILER, record);
	decoded = decoders[type](sideband, record);
	return sideband->body.overrun ? DECODED_MALFORMED : decoded;
}

enum decoded decode_record(const struct record_layout *layout, const void *bytes, size_t size,
			   struct record *record)
{
	const uint64_t *words = bytes;
	struct perf_event_header header;
	struct word_cursor body;

	if (size < sizeof(header))
		return DECODED_MALFORMED;
	memcpy(&header, bytes, sizeof(header));
	if (header.size < sizeof(header) || header.size > size || header.size % WORD)
		return DECODED_MALFORMED;
	if (G_UNLIKELY(header.type == PERF_RECORD_KSYMBOL))
		header.size = decode_ksymbol_size(layout, &header, bytes);
	body = (struct word_cursor){ .at = words + 1, .end = words + header.size / WORD };
	if (G_LIKELY(header.type == PERF_RECORD_SAMPLE))
		return decode_sample(body, layout, header.misc, record);
	return sideband_record_decode(&(struct sideband_record){ body, layout, header }, record);
}

static uint8_t size_of_fields(uint64_t fields)
{
	return __builtin_popcountll(fields) * WORD;
}

void decode_allow_dump(struct record_layout *layout)
{
	layout->may_have_dump = true;
	layout->user_registers = __builtin_popcountll(arch_register_mask());
}

struct record_layout decode_layout(const struct perf_event_attr *attr, uint32_t default_max_stack)
{
	uint64_t type = attr->sample_type;
	uint64_t trailer = attr->sample_id_all ? type & TRAILER : 0;
	struct record_layout layout = {
		.sample_type = type,
		.read_format = attr->read_format,
		.period = attr->freq ? 1 : attr->sample_period,
		.max_stack = attr->sample_max_stack ?: default_max_stack,
		.user_registers = __builtin_popcountll(attr->sample_regs_user),
		.frame_registers = attr->sample_regs_user == arch_frame_register_mask(),
		.interrupt_registers = __builtin_popcountll(attr->sample_regs_intr),
		.link_register =
			attr->sample_regs_intr && attr->sample_regs_intr == arch_link_mask(),
		.trailer_size = size_of_fields(trailer),
		.branch_index = attr->branch_sample_type & PERF_SAMPLE_BRANCH_HW_INDEX,
		.branch_counters = attr->branch_sample_type & PERF_SAMPLE_BRANCH_COUNTERS,
		.build_ids = attr->ATTR_BUILD_ID & 1,
	};

	if (type & PERF_SAMPLE_TIME) {
		layout.sample_time = WORD + size_of_fields(type & BEFORE_SAMPLE_TIME);
		layout.trailer_time = size_of_fields(trailer & FROM_TRAILER_TIME);
	}
	return layout;
}
