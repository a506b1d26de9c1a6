/*
 * Reads the fields of a protobuf message in place. A fault ends the message and sets `failed`, so a
 * parser checks once, when it is done. Any thread.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

struct wire {
	const uint8_t *at;
	const uint8_t *end;
	bool *failed;
};

enum wire_type {
	WIRE_VARINT = 0,
	WIRE_FIXED64 = 1,
	WIRE_BYTES = 2,
	WIRE_FIXED32 = 5,
};

struct wire_field {
	uint64_t number;
	enum wire_type type;
	uint64_t value;	   /* of a varint */
	struct wire bytes; /* the rest of the field after its tag and length */
};

static inline size_t wire_size(const struct wire *wire)
{
	return wire->end - wire->at;
}

static inline bool wire_fail(struct wire *wire)
{
	*wire->failed = true;
	wire->at = wire->end;
	return false;
}

static inline uint64_t wire_varint(struct wire *wire)
{
	uint64_t value = 0;

	if (G_LIKELY(wire->at < wire->end && *wire->at < 0x80))
		return *wire->at++;
	for (unsigned int shift = 0; shift < 64 && wire->at < wire->end; shift += 7) {
		uint8_t byte = *wire->at++;

		value |= (uint64_t)(byte & 0x7f) << shift;
		if (byte < 0x80)
			return value;
	}
	return wire_fail(wire);
}

/* Returns false at the end of the message. */
static inline __attribute__((always_inline)) bool wire_next(struct wire *wire,
							    struct wire_field *field)
{
	uint64_t tag, size;

	if (wire->at == wire->end)
		return false;
	tag = wire_varint(wire);
	*field = (struct wire_field){ tag >> 3, tag & 7, .bytes = *wire };
	if (G_UNLIKELY(!field->number))
		return wire_fail(wire);
	if (field->type == WIRE_VARINT) {
		field->value = wire_varint(wire);
		field->bytes.end = wire->at;
		return true;
	}
	if (field->type == WIRE_BYTES)
		size = wire_varint(wire);
	else
		size = field->type == WIRE_FIXED64   ? 8
		       : field->type == WIRE_FIXED32 ? 4
						     : UINT64_MAX;
	if (G_UNLIKELY(size > wire_size(wire)))
		return wire_fail(wire);
	field->bytes.at = wire->at;
	field->bytes.end = wire->at += size;
	return true;
}

/* These check the field's type. */
static inline uint64_t wire_number(const struct wire_field *field)
{
	if (G_UNLIKELY(field->type != WIRE_VARINT))
		*field->bytes.failed = true;
	return field->value;
}

static inline struct wire wire_bytes(struct wire_field *field)
{
	if (G_UNLIKELY(field->type != WIRE_BYTES))
		wire_fail(&field->bytes);
	return field->bytes;
}

/* The varints of a repeated field, which a writer may pack or give one by one. */
static inline struct wire wire_numbers(struct wire_field *field)
{
	return field->type == WIRE_VARINT ? field->bytes : wire_bytes(field);
}

/* Skips to the next field with that number. */
static inline __attribute__((always_inline)) bool wire_find(struct wire *wire, uint64_t number,
							    struct wire_field *field)
{
	while (wire_next(wire, field))
		if (field->number == number)
			return true;
	return false;
}
