#include "live/codec/gunzip.h"

#include <libdeflate.h>

#include "config/base/errors.h"

#define ROOM_MIN 4096
#define DEFLATE_RATIO_MAX 1032

/* A file ends in the size of its last member, which as a rule is its only one. */
static size_t guess_size(const uint8_t *bytes, size_t size)
{
	uint32_t last = 0;

	if (size >= sizeof(last))
		memcpy(&last, bytes + size - sizeof(last), sizeof(last));
	return MAX(MIN(GUINT32_FROM_LE(last), size * DEFLATE_RATIO_MAX), ROOM_MIN);
}

GBytes *gunzip(const uint8_t *bytes, size_t size, size_t max, GError **error)
{
	struct libdeflate_decompressor *inflater = libdeflate_alloc_decompressor();
	enum libdeflate_result result = LIBDEFLATE_SUCCESS;
	size_t room = MIN(guess_size(bytes, size), max), filled = 0;
	g_autofree uint8_t *plain = g_malloc(room);

	if (!inflater)
		g_error("out of memory");
	while (size) {
		size_t taken, made;

		result = libdeflate_gzip_decompress_ex(inflater, bytes, size, plain + filled,
						       room - filled, &taken, &made);
		if (result == LIBDEFLATE_SUCCESS) {
			bytes += taken;
			size -= taken;
			filled += made;
		} else if (result == LIBDEFLATE_INSUFFICIENT_SPACE && room < max) {
			room = MIN(4 * room, max);
			plain = g_realloc(plain, room);
		} else {
			break;
		}
	}
	libdeflate_free_decompressor(inflater);
	if (result == LIBDEFLATE_SUCCESS)
		return g_bytes_new_take(g_steal_pointer(&plain), filled);
	if (result == LIBDEFLATE_INSUFFICIENT_SPACE)
		format_error(error, "it inflates to over %zu MB", max >> 20);
	else
		format_error(error, "it is cut off or damaged");
	return NULL;
}
