#include "symbols/unwind/cfi_entry.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

#include "symbols/core/arch.h"

#define FORMAT_MASK 0x07
#define BASE_MASK 0x70

struct reader {
	const struct elf_section *section;
	enum cfi_dialect dialect;
};

/* What a CIE gives to each of its FDEs. */
struct common {
	struct cfi_entry entry;
	uint8_t encoding; /* of addresses */
	bool augmented;
};

static struct cursor between(const uint8_t *start, const uint8_t *end)
{
	return (struct cursor){ start, start < end ? end - start : 0, 0, start > end };
}

/* Returns the offset of the next entry, or 0 if this one is missing or larger than `limit`. */
static uint64_t split(const struct reader *reader, uint64_t offset, uint64_t limit,
		      Dwarf_CFI_Entry *raw)
{
	const uint8_t ident[EI_NIDENT] = {
		[EI_CLASS] = reader->dialect == CFI_EH_FRAME_32 ? ELFCLASS32 : ELFCLASS64,
		[EI_DATA] = ELFDATA2LSB,
	};
	const struct cursor *bytes = &reader->section->data;
	Elf_Data data = { .d_buf = (void *)bytes->bytes };
	bool is_eh_frame = reader->dialect != CFI_DEBUG_FRAME;
	Dwarf_Off next;

	if (offset >= bytes->size)
		return 0;
	data.d_size = MIN(bytes->size, offset + limit);
	return dwarf_next_cfi(ident, &data, is_eh_frame, offset, &next, raw) ? 0 : next;
}

static uint64_t read_encoded(const struct reader *reader, struct cursor *cursor, uint8_t encoding)
{
	static const uint8_t sizes[FORMAT_MASK + 1] = {
		[DW_EH_PE_udata2] = 2,
		[DW_EH_PE_udata4] = 4,
		[DW_EH_PE_udata8] = 8,
	};
	unsigned int size = sizes[encoding & FORMAT_MASK];

	if ((encoding & FORMAT_MASK) == DW_EH_PE_absptr)
		size = reader->dialect == CFI_EH_FRAME_32 ? 4 : 8;
	if (!size)
		return cursor_leb128(cursor, encoding & DW_EH_PE_signed);
	return encoding & DW_EH_PE_signed ? (uint64_t)cursor_signed(cursor, size)
					  : cursor_unsigned(cursor, size);
}

static bool read_common(const struct reader *reader, uint64_t offset, struct common *common)
{
	Dwarf_CFI_Entry raw;
	const Dwarf_CIE *cie = &raw.cie;
	struct cursor data;
	const char *letter;

	if (!split(reader, offset, CFI_ENTRY_MAX, &raw) || !dwarf_cfi_cie_p(&raw))
		return false;
	*common = (struct common){
		.entry.code_unit = cie->code_alignment_factor,
		.entry.data_unit = cie->data_alignment_factor,
		.entry.common_program =
			between(cie->initial_instructions, cie->initial_instructions_end),
		.encoding = DW_EH_PE_absptr,
		.augmented = cie->augmentation[0] == 'z',
	};
	data = (struct cursor){ cie->augmentation_data, cie->augmentation_data_size, 0, false };
	for (letter = cie->augmentation + common->augmented; *letter && !data.failed; letter++) {
		if (*letter == 'R')
			common->encoding = cursor_unsigned(&data, 1);
		else if (*letter == 'L')
			cursor_take(&data, 1);
		else if (*letter == 'P')
			read_encoded(reader, &data, cursor_unsigned(&data, 1));
		else if (*letter == 'S')
			common->entry.signal = true;
		else /* B and G are arm64's other key for signing, and its tagged stacks */
			data.failed = *letter != 'B' && *letter != 'G';
	}
	common->entry.damaged = data.failed || cie->return_address_register != ARCH_RETURN;
	/* With its R unread, not even the addresses of its functions are known. */
	return !strchr(letter, 'R');
}

static bool read_own(const struct reader *reader, uint64_t offset, const Dwarf_FDE *fde,
		     const struct common *common, struct cfi_entry *entry)
{
	*entry = common->entry;
	entry->offset = offset;
	entry->program = between(fde->start, fde->end);
	entry->start = read_encoded(reader, &entry->program, common->encoding);
	entry->size = read_encoded(reader, &entry->program, common->encoding);
	if ((common->encoding & BASE_MASK) == DW_EH_PE_pcrel)
		entry->start +=
			reader->section->address + (fde->start - reader->section->data.bytes);
	else if (common->encoding & BASE_MASK)
		return false;
	if (common->augmented)
		cfi_block(&entry->program);
	return !entry->program.failed;
}

bool cfi_entry_read(const struct elf_section *section, enum cfi_dialect dialect, uint64_t offset,
		    struct cfi_entry *entry)
{
	const struct reader reader = { section, dialect };
	struct common common;
	Dwarf_CFI_Entry raw;

	return split(&reader, offset, CFI_ENTRY_MAX, &raw) && !dwarf_cfi_cie_p(&raw) &&
	       read_common(&reader, raw.fde.CIE_pointer, &common) &&
	       read_own(&reader, offset, &raw.fde, &common, entry);
}

/* Thousands of FDEs share a CIE, so it is read once. NULL if there is none at the offset. */
static const struct common *find_common(const struct reader *reader, GHashTable *known,
					uint64_t offset)
{
	void *found = NULL;
	struct common common;

	/* Beyond the section, any number of offsets could be made to share a hash. */
	if (offset >= reader->section->data.size)
		return NULL;
	if (g_hash_table_lookup_extended(known, GSIZE_TO_POINTER(offset), NULL, &found))
		return found;
	if (read_common(reader, offset, &common))
		found = g_memdup2(&common, sizeof(common));
	g_hash_table_insert(known, GSIZE_TO_POINTER(offset), found);
	return found;
}

void cfi_entry_foreach(const struct elf_section *section, enum cfi_dialect dialect,
		       void (*visit)(void *context, const struct cfi_entry *entry), void *context)
{
	g_autoptr(GHashTable) known = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	const struct reader reader = { section, dialect };
	Dwarf_CFI_Entry raw;

	for (uint64_t at = 0, next; (next = split(&reader, at, section->data.size, &raw)) > at;
	     at = next) {
		const struct common *common =
			dwarf_cfi_cie_p(&raw) ? NULL
					      : find_common(&reader, known, raw.fde.CIE_pointer);
		struct cfi_entry entry;

		if (common && read_own(&reader, at, &raw.fde, common, &entry) && entry.size)
			visit(context, &entry);
	}
}
