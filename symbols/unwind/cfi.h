/*
 * Call frame information: .eh_frame or .debug_frame in memory, with an index of its entries.
 * A loader reads it, and from then on it never changes.
 */
#pragma once

#include "symbols/unwind/cfi_entry.h"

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
	void *own_bytes; /* behind `section` and `index`, where the file is not */
	void *own_index;
};

/* These leave `cfi` empty if the file has no such section. It must not outlive the file. */
void cfi_read_eh_frame(struct cfi *cfi, const struct elf_file *file);
void cfi_read_debug_frame(struct cfi *cfi, const struct elf_file *file);
void cfi_clear(struct cfi *cfi);

/* Lists the entries of a section that came without an index. All code is within 2 GB of `near`. */
void cfi_build_index(struct cfi *cfi, uint64_t near);

bool cfi_find(const struct cfi *cfi, uint64_t address, struct cfi_entry *entry);
