#include "symbols/elf/checksum.h"

#include <zlib.h>

#include "symbols/fs/hang_guard.h"

#define CHUNK (256 << 10)
#define FILE_BYTES_MAX (UINT64_C(4) << 30)
/* Of a section that is not read whole. */
#define START_BYTES (64 << 10)

static bool add_range(uLong *checksum, const struct elf_file *file, uint64_t offset, uint64_t size)
{
	g_autofree uint8_t *chunk = g_malloc(MIN(size, CHUNK));

	for (uint64_t done = 0; done < size; done += CHUNK) {
		size_t part = MIN(size - done, CHUNK);

		if (!elf_file_copy(file, offset + done, chunk, part))
			return false;
		*checksum = crc32(*checksum, chunk, part);
	}
	return true;
}

static bool is_read_whole(const GElf_Shdr *header, const char *name)
{
	return header->sh_type == SHT_SYMTAB || header->sh_type == SHT_DYNSYM ||
	       header->sh_type == SHT_STRTAB || !g_strcmp0(name, ".eh_frame") ||
	       !g_strcmp0(name, ".gnu_debugdata");
}

uint32_t checksum_of_sections(const struct elf_file *file)
{
	FS_HANG_GUARD(file->status.st_dev);
	uint64_t left = MIN(file->read_limit, (uint64_t)file->status.st_size);
	uLong checksum = 0;
	GElf_Shdr header;
	size_t names = 0;

	elf_getshdrstrndx(file->elf, &names);
	for (Elf_Scn *section = NULL;
	     (section = elf_nextscn(file->elf, section)) && gelf_getshdr(section, &header);) {
		uint64_t size = header.sh_type == SHT_NOBITS ? 0 : MIN(header.sh_size, left);

		if (size > ELF_SECTION_MAX ||
		    !is_read_whole(&header, elf_strptr(file->elf, names, header.sh_name)))
			size = MIN(size, START_BYTES);
		checksum = crc32(checksum, (const uint8_t *)&header, sizeof(header));
		add_range(&checksum, file, header.sh_offset, size);
		left -= size;
	}
	return checksum;
}

bool checksum_of_file_is(const struct elf_file *file, uint32_t expected)
{
	FS_HANG_GUARD(file->status.st_dev);
	uint64_t size = file->status.st_size;
	uLong checksum = 0;

	return size <= MIN(file->read_limit, FILE_BYTES_MAX) &&
	       add_range(&checksum, file, 0, size) && checksum == expected;
}
