/*
 * A cursor reads little-endian bytes that cannot be trusted. A read past the end gives zero and
 * marks the cursor as failed, so a parser checks once, when it is done. Any thread.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

struct cursor {
	const uint8_t *bytes;
	uint64_t size;
	uint64_t at;
	bool failed;
};

static inline const uint8_t *cursor_take(struct cursor *cursor, uint64_t size)
{
	if (cursor->at > cursor->size || size > cursor->size - cursor->at) {
		cursor->failed = true;
		return NULL;
	}
	cursor->at += size;
	return cursor->bytes + cursor->at - size;
}

static inline uint64_t cursor_unsigned(struct cursor *cursor, unsigned int size)
{
	const uint8_t *bytes = cursor_take(cursor, size);
	uint64_t value = 0;

	if (bytes)
		memcpy(&value, bytes, size);
	return value;
}

static inline int64_t cursor_signed(struct cursor *cursor, unsigned int size)
{
	unsigned int spare = 64 - 8 * size;

	return (int64_t)(cursor_unsigned(cursor, size) << spare) >> spare;
}

static inline uint64_t cursor_leb128(struct cursor *cursor, bool is_signed)
{
	uint64_t value = 0, byte;
	unsigned int shift = 0;

	do {
		byte = cursor_unsigned(cursor, 1);
		value |= (byte & 0x7f) << shift;
		shift += 7;
	} while (byte & 0x80 && shift < 64);
	cursor->failed |= byte >> 7;
	return is_signed && byte & 0x40 && shift < 64 ? value | UINT64_MAX << shift : value;
}

static inline const char *cursor_string(struct cursor *cursor)
{
	const uint8_t *end = NULL;

	if (cursor->at < cursor->size)
		end = memchr(cursor->bytes + cursor->at, 0, cursor->size - cursor->at);
	if (!end) {
		cursor->failed = true;
		return "";
	}
	return (const char *)cursor_take(cursor, end + 1 - (cursor->bytes + cursor->at));
}
