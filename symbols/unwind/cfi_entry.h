/*
 * An entry of .eh_frame or .debug_frame describes one function: its FDE, with what that takes from
 * its CIE. Even a stripped binary has them. Nothing here reads a file. Any thread.
 */
#pragma once

#include "symbols/elf/elf_file.h"

/* An entry that is larger counts as damaged. This bounds the work for one row. */
#define CFI_ENTRY_MAX (256 << 10)

enum cfi_dialect {
	CFI_DEBUG_FRAME,
	CFI_EH_FRAME,
	CFI_EH_FRAME_32,
};

struct cfi_entry {
	uint64_t offset; /* in its section */
	uint64_t start;
	uint64_t size;
	uint64_t code_unit;
	int64_t data_unit;
	bool signal;
	bool damaged;
	struct cursor common_program;
	struct cursor program;
};

/* False if there is none at this offset. */
bool cfi_entry_read(const struct elf_section *section, enum cfi_dialect dialect, uint64_t offset,
		    struct cfi_entry *entry);

/* Visits the entries that cover any code, in the order of the section. */
void cfi_entry_foreach(const struct elf_section *section, enum cfi_dialect dialect,
		       void (*visit)(void *context, const struct cfi_entry *entry), void *context);

/* A length, and so many bytes. */
static inline struct cursor cfi_block(struct cursor *cursor)
{
	uint64_t size = cursor_leb128(cursor, false);
	const uint8_t *bytes = cursor_take(cursor, size);

	return (struct cursor){ bytes, bytes ? size : 0, 0, !bytes };
}
