#include "symbols/unwind/cfi.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

#include "symbols/arch.h"

#define FORMAT_MASK 0x07
#define BASE_MASK 0x70

static struct cursor between(const uint8_t *start, const uint8_t *end)
{
	return (struct cursor){ start, start < end ? end - start : 0, 0, start > end };
}

/* Returns the offset of the next entry, or 0 if there is none at this one. */
static uint64_t split_entry(const struct cfi *cfi, uint64_t offset, Dwarf_CFI_Entry *raw)
{
	static const uint8_t ident[EI_NIDENT] = {
		[EI_CLASS] = ELFCLASS64, [EI_DATA] = ELFDATA2LSB
	};
	const struct cursor *bytes = &cfi->section.data;
	Elf_Data data = { .d_buf = (void *)bytes->bytes };
	Dwarf_Off next;

	if (offset >= bytes->size)
		return 0;
	data.d_size = MIN(bytes->size, offset + CFI_ENTRY_MAX);
	return dwarf_next_cfi(ident, &data, cfi->is_eh_frame, offset, &next, raw) ? 0 : next;
}

static uint64_t read_encoded(struct cursor *cursor, uint8_t encoding)
{
	static const uint8_t sizes[FORMAT_MASK + 1] = {
		[DW_EH_PE_absptr] = 8,
		[DW_EH_PE_udata2] = 2,
		[DW_EH_PE_udata4] = 4,
		[DW_EH_PE_udata8] = 8,
	};
	unsigned int size = sizes[encoding & FORMAT_MASK];

	if (!size)
		return cursor_leb128(cursor, encoding & DW_EH_PE_signed);
	return encoding & DW_EH_PE_signed ? (uint64_t)cursor_signed(cursor, size)
					  : cursor_unsigned(cursor, size);
}

/* Returns how the entry's addresses are encoded. */
static uint8_t read_common(const Dwarf_CIE *cie, struct cfi_entry *entry)
{
	struct cursor data = { cie->augmentation_data, cie->augmentation_data_size, 0, false };
	uint8_t encoding = DW_EH_PE_absptr;

	entry->code_unit = cie->code_alignment_factor;
	entry->data_unit = cie->data_alignment_factor;
	entry->common_program = between(cie->initial_instructions, cie->initial_instructions_end);
	for (const char *letter = cie->augmentation; *letter && !data.failed; letter++) {
		if (*letter == 'R')
			encoding = cursor_unsigned(&data, 1);
		else if (*letter == 'L')
			cursor_take(&data, 1);
		else if (*letter == 'P')
			read_encoded(&data, cursor_unsigned(&data, 1));
		else if (*letter == 'S')
			entry->signal = true;
		else if (*letter == 'B' || *letter == 'G')
			continue; /* arm64's other key for signing, and its tagged stacks */
		else if (*letter != 'z' || letter != cie->augmentation)
			data.failed = true;
	}
	entry->damaged = data.failed || cie->return_address_register != ARCH_RETURN;
	return encoding;
}

static bool read_entry(const struct cfi *cfi, uint64_t offset, const Dwarf_CFI_Entry *raw,
		       struct cfi_entry *entry)
{
	Dwarf_CFI_Entry common;
	uint8_t encoding;

	if (dwarf_cfi_cie_p(raw) || !split_entry(cfi, raw->fde.CIE_pointer, &common) ||
	    !dwarf_cfi_cie_p(&common))
		return false;
	*entry = (struct cfi_entry){ offset, .program = between(raw->fde.start, raw->fde.end) };
	encoding = read_common(&common.cie, entry);
	entry->start = read_encoded(&entry->program, encoding);
	entry->size = read_encoded(&entry->program, encoding);
	if ((encoding & BASE_MASK) == DW_EH_PE_pcrel)
		entry->start += cfi->section.address + (raw->fde.start - cfi->section.data.bytes);
	else if (encoding & BASE_MASK)
		return false;
	if (common.cie.augmentation[0] == 'z')
		cfi_block(&entry->program);
	return !entry->program.failed;
}

static int compare_pairs(const void *left, const void *right)
{
	const struct cfi_pair *a = left, *b = right;

	return (a->code > b->code) - (a->code < b->code);
}

void cfi_build_index(struct cfi *cfi, uint64_t near)
{
	GArray *pairs = g_array_new(false, false, sizeof(struct cfi_pair));
	struct cfi_entry entry;
	Dwarf_CFI_Entry raw;

	for (uint64_t at = 0, next; (next = split_entry(cfi, at, &raw)) > at; at = next) {
		struct cfi_pair pair;

		/* Linkers leave the entries of discarded functions at address 0. */
		if (!read_entry(cfi, at, &raw, &entry) || !entry.start || !entry.size)
			continue;
		pair = (struct cfi_pair){ entry.start - near, at };
		if (near + pair.code == entry.start)
			g_array_append_val(pairs, pair);
	}
	g_array_sort(pairs, compare_pairs);
	cfi->index.size = pairs->len * sizeof(struct cfi_pair);
	cfi->index.bytes = cfi->own_index = g_array_free(pairs, false);
	cfi->code_base = near;
	cfi->entry_base = 0;
}

void cfi_clear(struct cfi *cfi)
{
	g_free(cfi->own_bytes);
	g_free(cfi->own_index);
}

static struct cfi_pair pair_at(const struct cfi *cfi, size_t i)
{
	struct cfi_pair pair;

	memcpy(&pair, cfi->index.bytes + i * sizeof(pair), sizeof(pair));
	return pair;
}

bool cfi_find(const struct cfi *cfi, uint64_t address, struct cfi_entry *entry)
{
	size_t low = 0, count = cfi->index.size / sizeof(struct cfi_pair);
	int64_t code = address - cfi->code_base;
	Dwarf_CFI_Entry raw;
	uint64_t offset;

	if (!count)
		return false;
	for (; count > 1; count -= count / 2)
		if (pair_at(cfi, low + count / 2).code <= code)
			low += count / 2;
	offset = cfi->entry_base + pair_at(cfi, low).entry;
	return split_entry(cfi, offset, &raw) && read_entry(cfi, offset, &raw, entry) &&
	       address - entry->start < entry->size;
}
