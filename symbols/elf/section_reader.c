#include "symbols/elf/section_reader.h"

#include <libdeflate.h>
#include <zlib.h>
#include <zstd.h>

#include "config/base/compare.h"
#include "config/base/huge_pages.h"
#include "config/base/progress.h"
#include "config/base/two_threads.h"
#include "symbols/core/symbol_memory.h"
#include "symbols/fs/hang_guard.h"

#define BLOCK_BYTES (16 << 10)
/* A large unit of C++ has some 20 MB, and is gone through more than once. */
#define SLOTS_MAX 2048
#define SLOTS_MIN 256
#define INPUT_BYTES (64 << 10)
#define READ_BYTES_MAX (1 << 30)
#define ONE_THREAD_BYTES_MAX (4 << 20)
#define STRING_BYTES_MAX (1 << 20)

/* A saved state has zlib's window. The states of a large section are further apart. */
#define CHECKPOINTS_MAX 512
#define CHECKPOINT_STEP_MIN 8
#define CHECKPOINT_STEP_MAX 128
#define CHECKPOINT_BYTES (40 << 10)

struct block_cache {
	size_t slots;
	uint64_t held[SLOTS_MAX]; /* each slot's block, counted from 1 */
	GByteArray *joined;	  /* the last request that lay in several blocks */
	GHashTable *strings;	  /* by offset */
	uint64_t string_bytes;

	z_stream stream; /* it stands at the start of a block */
	GPtrArray *checkpoints;
	uint8_t input[INPUT_BYTES];
	uint8_t blocks[][BLOCK_BYTES];
};

/* A power of two. A plain section is quick to read again. */
static size_t count_slots(const struct section_reader *reader)
{
	size_t slots = SLOTS_MIN;

	while (reader->packing != SECTION_PLAIN && slots < SLOTS_MAX &&
	       slots * BLOCK_BYTES < reader->size / 16)
		slots *= 2;
	return slots;
}

/* In blocks. */
static uint64_t checkpoint_step(const struct section_reader *reader)
{
	return CLAMP(reader->size / BLOCK_BYTES / CHECKPOINTS_MAX, CHECKPOINT_STEP_MIN,
		     CHECKPOINT_STEP_MAX);
}

static bool read_packing(struct section_reader *reader)
{
	bool wide = reader->file->header.e_ident[EI_CLASS] == ELFCLASS64;
	size_t size = wide ? sizeof(Elf64_Chdr) : sizeof(Elf32_Chdr);
	union {
		Elf32_Chdr narrow;
		Elf64_Chdr wide;
	} header;

	if (reader->stored_size < size ||
	    !elf_file_copy(reader->file, reader->stored_at, &header, size))
		return false;
	reader->packing = header.wide.ch_type == ELFCOMPRESS_ZLIB ? SECTION_ZLIB : SECTION_ZSTD;
	reader->size = wide ? header.wide.ch_size : header.narrow.ch_size;
	reader->stored_at += size;
	reader->stored_size -= size;
	return header.wide.ch_type == ELFCOMPRESS_ZLIB ||
	       header.wide.ch_type == ELF_COMPRESSED_BY_ZSTD;
}

/* A .zdebug section that would have grown is left plain. */
static void read_gnu_packing(struct section_reader *reader)
{
	struct __attribute__((packed)) {
		char magic[4];
		uint64_t size;
	} header;

	if (reader->stored_size < sizeof(header) ||
	    !elf_file_copy(reader->file, reader->stored_at, &header, sizeof(header)) ||
	    memcmp(header.magic, "ZLIB", sizeof(header.magic)))
		return;
	reader->packing = SECTION_ZLIB;
	reader->size = GUINT64_FROM_BE(header.size);
	reader->stored_at += sizeof(header);
	reader->stored_size -= sizeof(header);
}

bool section_reader_open(struct section_reader *reader, const struct elf_file *file,
			 const GElf_Shdr *header, const char *name)
{
	FS_HANG_GUARD(file->status.st_dev);

	*reader = (struct section_reader){};
	if (header->sh_type == SHT_NOBITS)
		return true;
	reader->file = file;
	reader->stored_at = header->sh_offset;
	reader->size = reader->stored_size = header->sh_size;
	if (!file->memory && fstat(file->fd, &reader->status))
		return false;
	if (header->sh_flags & SHF_COMPRESSED)
		return read_packing(reader);
	if (g_str_has_prefix(name, ".z"))
		read_gnu_packing(reader);
	return true;
}

struct section_reader section_reader_of(struct cursor bytes)
{
	return (struct section_reader){ .size = bytes.bytes ? bytes.size : 0,
					.bytes = bytes.bytes };
}

void section_reader_clear(struct section_reader *reader)
{
	struct block_cache *cache = reader->cache;

	if (cache) {
		inflateEnd(&cache->stream);
		g_ptr_array_unref(cache->checkpoints);
		g_hash_table_unref(cache->strings);
		g_byte_array_unref(cache->joined);
		g_free(cache);
	}
	if (reader->owns_bytes)
		g_free((void *)reader->bytes);
	*reader = (struct section_reader){};
}

