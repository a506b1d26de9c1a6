#include "symbols/unwind/cfi.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <zlib.h>
#include <zstd.h>

#include "symbols/core/arch.h"
#include "symbols/fs/hang_guard.h"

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
	/* If an R was not reached, not even the addresses of its functions are known. */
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

	/* Offsets beyond the section could be forged to collide in the hash table. */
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

struct indexing {
	GArray *pairs;
	uint64_t near;
};

static int compare_pairs(const void *left, const void *right)
{
	const struct cfi_pair *a = left, *b = right;

	return (a->code > b->code) - (a->code < b->code);
}

static void add_pair(void *context, const struct cfi_entry *entry)
{
	const struct indexing *indexing = context;
	struct cfi_pair pair = { entry->start - indexing->near, entry->offset };

	/* Linkers leave the entries of discarded functions at address 0. */
	if (entry->start && indexing->near + pair.code == entry->start)
		g_array_append_val(indexing->pairs, pair);
}

static struct cfi_pair pair_at(const struct cfi *cfi, size_t i)
{
	struct cfi_pair pair;

	memcpy(&pair, cfi->index.bytes + i * sizeof(pair), sizeof(pair));
	return pair;
}

/* Makes a pair's `code` unsigned, in the same order. */
static uint64_t code_key(int64_t code)
{
	return (uint64_t)code ^ (uint64_t)INT64_MIN;
}

static uint64_t code_key_at(const void *cfi, size_t i)
{
	return code_key(pair_at(cfi, i).code);
}

static void set_index(struct cfi *cfi, const void *pairs, size_t count, uint64_t code_base)
{
	cfi->index = (struct cursor){ pairs, count * sizeof(struct cfi_pair), 0, false };
	cfi->code_base = code_base;
	bucket_index_clear(&cfi->buckets);
	bucket_index_init(&cfi->buckets, cfi, count, code_key_at);
}

/* Lists the entries of a section that came without an index. All code is within 2 GB of `near`. */
static void cfi_build_index(struct cfi *cfi, uint64_t near)
{
	GArray *pairs = g_array_new(false, false, sizeof(struct cfi_pair));

	cfi_entry_foreach(&cfi->section, cfi->dialect, add_pair, &(struct indexing){ pairs, near });
	g_array_sort(pairs, compare_pairs);
	set_index(cfi, pairs->data, pairs->len, near);
	cfi->own_index = g_array_free(pairs, false);
	cfi->entry_base = 0;
}

void cfi_clear(struct cfi *cfi)
{
	bucket_index_clear(&cfi->buckets);
	g_free(cfi->own_bytes);
	g_free(cfi->own_index);
}

bool cfi_find(const struct cfi *cfi, uint64_t address, struct cfi_entry *entry)
{
	int64_t code = address - cfi->code_base;
	size_t low, high;
	uint64_t offset;

	if (!cfi->index.size)
		return false;
	bucket_index_find(&cfi->buckets, code_key(code), &low, &high);
	/* The function may have begun in an earlier bucket. */
	low -= low > 0;
	for (size_t count = high - low; count > 1; count -= count / 2)
		if (pair_at(cfi, low + count / 2).code <= code)
			low += count / 2;
	offset = cfi->entry_base + pair_at(cfi, low).entry;
	return cfi_entry_read(&cfi->section, cfi->dialect, offset, entry) &&
	       address - entry->start < entry->size;
}

/* Finding the sections in an ELF file. Worker threads. */

/* Unpacked. A section that is larger is treated as absent. */
#define DEBUG_FRAME_MAX (256 << 20)

/* Reads from `address` to the end of its segment of this type; with 0, all of the first one. */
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
	uint64_t eh_frame, count;

	if (!read_segment(file, PT_GNU_EH_FRAME, 0, &header))
		return 0;
	encodings = cursor_take(&header.data, sizeof(usual));
	eh_frame = header.address + sizeof(usual) + cursor_signed(&header.data, sizeof(int32_t));
	count = cursor_unsigned(&header.data, sizeof(uint32_t));
	pairs = cursor_take(&header.data, count * sizeof(struct cfi_pair));
	if (header.data.failed || memcmp(encodings, usual, sizeof(usual)))
		return 0;
	set_index(cfi, pairs, count, header.address);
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
