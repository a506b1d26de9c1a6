/*
 * Reads any part of an ELF section, inflated, without holding all of it: through a cache of blocks,
 * and with zlib from the nearest of the inflater's saved states. A section can be loaded whole too.
 * All zeros is an empty section. One thread at a time.
 */
#pragma once

#include "symbols/elf/elf_file.h"

enum section_packing {
	SECTION_PLAIN,
	SECTION_ZLIB,
	SECTION_ZSTD, /* it can only be loaded whole, since zstd's state cannot be saved */
};

struct section_reader {
	uint64_t size;	      /* inflated */
	const uint8_t *bytes; /* NULL unless it is whole in memory */
	bool owns_bytes;
	bool failed; /* a part could not be read, or the file has changed */

	const struct elf_file *file;
	struct stat status;
	enum section_packing packing;
	uint64_t stored_at;
	uint64_t stored_size;
	struct block_cache *cache;
	struct cursor last_block; /* `at` is its offset in the section */
};

/* Reads only its size. Until it is loaded, `file` must stay open. False if it is damaged. */
bool section_reader_open(struct section_reader *reader, const struct elf_file *file,
			 const GElf_Shdr *header, const char *name);

/* The bytes stay the caller's. */
struct section_reader section_reader_of(struct cursor bytes);
void section_reader_clear(struct section_reader *reader);

/* Check its size first. */
bool section_reader_load(struct section_reader *reader);

/* The same for several, on two threads if they are large. It reorders the array. */
bool section_readers_load(GPtrArray *readers);

/* The memory that it has now, or may come to have for its cache. */
uint64_t section_reader_memory(const struct section_reader *reader);

struct cursor section_reader_fetch(struct section_reader *reader, uint64_t offset, uint64_t size);

/*
 * The bytes from `offset` on: at least `size` of them, unless the section ends or has failed. They
 * last until the reader's next use.
 */
static inline struct cursor section_reader_at(struct section_reader *reader, uint64_t offset,
					      uint64_t size)
{
	uint64_t within = offset - reader->last_block.at;

	if (offset >= reader->size)
		return (struct cursor){};
	if (reader->bytes)
		return (struct cursor){ .bytes = reader->bytes + offset,
					.size = reader->size - offset };
	if (within < reader->last_block.size && size <= reader->last_block.size - within)
		return (struct cursor){ .bytes = reader->last_block.bytes + within,
					.size = reader->last_block.size - within };
	return section_reader_fetch(reader, offset, size);
}

/* The string at an offset, or NULL. It lives with the reader. */
const char *section_reader_string(struct section_reader *reader, uint64_t offset);