uint64_t section_reader_memory(const struct section_reader *reader)
{
	uint64_t checkpoints = reader->size / BLOCK_BYTES / checkpoint_step(reader) + 1;
	uint64_t loaded = reader->owns_bytes ? reader->size : 0;

	if (!reader->cache && (reader->bytes || !reader->size))
		return loaded;
	return loaded + MIN(reader->size, count_slots(reader) * BLOCK_BYTES) +
	       (reader->packing == SECTION_ZLIB ? checkpoints * CHECKPOINT_BYTES : 0) +
	       (reader->cache ? reader->cache->string_bytes + reader->cache->joined->len : 0);
}

/* A file that is written in place would mix two programs. Its time changes before its bytes do. */
static bool read_stored(const struct section_reader *reader, uint64_t offset, void *bytes,
			size_t size)
{
	const struct elf_file *file = reader->file;
	FS_HANG_GUARD(file->status.st_dev);
	struct stat now;

	for (size_t done = 0; done < size; done += READ_BYTES_MAX)
		if (!elf_file_copy(file, reader->stored_at + offset + done, (char *)bytes + done,
				   MIN(size - done, READ_BYTES_MAX)))
			return false;
	return file->memory ||
	       (!fstat(file->fd, &now) && now.st_size == reader->status.st_size &&
		!memcmp(&now.st_mtim, &reader->status.st_mtim, sizeof(now.st_mtim)));
}

/* Loading a section whole. */

/* Faulting in small pages takes longer than filling them. NULL if there is no memory. */
static uint8_t *alloc_to_fill(size_t size)
{
	uint8_t *bytes = g_try_malloc(size);

	huge_pages_prefer(bytes);
	return bytes;
}

static bool unpack_zlib(const void *packed, size_t packed_size, void *bytes, size_t size)
{
	struct libdeflate_decompressor *inflater = libdeflate_alloc_decompressor();
	bool ok = inflater && libdeflate_zlib_decompress(inflater, packed, packed_size, bytes, size,
							 NULL) == LIBDEFLATE_SUCCESS;

	libdeflate_free_decompressor(inflater);
	return ok;
}

/* No packer makes its input much larger. */
static bool load_packed(const struct section_reader *reader, uint8_t *bytes)
{
	size_t size = MIN(reader->stored_size, reader->size + reader->size / 8 + BLOCK_BYTES);
	g_autofree uint8_t *packed = alloc_to_fill(size);

	if (!packed || !read_stored(reader, 0, packed, size))
		return false;
	if (reader->packing == SECTION_ZLIB)
		return unpack_zlib(packed, size, bytes, reader->size);
	return ZSTD_decompress(bytes, reader->size, packed, size) == reader->size;
}

bool section_reader_load(struct section_reader *reader)
{
	g_autofree uint8_t *bytes = NULL;

	if (reader->bytes || !reader->size)
		return true;
	bytes = alloc_to_fill(reader->size);
	if (!bytes ||
	    !(reader->packing == SECTION_PLAIN ? read_stored(reader, 0, bytes, reader->size)
					       : load_packed(reader, bytes)))
		return false;
	reader->bytes = g_steal_pointer(&bytes);
	reader->owns_bytes = true;
	return true;
}

struct loading {
	GPtrArray *readers;
	atomic_size_t next;
	atomic_bool failed;
	struct progress *progress;
};

static void *load_next_sections(void *job)
{
	struct loading *loading = job;

	for (size_t i; !loading->failed && (i = loading->next++) < loading->readers->len;) {
		struct section_reader *reader = loading->readers->pdata[i];

		if (!section_reader_load(reader))
			loading->failed = true;
		loading->progress->done += reader->size;
	}
	return NULL;
}

static int compare_sizes(const void *left, const void *right)
{
	const struct section_reader *a = *(void *const *)left, *b = *(void *const *)right;

	return compare_u64_descending(&a->size, &b->size);
}

bool section_readers_load(GPtrArray *readers)
{
	SCOPED_PROGRESS struct progress *progress = progress_begin(0, "reading DWARF");
	struct loading loading = { .readers = readers, .progress = progress };

	for (size_t i = 0; i < readers->len; i++)
		progress->total += ((struct section_reader *)readers->pdata[i])->size;
	g_ptr_array_sort(readers, compare_sizes);
	if (progress->total > ONE_THREAD_BYTES_MAX)
		run_on_two_threads(load_next_sections, &loading);
	else
		load_next_sections(&loading);
	return !loading.failed;
}

/* Reading a section in blocks. libdeflate is faster than zlib, but cannot stop halfway. */

static void checkpoint_free(void *stream)
{
	inflateEnd(stream);
	g_free(stream);
}

static struct block_cache *block_cache_new(size_t slots)
{
	struct block_cache *cache = g_malloc0(sizeof(*cache) + slots * BLOCK_BYTES);

	cache->slots = slots;
	cache->joined = g_byte_array_new();
	cache->strings = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	cache->checkpoints = g_ptr_array_new_with_free_func(checkpoint_free);
	return cache;
}

static size_t block_size(const struct section_reader *reader, uint64_t block)
{
	return MIN(reader->size - block * BLOCK_BYTES, BLOCK_BYTES);
}

