/*
 * Call frame information (CFI): .eh_frame or .debug_frame in memory, with an index of its entries.
 * An entry describes one function: its FDE, with what that takes from its CIE. A worker reads the
 * section, which then never changes, so any thread may search it.
 */
#pragma once

#include "config/base/bucket_index.h"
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

/* So many of the addresses before and after one are in its row. */
struct cfi_reach {
	uint64_t back;
	uint64_t ahead;
};

/* False if there is none at this offset. */
bool cfi_entry_read(const struct elf_section *section, enum cfi_dialect dialect, uint64_t offset,
		    struct cfi_entry *entry);

/* Visits the entries that cover any code, in the order of the section. */
void cfi_entry_foreach(const struct elf_section *section, enum cfi_dialect dialect,
		       void (*visit)(void *context, const struct cfi_entry *entry), void *context);

/* Reads a DWARF block: a length, and that many bytes. */
static inline struct cursor cfi_block(struct cursor *cursor)
{
	uint64_t size = cursor_leb128(cursor, false);
	const uint8_t *bytes = cursor_take(cursor, size);

	return (struct cursor){ bytes, bytes ? size : 0, 0, !bytes };
}

/* As in .eh_frame_hdr, and as libunwind searches it. */
struct cfi_pair {
	int32_t code;
	int32_t entry;
};

struct cfi {
	struct elf_section section;
	enum cfi_dialect dialect;
	struct cursor index; /* of struct cfi_pair, by address */
	uint64_t code_base;  /* what a pair's members count from */
	uint64_t entry_base;
	struct bucket_index buckets; /* of `index` */
	void *own_bytes;	     /* back `section` and `index` where the ELF file does not */
	void *own_index;
};

/* These leave `cfi` empty if the file has no such section. It must not outlive the file. */
void cfi_read_eh_frame(struct cfi *cfi, const struct elf_file *file);
void cfi_read_debug_frame(struct cfi *cfi, const struct elf_file *file);
void cfi_clear(struct cfi *cfi);

bool cfi_find(const struct cfi *cfi, uint64_t address, struct cfi_entry *entry);
