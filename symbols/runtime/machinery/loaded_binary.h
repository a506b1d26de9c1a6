/*
 * A 64-bit binary as it would lie in memory at its linked addresses, with its pointers to itself
 * relocated. Its bytes are untrusted, and all reads are bounded. Worker threads.
 */
#pragma once

#include "symbols/elf/elf_file.h"

#define POINTER_SIZE sizeof(uint64_t)

struct loaded_binary {
	uint64_t start;
	uint64_t size;
	uint8_t *bytes;
	GArray *writable; /* struct segment; includes what is read-only after relocation */
	bool is_position_independent;
};

/* False if the file is damaged, too large, or for another machine. Always clear `binary`. */
bool loaded_binary_read(struct loaded_binary *binary, const struct elf_file *file);
void loaded_binary_clear(struct loaded_binary *binary);

/* NULL unless all of the bytes are there. */
static inline uint8_t *loaded_binary_at(const struct loaded_binary *binary, uint64_t address,
					uint64_t size)
{
	uint64_t offset = address - binary->start;

	return offset < binary->size && size <= binary->size - offset ? binary->bytes + offset
								      : NULL;
}

/* The word at `address` plus `index` words, or 0 outside the binary. */
static inline uint64_t loaded_binary_word(const struct loaded_binary *binary, uint64_t address,
					  int index)
{
	const uint8_t *bytes =
		loaded_binary_at(binary, address + index * POINTER_SIZE, POINTER_SIZE);
	uint64_t word = 0;

	if (bytes)
		memcpy(&word, bytes, sizeof(word));
	return word;
}

/* The string at `address` if it is a short name, such as `sqrt` or `re.Pattern`; or NULL. */
const char *loaded_binary_name(const struct loaded_binary *binary, uint64_t address);

/* Calls `visit` with the address of each aligned word of writable data that is not 0. */
void loaded_binary_foreach_word(const struct loaded_binary *binary,
				void (*visit)(void *context, uint64_t address), void *context);
