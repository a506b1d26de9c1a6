/* The numbers in HotSpot's compressed streams, which hold scopes and line tables. */
#pragma once

#include "config/base/cursor.h"

/* One to five bytes, of which all but the last are 192 or more. From 20 on, none is 0. */
static inline uint32_t hotspot_unsigned(struct cursor *stream, unsigned int version)
{
	uint32_t excluded = version >= 20, sum = 0;

	for (unsigned int i = 0; i < 5; i++) {
		uint32_t byte = cursor_unsigned(stream, 1);

		stream->failed |= byte < excluded;
		sum += (byte - excluded) << 6 * i;
		if (byte < 192)
			break;
	}
	return sum;
}

/* In two's complement, so that sums may wrap. */
static inline uint32_t hotspot_signed(struct cursor *stream, unsigned int version)
{
	uint32_t value = hotspot_unsigned(stream, version);

	return value >> 1 ^ -(value & 1);
}
