#include "symbols/elf/elf_size_limits.h"

#include <errno.h>
#include <sys/param.h>
#include <unistd.h>

#define SECTIONS_MAX (1 << 17)
#define EXTENTS_MAX 4096
#define FREE_BYTES (UINT64_C(64) << 20)
/* DWARF packs to a third or so, and to a tenth where templates abound. */
#define INFLATION_MAX 32

/* Few blocks can also mean a file system that compresses, or one that does not count. */
static uint64_t stored_bytes(const struct elf_file *file)
{
	off_t size = file->status.st_size, stored = 0, start, end = 0;

	if ((uint64_t)size < FREE_BYTES / INFLATION_MAX ||
	    file->status.st_blocks >= size / DEV_BSIZE / 2)
		return size;
	for (int i = 0; i < EXTENTS_MAX && end < size; i++) {
		start = lseek(file->fd, end, SEEK_DATA);
		if (start < 0 || (end = lseek(file->fd, start, SEEK_HOLE)) < 0)
			return errno == ENXIO ? stored : size;
		stored += end - start;
	}
	return MAX(stored, file->status.st_blocks * DEV_BSIZE);
}

uint64_t read_limit_of(const struct elf_file *file)
{
	/* That has been inflated once already. */
	if (file->memory)
		return FREE_BYTES + g_bytes_get_size(file->memory);
	return FREE_BYTES + INFLATION_MAX * MIN(stored_bytes(file), ELF_SECTION_MAX);
}

/* From 65,280 sections on, their number stands in the first one's size. */
bool header_is_within_limits(const struct elf_file *file)
{
	union {
		Elf32_Ehdr narrow;
		Elf64_Ehdr wide;
	} header;
	uint64_t offset, count = 0;
	bool wide;

	/* The kernel's own files have no size, and reading one can have effects. */
	if ((!file->memory && !file->status.st_size) ||
	    !elf_file_copy(file, 0, &header, sizeof(header)) ||
	    memcmp(header.wide.e_ident, ELFMAG, SELFMAG) != 0)
		return false;
	wide = header.wide.e_ident[EI_CLASS] == ELFCLASS64;
	offset = wide ? header.wide.e_shoff : header.narrow.e_shoff;
	if (!offset || (wide ? header.wide.e_shnum : header.narrow.e_shnum))
		return true;
	offset += wide ? offsetof(Elf64_Shdr, sh_size) : offsetof(Elf32_Shdr, sh_size);
	elf_file_copy(file, offset, &count, wide ? sizeof(Elf64_Xword) : sizeof(Elf32_Word));
	return header.wide.e_ident[EI_DATA] == ELFDATA2LSB && count <= SECTIONS_MAX;
}

static bool spend(uint64_t *left, uint64_t size)
{
	return size <= ELF_SECTION_MAX && !__builtin_sub_overflow(*left, size, left);
}

static bool is_table(unsigned int type)
{
	return type == SHT_NOTE || type == SHT_STRTAB || type == SHT_SYMTAB || type == SHT_DYNSYM ||
	       type == SHT_RELA || type == SHT_REL;
}

bool tables_are_within_limits(const struct elf_file *file)
{
	uint64_t left = file->read_limit;
	GElf_Phdr segment;
	GElf_Shdr header;
	GElf_Chdr packed;
	size_t segments = 0;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
		if (!gelf_getshdr(section, &header) || !is_table(header.sh_type))
			continue;
		if (!spend(&left, header.sh_size) ||
		    (gelf_getchdr(section, &packed) && !spend(&left, packed.ch_size)))
			return false;
	}
	if (!elf_getphdrnum(file->elf, &segments) && segments >= PN_XNUM)
		return false;
	for (size_t i = 0; i < segments && gelf_getphdr(file->elf, (int)i, &segment); i++)
		if (segment.p_type == PT_NOTE && !spend(&left, segment.p_filesz))
			return false;
	return true;
}
