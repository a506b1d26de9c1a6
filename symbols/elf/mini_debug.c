#include "symbols/elf/mini_debug.h"

#include <lzma.h>

#define UNPACKED_MAX (128 << 20)
/* xz -9 needs 65 MB. */
#define DECODER_MEMORY_MAX (80 << 20)
#define STEP (256 << 10)

static GBytes *unpack(const struct cursor *packed)
{
	g_autoptr(GByteArray) bytes = g_byte_array_new();
	lzma_stream stream = { .next_in = packed->bytes, .avail_in = packed->size };
	lzma_ret result = lzma_stream_decoder(&stream, DECODER_MEMORY_MAX, 0);

	while (result == LZMA_OK && stream.total_out < UNPACKED_MAX) {
		g_byte_array_set_size(bytes, stream.total_out + STEP);
		stream.next_out = bytes->data + stream.total_out;
		stream.avail_out = STEP;
		result = lzma_code(&stream, LZMA_FINISH);
	}
	g_byte_array_set_size(bytes, stream.total_out);
	lzma_end(&stream);
	return result == LZMA_STREAM_END ? g_byte_array_free_to_bytes(g_steal_pointer(&bytes))
					 : NULL;
}

struct elf_file *mini_debug_open(const struct elf_file *file)
{
	struct elf_section section;

	if (!elf_file_read(file, ".gnu_debugdata", &section))
		return NULL;
	return elf_file_from_bytes(unpack(&section.data));
}
