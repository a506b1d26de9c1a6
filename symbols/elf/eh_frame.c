#include "symbols/elf/eh_frame.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

#define FORMAT_MASK 0x0f
#define BASE_MASK 0x70

struct listing {
	const struct elf_file *file;
	struct elf_section section;
	GHashTable *encodings; /* of FDE addresses, by CIE offset */
	GArray *fdes;
};

static uint64_t read_value(const struct listing *listing, struct cursor *cursor, uint8_t encoding)
{
	static const uint8_t sizes[] = {
		[DW_EH_PE_udata2] = 2,
		[DW_EH_PE_udata4] = 4,
		[DW_EH_PE_udata8] = 8,
		[7] = 0,
	};
	unsigned int size = sizes[encoding & 7];

	if ((encoding & FORMAT_MASK) == DW_EH_PE_absptr)
		size = listing->file->header.e_ident[EI_CLASS] == ELFCLASS64 ? 8 : 4;
	if (!size) {
		cursor->failed = true;
		return 0;
	}
	return encoding & DW_EH_PE_signed ? (uint64_t)cursor_signed(cursor, size)
					  : cursor_unsigned(cursor, size);
}

static uint8_t address_encoding(const struct listing *listing, const Dwarf_CIE *cie)
{
	struct cursor data = { cie->augmentation_data, cie->augmentation_data_size, 0, false };

	for (const char *letter = cie->augmentation; *letter; letter++) {
		if (*letter == 'R')
			return cursor_unsigned(&data, 1);
		if (*letter == 'L')
			cursor_take(&data, 1);
		if (*letter == 'P')
			read_value(listing, &data, cursor_unsigned(&data, 1));
	}
	return DW_EH_PE_absptr;
}

static void add_fde(struct listing *listing, const Dwarf_FDE *entry, uint64_t offset)
{
	void *cie = GSIZE_TO_POINTER(entry->CIE_pointer);
	uint8_t encoding = GPOINTER_TO_UINT(g_hash_table_lookup(listing->encodings, cie));
	struct cursor data = { entry->start, entry->end - entry->start, 0, false };
	struct fde fde = { .offset = offset };

	fde.start = read_value(listing, &data, encoding);
	fde.size = read_value(listing, &data, encoding);
	if ((encoding & BASE_MASK) == DW_EH_PE_pcrel)
		fde.start +=
			listing->section.address + (entry->start - listing->section.data.bytes);
	else if (encoding & BASE_MASK)
		return;
	if (!data.failed && fde.size)
		g_array_append_val(listing->fdes, fde);
}

GArray *eh_frame_list(const struct elf_file *file)
{
	g_autoptr(GHashTable) encodings = g_hash_table_new(NULL, NULL);
	struct listing listing = {
		file, {}, encodings, g_array_new(false, false, sizeof(struct fde))
	};
	Elf_Data data = { .d_type = ELF_T_BYTE };
	Dwarf_CFI_Entry entry;
	Dwarf_Off offset = 0, next;

	if (!elf_file_read(file, ".eh_frame", &listing.section))
		return listing.fdes;
	data.d_buf = (void *)listing.section.data.bytes;
	data.d_size = listing.section.data.size;
	for (; !dwarf_next_cfi(file->header.e_ident, &data, true, offset, &next, &entry);
	     offset = next) {
		if (dwarf_cfi_cie_p(&entry))
			g_hash_table_insert(
				encodings, GSIZE_TO_POINTER(offset),
				GUINT_TO_POINTER(address_encoding(&listing, &entry.cie)));
		else
			add_fde(&listing, &entry.fde, offset);
	}
	return listing.fdes;
}
