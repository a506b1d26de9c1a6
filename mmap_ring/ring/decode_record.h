/*
 * The decoder turns the bytes of one perf_event record into a struct record. It is a pure function
 * of the event's layout and the bytes, and trusts none of the bytes. Any thread.
 */
#pragma once

#include "mmap_ring/perf_event_abi.h"
#include "mmap_ring/record.h"

/* All of an event's attributes that shape its records. */
struct record_layout {
	uint64_t sample_type;
	uint64_t read_format;
	uint64_t period;	/* the weight of a sample that states none */
	uint32_t max_stack;	/* frames at which the kernel ends a chain */
	uint8_t user_registers; /* how many */
	bool may_have_dump;	/* see decode_allow_dump() */
	bool frame_registers;	/* they are those of arch_frame_register_mask() */
	uint8_t interrupt_registers;
	bool link_register;   /* it is the only one of those */
	uint8_t trailer_size; /* of the ids that end every record but a sample */
	uint8_t sample_time;  /* offset of the time in a sample; 0: none */
	uint8_t trailer_time; /* the same in other records, back from their end */
	bool branch_index;
	bool branch_counters;
	bool build_ids;
};

/* `default_max_stack` is the kernel's limit for an event that sets none. */
struct record_layout decode_layout(const struct perf_event_attr *attr, uint32_t default_max_stack);

/* For a ring of plain samples, some of which also have all registers and a stack dump. */
void decode_allow_dump(struct record_layout *layout);

enum decoded {
	DECODED_RECORD,
	DECODED_OVERFLOW,   /* the ring had no room for `count` records */
	DECODED_THROTTLE,   /* `count` is the id of the event that stopped */
	DECODED_UNTHROTTLE, /* or that went on */
	DECODED_OTHER,	    /* of no interest */
	DECODED_MALFORMED,
};

/*
 * `bytes` is aligned to 8. Time, pid, tid and cpu keep their values if the record does not give
 * them; `kind` is set only with DECODED_RECORD.
 */
enum decoded decode_record(const struct record_layout *layout, const void *bytes, size_t size,
			   struct record *record);

/* The header, an address, a word of other fields, and the longest name. */
#define KSYMBOL_BODY_MAX (24 + 512)

/*
 * The size of a KSYMBOL, BPF_EVENT or TEXT_POKE record also counts a trailer for each listener that
 * the kernel served before, so the record may end in stale bytes of the ring. This is where a
 * KSYMBOL's own trailer ends. It reads no more than KSYMBOL_BODY_MAX bytes.
 */
size_t decode_ksymbol_size(const struct record_layout *layout,
			   const struct perf_event_header *header, const void *bytes);

/*
 * Where a record holds its time, so that it can be sorted before it is decoded; 0: nowhere. `bytes`
 * are read only of a KSYMBOL.
 */
static inline size_t decode_time_offset(const struct record_layout *layout,
					const struct perf_event_header *header, const void *bytes)
{
	size_t size = header->size;

	if (header->type == PERF_RECORD_SAMPLE)
		return layout->sample_time < size ? layout->sample_time : 0;
	if (header->type == PERF_RECORD_BPF_EVENT || header->type == PERF_RECORD_TEXT_POKE)
		return 0;
	if (header->type == PERF_RECORD_KSYMBOL)
		size = decode_ksymbol_size(layout, header, bytes);
	return layout->trailer_time && layout->trailer_time < size ? size - layout->trailer_time
								   : 0;
}
