/*
 * A profile.proto message that stays in its bytes. Its fields may come in any order, so one pass
 * notes where each is, and the parser decodes them as it needs them. One thread at a time.
 */
#pragma once

#include "live/codec/protobuf_wire.h"

struct byte_range {
	uint32_t from;
	uint32_t to;
};

struct pprof_value_type {
	int64_t type;
	int64_t unit;
};

struct pprof_function {
	uint64_t id;
	int64_t name; /* or else its system name */
	int64_t filename;
	int64_t start_line;
};

/* Each range has all the sample's fields of one kind, so equal bytes mean equal content. */
struct pprof_sample {
	struct byte_range stack;
	struct byte_range values;
	struct byte_range labels;
};

/* Like a GArray, without a call for each item. */
#define PPROF_LIST(type)        \
	struct {                \
		type *items;    \
		uint32_t count; \
		uint32_t room;  \
	}

struct pprof_message {
	const uint8_t *bytes;
	bool malformed; /* also set by any later reading of a range */

	PPROF_LIST(struct pprof_value_type) sample_types;
	PPROF_LIST(struct pprof_sample) samples;
	PPROF_LIST(struct byte_range) mappings;
	PPROF_LIST(struct byte_range) locations;
	PPROF_LIST(struct pprof_function) functions;
	PPROF_LIST(struct byte_range) strings;
	PPROF_LIST(int64_t) comments;
	int64_t time_nanos;
	int64_t duration_nanos;
	int64_t period;
	int64_t default_sample_type;
};

/* Of strings, functions and comments, and of the lines of all locations. */
#define PPROF_PARTS_MAX (1 << 24)

/* Fails only for a list that is past its limit. Clear the message in any case. */
bool pprof_message_index(struct pprof_message *message, const uint8_t *bytes, size_t size,
			 GError **error);
void pprof_message_clear(struct pprof_message *message);

static inline struct wire pprof_wire(struct pprof_message *message, struct byte_range range)
{
	return (struct wire){ message->bytes + range.from, message->bytes + range.to,
			      &message->malformed };
}

/* The numbers of the fields that the parser reads, as in profile.proto. */
enum {
	PPROF_SAMPLE_LOCATION_IDS = 1,
	PPROF_SAMPLE_VALUES = 2,
	PPROF_SAMPLE_LABELS = 3,

	PPROF_LOCATION_ID = 1,
	PPROF_LOCATION_MAPPING_ID = 2,
	PPROF_LOCATION_LINES = 4,

	PPROF_LINE_FUNCTION_ID = 1,
	PPROF_LINE_LINE = 2,

	PPROF_MAPPING_ID = 1,
	PPROF_MAPPING_FILENAME = 5,
	PPROF_MAPPING_BUILD_ID = 6,
};

/* For a message whose fields from 1 to below `count` are all numbers. Absent ones are 0. */
static inline void pprof_read_numbers(struct wire wire, int64_t *numbers, size_t count)
{
	memset(numbers, 0, count * sizeof(*numbers));
	for (struct wire_field field; wire_next(&wire, &field);)
		if (field.number < count)
			numbers[field.number] = (int64_t)wire_number(&field);
}

struct pprof_label {
	int64_t key;
	int64_t text;
	int64_t number;
	int64_t unit;
};

/* `labels` begins as the wire of a sample's labels. Returns false after the last. */
static inline bool pprof_next_label(struct wire *labels, struct pprof_label *label)
{
	struct wire_field field;
	int64_t numbers[5];

	if (!wire_find(labels, PPROF_SAMPLE_LABELS, &field))
		return false;
	pprof_read_numbers(wire_bytes(&field), numbers, G_N_ELEMENTS(numbers));
	*label = (struct pprof_label){ numbers[1], numbers[2], numbers[3], numbers[4] };
	return true;
}

/* Fills in a value for each sample type. Returns false if the sample has more or fewer. */
bool pprof_sample_values(struct pprof_message *message, const struct pprof_sample *sample,
			 int64_t *values);
