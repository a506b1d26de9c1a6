/*
 * The values of the fields that are kept of one sample. The collector packs them into a detail, in
 * which equal values are equal bytes, and the display unpacks them.
 */
#pragma once

#include "live/events/decoder_ops.h"
#include "live/events/tracepoint/format.h"
#include "live/events/tracepoint/syscall_names.h"

/* No record is larger, so only fields that overlap can need more. */
#define VALUES_BYTES_MAX (UINT16_MAX + 1024)

enum value_state {
	VALUE_NOT_KEPT,
	VALUE_CUT_OFF, /* the record ended before it did */
	VALUE_FAULT,   /* a probe met a pointer that cannot be followed */
	VALUE_KEPT,
};

struct field_value {
	enum value_state state;
	uint16_t size;
	const uint8_t *bytes;	   /* not aligned; a string ends with its NUL, if it had one */
	const struct frame *frame; /* of a code address, or NULL */
	enum syscall_abi abi;	   /* of a system call */
};

/* Collector thread. `kept` is by field. The detail's bytes go to `room`, of VALUES_BYTES_MAX. */
void field_values_pack(const struct event_format *format, const atomic_bool *kept,
		       const struct sample_ctx *ctx, struct payload *payload, uint8_t *buffer);

/* Display thread. `values` is by field, and points into the detail. */
void field_values_unpack(const struct event_format *format, const struct payload *payload,
			 struct field_value *values);

/* The element at a byte offset, or a scalar's value at 0, with its sign extended. */
uint64_t field_value_number(const struct field_value *value, const struct field *field,
			    unsigned int offset);
