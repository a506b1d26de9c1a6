/*
 * The values of a tracepoint's fields in one sample. The collector packs those that are wanted into
 * a payload, in which equal values are equal bytes, and the display unpacks them.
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

/* One hit of a tracepoint, for printing. */
struct tracepoint_hit {
	const struct event_format *format;
	const struct field_value *values; /* by field */
	struct symbol_cache *cache;
	GHashTable **kernel_strings; /* printk_formats, read on first need; NULL for a recording */
};

/* Collector thread. `kept` is by field. The payload's bytes go to `buffer`, of VALUES_BYTES_MAX. */
void field_values_pack(const struct event_format *format, const atomic_bool *kept,
		       const struct sample_ctx *ctx, struct payload *payload, uint8_t *buffer);

/* Display thread. `values` is by field, and points into the payload. */
void field_values_unpack(const struct event_format *format, const struct payload *payload,
			 struct field_value *values);

/* The element at a byte offset, or a scalar's value at 0, with its sign extended. */
uint64_t field_value_number(const struct field_value *value, const struct field *field,
			    unsigned int offset);

/*
 * Appends the function that a field's address lay in when it was sampled, and gives the offset from
 * its start. False while the address has no name, or if it never will. Display thread.
 */
bool field_value_append_symbol(GString *text, const struct tracepoint_hit *hit,
			       const struct field_value *value, uint64_t *offset);
