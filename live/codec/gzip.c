#include "live/codec/gzip.h"

#define ZLIB_CONST
#include <stdint.h>
#include <zlib.h>

#define GZIP_WINDOW (16 + MAX_WBITS)
#define CHUNK (1 << 14)

struct gzip {
	z_stream stream;
	GByteArray *packed;
};

/* Like all of ktop's allocations it cannot fail, so zlib cannot either. */
static void *allocate(void *opaque G_GNUC_UNUSED, unsigned int count, unsigned int size)
{
	return g_malloc0_n(count, size);
}

static void release(void *opaque G_GNUC_UNUSED, void *memory)
{
	g_free(memory);
}

struct gzip *gzip_new(void)
{
	struct gzip *gzip = g_new(struct gzip, 1);

	*gzip = (struct gzip){ { .zalloc = allocate, .zfree = release }, g_byte_array_new() };
	deflateInit2(&gzip->stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, GZIP_WINDOW, MAX_MEM_LEVEL,
		     Z_DEFAULT_STRATEGY);
	return gzip;
}

void gzip_free(struct gzip *gzip)
{
	deflateEnd(&gzip->stream);
	g_byte_array_unref(gzip->packed);
	g_free(gzip);
}

static void drain(z_stream *stream, int flush, GByteArray *packed)
{
	uint8_t chunk[CHUNK];

	do {
		stream->next_out = chunk;
		stream->avail_out = sizeof(chunk);
		deflate(stream, flush);
		g_byte_array_append(packed, chunk, sizeof(chunk) - stream->avail_out);
	} while (!stream->avail_out);
	stream->next_out = NULL;
}

void gzip_add(struct gzip *gzip, GBytes *plain)
{
	gzip->stream.next_in = g_bytes_get_data(plain, NULL);
	gzip->stream.avail_in = g_bytes_get_size(plain);
	drain(&gzip->stream, Z_NO_FLUSH, gzip->packed);
}

GBytes *gzip_checkpoint(struct gzip *gzip)
{
	/*
	 * A flush ends on a byte, after which a file needs only an empty last block and the sums.
	 */
	static const uint8_t last_block[] = { 0x03, 0x00 };
	const uint32_t sums[] = { GUINT32_TO_LE(gzip->stream.adler),
				  GUINT32_TO_LE(gzip->stream.total_in) };
	GByteArray *file;

	drain(&gzip->stream, Z_SYNC_FLUSH, gzip->packed);
	file = g_byte_array_sized_new(gzip->packed->len + sizeof(last_block) + sizeof(sums));
	g_byte_array_append(file, gzip->packed->data, gzip->packed->len);
	g_byte_array_append(file, last_block, sizeof(last_block));
	g_byte_array_append(file, (const uint8_t *)sums, sizeof(sums));
	return g_byte_array_free_to_bytes(file);
}

GBytes *gzip_pack(GBytes *plain)
{
	struct gzip *gzip = gzip_new();
	GBytes *file;

	gzip_add(gzip, plain);
	drain(&gzip->stream, Z_FINISH, gzip->packed);
	file = g_bytes_new(gzip->packed->data, gzip->packed->len);
	gzip_free(gzip);
	return file;
}