static bool save_checkpoint(struct block_cache *cache)
{
	z_stream *copy = g_new0(z_stream, 1);

	g_ptr_array_add(cache->checkpoints, copy);
	return inflateCopy(copy, &cache->stream) == Z_OK;
}

/* Puts the stream at the last place before the block that it has been at. */
static bool seek_stream(struct block_cache *cache, uint64_t block, uint64_t step)
{
	uint64_t at = cache->stream.total_out;
	z_stream *nearest;

	/* The checksum comes only at the end, when the bytes have long been used. */
	if (!cache->checkpoints->len)
		return inflateInit(&cache->stream) == Z_OK &&
		       inflateValidate(&cache->stream, false) == Z_OK;
	nearest = cache->checkpoints->pdata[MIN(block / step, cache->checkpoints->len - 1)];
	if (nearest->total_out <= at && at <= block * BLOCK_BYTES)
		return true;
	inflateEnd(&cache->stream);
	if (inflateCopy(&cache->stream, nearest) != Z_OK)
		return false;
	cache->stream.avail_in = 0;
	return true;
}

static bool inflate_next(const struct section_reader *reader, uint8_t *output, size_t size)
{
	z_stream *stream = &reader->cache->stream;
	int result = Z_OK;

	stream->next_out = output;
	stream->avail_out = size;
	while (stream->avail_out && result == Z_OK) {
		if (!stream->avail_in) {
			stream->next_in = reader->cache->input;
			stream->avail_in = MIN(reader->stored_size - stream->total_in, INPUT_BYTES);
			if (!read_stored(reader, stream->total_in, stream->next_in,
					 stream->avail_in))
				return false;
		}
		result = inflate(stream, Z_NO_FLUSH);
	}
	return !stream->avail_out && (result == Z_OK || result == Z_STREAM_END);
}

static bool inflate_block(struct section_reader *reader, uint64_t wanted)
{
	struct block_cache *cache = reader->cache;
	uint64_t step = checkpoint_step(reader);

	if (!seek_stream(cache, wanted, step))
		return false;
	for (uint64_t block = cache->stream.total_out / BLOCK_BYTES; block <= wanted; block++) {
		if (block == cache->checkpoints->len * step && !save_checkpoint(cache))
			return false;
		cache->held[block % cache->slots] = block + 1;
		if (!inflate_next(reader, cache->blocks[block % cache->slots],
				  block_size(reader, block)))
			return false;
	}
	return true;
}

/* From `offset` to the end of its block. */
static struct cursor block_at(struct section_reader *reader, uint64_t offset)
{
	uint64_t block = offset / BLOCK_BYTES, slot;
	size_t size = block_size(reader, block);
	struct block_cache *cache;

	if (!reader->cache)
		reader->cache = block_cache_new(count_slots(reader));
	cache = reader->cache;
	slot = block & (cache->slots - 1);
	if (!reader->failed && cache->held[slot] != block + 1) {
		reader->failed = reader->packing == SECTION_PLAIN
					 ? !read_stored(reader, block * BLOCK_BYTES,
							cache->blocks[slot], size)
					 : !inflate_block(reader, block);
		cache->held[slot] = block + 1;
	}
	reader->last_block = (struct cursor){ cache->blocks[slot], reader->failed ? 0 : size,
					      block * BLOCK_BYTES, false };
	if (reader->failed)
		return (struct cursor){};
	return (struct cursor){ .bytes = cache->blocks[slot] + offset % BLOCK_BYTES,
				.size = size - offset % BLOCK_BYTES };
}

struct cursor section_reader_fetch(struct section_reader *reader, uint64_t offset, uint64_t size)
{
	struct cursor part = block_at(reader, offset);
	GByteArray *joined = reader->cache->joined;

	size = MIN(MIN(size, reader->size - offset), ELF_SECTION_MAX);
	if (size <= part.size)
		return part;
	g_byte_array_set_size(joined, 0);
	while (joined->len < size && (part = block_at(reader, offset + joined->len)).size)
		g_byte_array_append(joined, part.bytes, MIN(part.size, size - joined->len));
	return (struct cursor){ .bytes = joined->data, .size = joined->len };
}

const char *section_reader_string(struct section_reader *reader, uint64_t offset)
{
	struct cursor text;
	char *string;

	if (reader->cache &&
	    (string = g_hash_table_lookup(reader->cache->strings, GSIZE_TO_POINTER(offset))))
		return string;
	for (uint64_t size = 1;; size = 2 * text.size) {
		text = section_reader_at(reader, offset, size);
		if (text.size && memchr(text.bytes, 0, MIN(text.size, STRING_BYTES_MAX)))
			break;
		if (text.size < size || text.size >= STRING_BYTES_MAX)
			return NULL;
	}
	if (reader->bytes || !reader->cache)
		return (const char *)text.bytes;
	string = g_strdup((const char *)text.bytes);
	g_hash_table_insert(reader->cache->strings, GSIZE_TO_POINTER(offset), string);
	reader->cache->string_bytes += strlen(string) + HASH_ENTRY_BYTES;
	return string;
}
