/* Finds call frame information in a file, and reads nothing else of it. Loader threads. */
#include <dwarf.h>
#include <zlib.h>
#include <zstd.h>

#include "symbols/fs/hang_guard.h"
#include "symbols/unwind/cfi.h"

/* Unpacked. A section that is larger is treated as absent. */
#define DEBUG_FRAME_MAX (256 << 20)

/* From `address` to the end of the segment of this type that holds it; 0 for all of the first. */
static bool read_segment(const struct elf_file *file, unsigned int type, uint64_t address,
			 struct elf_section *section)
{
	FS_HANG_GUARD(file->status.st_dev);
	GElf_Phdr header;

	for (int i = 0; i < file->header.e_phnum && gelf_getphdr(file->elf, i, &header); i++) {
		uint64_t skipped = address ? address - header.p_vaddr : 0;
		Elf_Data *data;

		if (header.p_type != type || skipped >= header.p_filesz ||
		    header.p_filesz > MIN(file->read_limit, ELF_SECTION_MAX))
			continue;
		data = elf_getdata_rawchunk(file->elf, header.p_offset + skipped,
					    header.p_filesz - skipped, ELF_T_BYTE);
		if (data)
			*section = (struct elf_section){ { data->d_buf, data->d_size, 0, false },
							 header.p_vaddr + skipped };
		return data;
	}
	return false;
}

/* Takes the index from .eh_frame_hdr. Returns where that says .eh_frame is, or 0. */
static uint64_t read_header(struct cfi *cfi, const struct elf_file *file)
{
	static const uint8_t usual[] = { 1, DW_EH_PE_pcrel | DW_EH_PE_sdata4, DW_EH_PE_udata4,
					 DW_EH_PE_datarel | DW_EH_PE_sdata4 };
	const uint8_t *encodings, *pairs;
	struct elf_section header;
	uint64_t eh_frame, size;

	if (!read_segment(file, PT_GNU_EH_FRAME, 0, &header))
		return 0;
	encodings = cursor_take(&header.data, sizeof(usual));
	eh_frame = header.address + sizeof(usual) + cursor_signed(&header.data, sizeof(int32_t));
	size = cursor_unsigned(&header.data, sizeof(uint32_t)) * sizeof(struct cfi_pair);
	pairs = cursor_take(&header.data, size);
	if (header.data.failed || memcmp(encodings, usual, sizeof(usual)))
		return 0;
	cfi->index = (struct cursor){ pairs, size, 0, false };
	cfi->code_base = header.address;
	return eh_frame;
}

void cfi_read_eh_frame(struct cfi *cfi, const struct elf_file *file)
{
	uint64_t address;

	*cfi = (struct cfi){ .dialect = CFI_EH_FRAME };
	address = read_header(cfi, file);
	/* A file needs no section headers to run. */
	if (!elf_file_read(file, ".eh_frame", &cfi->section) && address)
		read_segment(file, PT_LOAD, address, &cfi->section);
	cfi->entry_base = cfi->code_base - cfi->section.address;
	/* Static executables come without an index. */
	if (!address)
		cfi_build_index(cfi, cfi->section.address);
}

/* Replaces the section with what the rest of it unpacks to. */
static void unpack(struct cfi *cfi, uint32_t method, uint64_t size)
{
	struct cursor packed = cfi->section.data;
	const uint8_t *from = packed.bytes + packed.at;
	uLongf got = size;

	cfi->section.data = (struct cursor){};
	if (packed.failed || size > DEBUG_FRAME_MAX || !(cfi->own_bytes = g_try_malloc(size)))
		return;
	if (method == ELF_COMPRESSED_BY_ZSTD)
		got = ZSTD_decompress(cfi->own_bytes, size, from, packed.size - packed.at);
	else if (uncompress(cfi->own_bytes, &got, from, packed.size - packed.at) != Z_OK)
		got = 0;
	if (got == size)
		cfi->section.data = (struct cursor){ cfi->own_bytes, size, 0, false };
	else
		g_clear_pointer(&cfi->own_bytes, g_free);
}

void cfi_read_debug_frame(struct cfi *cfi, const struct elf_file *file)
{
	struct cursor *data = &cfi->section.data;
	GElf_Shdr header;

	*cfi = (struct cfi){ .dialect = CFI_DEBUG_FRAME };
	if (elf_file_find(file, ".debug_frame", &header) && header.sh_size <= DEBUG_FRAME_MAX &&
	    elf_file_read(file, ".debug_frame", &cfi->section)) {
		if (header.sh_flags & SHF_COMPRESSED) {
			uint32_t method = cursor_unsigned(data, sizeof(uint64_t));
			uint64_t size = cursor_unsigned(data, sizeof(uint64_t));

			cursor_take(data, sizeof(uint64_t)); /* alignment */
			unpack(cfi, method, size);
		}
	} else if (elf_file_read(file, ".zdebug_frame", &cfi->section)) {
		cursor_take(data, strlen("ZLIB"));
		unpack(cfi, ELFCOMPRESS_ZLIB,
		       __builtin_bswap64(cursor_unsigned(data, sizeof(uint64_t))));
	}
	cfi_build_index(cfi, file->header.e_entry);
}
