#include "mmap_ring/ring/decode_record.h"

#include "mmap_ring/ring/sideband_record.h"
#include "mmap_ring/sys/arch.h"

#define BRANCH_COUNTERS (1U << 19) /* PERF_SAMPLE_BRANCH_COUNTERS, of Linux 6.8 */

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

/* A chain is runs of addresses, each led by a marker that says whose they are. */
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
		if (marker == PERF_CONTEXT_KERNEL)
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
		sample->latency = (union perf_sample_weight){ take_word(cursor) }.var1_dw;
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
	struct sample_record *sample = &record->sample;
	uint64_t type = layout->sample_type;

	record->kind = RECORD_SAMPLE;
	*sample = (struct sample_record){ .ticks = 1, .mode = mode_of(misc) };
	skip_fields(&cursor, type & PERF_SAMPLE_IDENTIFIER);
	if (type & PERF_SAMPLE_IP)
		sample->ip = take_word(&cursor);
	take_origin(&cursor, type, record);
	sample->weight = type & PERF_SAMPLE_PERIOD ? take_word(&cursor) : layout->period;
	if (type & ~(uint64_t)ONE_WORD_HEAD)
		take_sample_body(&cursor, layout, sample);
	return cursor.overrun ? DECODED_MALFORMED : DECODED_RECORD;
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
	body = (struct word_cursor){ .at = words + 1, .end = words + header.size / WORD };
	if (G_LIKELY(header.type == PERF_RECORD_SAMPLE))
		return decode_sample(body, layout, header.misc, record);
	return sideband_record_decode(&(struct sideband_record){ body, layout, header }, record);
}

static uint8_t size_of_fields(uint64_t fields)
{
	return __builtin_popcountll(fields) * WORD;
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
		.branch_counters = attr->branch_sample_type & BRANCH_COUNTERS,
		.build_ids = attr->build_id,
	};

	if (type & PERF_SAMPLE_TIME) {
		layout.sample_time = WORD + size_of_fields(type & BEFORE_SAMPLE_TIME);
		layout.trailer_time = size_of_fields(trailer & FROM_TRAILER_TIME);
	}
	return layout;
}
