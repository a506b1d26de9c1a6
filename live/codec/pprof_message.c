#include "live/codec/pprof_message.h"

#include "config/base/errors.h"
#include "live/codec/parsed_profile.h"

enum {
	PROFILE_SAMPLE_TYPES = 1,
	PROFILE_SAMPLES = 2,
	PROFILE_MAPPINGS = 3,
	PROFILE_LOCATIONS = 4,
	PROFILE_FUNCTIONS = 5,
	PROFILE_STRINGS = 6,
	PROFILE_TIME_NANOS = 9,
	PROFILE_DURATION_NANOS = 10,
	PROFILE_PERIOD = 12,
	PROFILE_COMMENTS = 13,
	PROFILE_DEFAULT_SAMPLE_TYPE = 14,
};

/* A clock has one more than the two of other events. */
#define SAMPLE_TYPES_MAX (2 * EVENTS_MAX + 1)

#define ROOM_MIN 64

#define APPEND(list, item)                                                                        \
	({                                                                                        \
		if (G_UNLIKELY((list).count == (list).room)) {                                    \
			(list).room = MAX(2 * (list).room, ROOM_MIN);                             \
			(list).items = g_renew(typeof(*(list).items), (list).items, (list).room); \
		}                                                                                 \
		(list).items[(list).count++] = (item);                                            \
	})

/* Appends the item, or says that the list is past its limit. */
#define ADD(list, item, max, what, error)                                            \
	((list).count == (max) ? format_error(error, "it has over %d %s", max, what) \
			       : (APPEND(list, item), true))

static struct byte_range range_of(const struct pprof_message *message, struct wire wire)
{
	return (struct byte_range){ wire.at - message->bytes, wire.end - message->bytes };
}

static struct pprof_value_type read_value_type(struct wire wire)
{
	int64_t numbers[3];

	pprof_read_numbers(wire, numbers, G_N_ELEMENTS(numbers));
	return (struct pprof_value_type){ numbers[1], numbers[2] };
}

static struct pprof_function read_function(struct wire wire)
{
	int64_t numbers[6];

	pprof_read_numbers(wire, numbers, G_N_ELEMENTS(numbers));
	return (struct pprof_function){ numbers[1], numbers[2] ?: numbers[3], numbers[4],
					numbers[5] };
}

static struct pprof_sample index_sample(const struct pprof_message *message, struct wire wire)
{
	struct byte_range ranges[PPROF_SAMPLE_LABELS + 1] = {};
	uint32_t from = wire.at - message->bytes;

	for (struct wire_field field; wire_next(&wire, &field); from = wire.at - message->bytes) {
		if (field.number < G_N_ELEMENTS(ranges)) {
			struct byte_range *range = &ranges[field.number];

			/* No field of a sample is at the start of the file. */
			*range = (struct byte_range){ range->from ?: from,
						      wire.at - message->bytes };
		}
	}
	return (struct pprof_sample){ ranges[PPROF_SAMPLE_LOCATION_IDS],
				      ranges[PPROF_SAMPLE_VALUES], ranges[PPROF_SAMPLE_LABELS] };
}

static bool add_comments(struct pprof_message *message, struct wire indexes, GError **error)
{
	while (wire_size(&indexes))
		if (!ADD(message->comments, (int64_t)wire_varint(&indexes), PPROF_PARTS_MAX,
			 "comments", error))
			return false;
	return true;
}

static bool add_field(struct pprof_message *message, struct wire_field *field, GError **error)
{
	switch (field->number) {
	case PROFILE_SAMPLE_TYPES:
		APPEND(message->sample_types, read_value_type(wire_bytes(field)));
		return message->sample_types.count <= SAMPLE_TYPES_MAX ||
		       format_error(error, "it has over %d events", EVENTS_MAX);
	case PROFILE_SAMPLES:
		return ADD(message->samples, index_sample(message, wire_bytes(field)),
			   PROFILE_ITEMS_MAX, "samples", error);
	case PROFILE_MAPPINGS:
		return ADD(message->mappings, range_of(message, wire_bytes(field)),
			   PROFILE_ITEMS_MAX, "mappings", error);
	case PROFILE_LOCATIONS:
		return ADD(message->locations, range_of(message, wire_bytes(field)),
			   PROFILE_ITEMS_MAX, "distinct frames", error);
	case PROFILE_FUNCTIONS:
		return ADD(message->functions, read_function(wire_bytes(field)), PPROF_PARTS_MAX,
			   "functions", error);
	case PROFILE_STRINGS:
		return ADD(message->strings, range_of(message, wire_bytes(field)), PPROF_PARTS_MAX,
			   "strings", error);
	case PROFILE_COMMENTS:
		return add_comments(message, wire_numbers(field), error);
	case PROFILE_TIME_NANOS:
		message->time_nanos = (int64_t)wire_number(field);
		break;
	case PROFILE_DURATION_NANOS:
		message->duration_nanos = (int64_t)wire_number(field);
		break;
	case PROFILE_PERIOD:
		message->period = (int64_t)wire_number(field);
		break;
	case PROFILE_DEFAULT_SAMPLE_TYPE:
		message->default_sample_type = (int64_t)wire_number(field);
		break;
	}
	return true;
}

bool pprof_message_index(struct pprof_message *message, const uint8_t *bytes, size_t size,
			 GError **error)
{
	struct wire wire = { bytes, bytes + size, &message->malformed };

	*message = (struct pprof_message){ .bytes = bytes };
	for (struct wire_field field; !message->malformed && wire_next(&wire, &field);)
		if (!add_field(message, &field, error))
			return false;
	message->malformed |= !message->sample_types.count || !message->strings.count ||
			      message->strings.items->from != message->strings.items->to;
	return true;
}

void pprof_message_clear(struct pprof_message *message)
{
	g_free(message->sample_types.items);
	g_free(message->samples.items);
	g_free(message->mappings.items);
	g_free(message->locations.items);
	g_free(message->functions.items);
	g_free(message->strings.items);
	g_free(message->comments.items);
}

bool pprof_sample_values(struct pprof_message *message, const struct pprof_sample *sample,
			 int64_t *values)
{
	struct wire wire = pprof_wire(message, sample->values);
	uint32_t count = 0;

	for (struct wire_field field; wire_find(&wire, PPROF_SAMPLE_VALUES, &field);) {
		for (struct wire numbers = wire_numbers(&field); wire_size(&numbers);) {
			if (count == message->sample_types.count)
				return false;
			values[count++] = (int64_t)wire_varint(&numbers);
		}
	}
	return count == message->sample_types.count;
}
