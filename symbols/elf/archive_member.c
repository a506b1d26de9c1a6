#include "symbols/elf/archive_member.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <unistd.h>

#include "config/base/fd.h"

#define PAGE_SIZE_MIN 4096
#define SEGMENTS_MAX 64

/* libelf reads only from the start of a file, so a member is copied while it is being loaded. */
#define MEMBER_SIZE_MAX (512 << 20)

/* How far before its code a member may start. JITs map thousands of pieces of unlinked files. */
#define REACH (256 << 20)
#define REACH_IF_UNLINKED (1 << 20)

#define ZIP_MAGIC "PK\3\4"
#define ZIP_HEADER_SIZE 30
#define ZIP_LENGTHS_AT 26
#define ZIP_HEADER_MAX (ZIP_HEADER_SIZE + 2 * UINT16_MAX)

static bool read_at(int fd, uint64_t offset, void *bytes, size_t size)
{
	return pread(fd, bytes, size, (off_t)offset) == (ssize_t)size;
}

/* The size of an ELF file at `start` that loads the byte at `offset`, or 0. */
static uint64_t member_size(int fd, uint64_t start, uint64_t offset)
{
	Elf64_Phdr segments[SEGMENTS_MAX];
	Elf64_Ehdr header;
	bool loads = false;
	uint64_t size;

	if (!read_at(fd, start, &header, sizeof(header)) ||
	    memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 ||
	    header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_phnum > SEGMENTS_MAX ||
	    !read_at(fd, start + header.e_phoff, segments, header.e_phnum * sizeof(*segments)))
		return 0;
	size = header.e_shoff + header.e_shnum * sizeof(Elf64_Shdr);
	for (const Elf64_Phdr *segment = segments; segment < segments + header.e_phnum; segment++) {
		uint64_t end = segment->p_offset + segment->p_filesz;

		loads |= segment->p_type == PT_LOAD && offset - start < end;
		size = MAX(size, end);
	}
	/*
	 * Most linkers put the section headers last, but lld and Go put some sections after them.
	 */
	for (unsigned int i = 0; loads && i < header.e_shnum; i++) {
		Elf64_Shdr section;

		if (!read_at(fd, start + header.e_shoff + i * sizeof(section), &section,
			     sizeof(section)))
			break;
		if (section.sh_type != SHT_NOBITS)
			size = MAX(size, section.sh_offset + section.sh_size);
	}
	return loads ? size : 0;
}

/* A zip file's local header has the name, and ends where its member starts. */
static char *member_name(int fd, uint64_t start)
{
	size_t size = MIN(start, ZIP_HEADER_MAX);
	g_autofree uint8_t *before = g_malloc(size);

	if (!read_at(fd, start - size, before, size))
		size = 0;
	for (size_t length = ZIP_HEADER_SIZE; length <= size; length++) {
		struct cursor header = { before + size - length, length, ZIP_LENGTHS_AT, false };
		size_t name = cursor_unsigned(&header, 2), extra = cursor_unsigned(&header, 2);

		if (!memcmp(header.bytes, ZIP_MAGIC, strlen(ZIP_MAGIC)) && name &&
		    ZIP_HEADER_SIZE + name + extra == length) {
			g_autofree char *path =
				g_strndup((const char *)header.bytes + ZIP_HEADER_SIZE, name);

			return g_path_get_basename(path);
		}
	}
	return g_strdup_printf("0x%" PRIx64, start);
}

static int copy_of(int fd, off_t start, uint64_t size)
{
	SCOPED_FD int copy = memfd_create("archive member", MFD_CLOEXEC);
	off_t end = start + (off_t)size;

	while (copy >= 0 && start < end)
		if (sendfile(copy, fd, &start, end - start) <= 0)
			return -1;
	return fd_steal(&copy);
}

struct elf_file *archive_member_open(int fd, uint64_t offset)
{
	struct elf_file archive = { .fd = fd }, *file;
	uint64_t start = offset - offset % PAGE_SIZE_MIN, size = 0, reach;

	if (fstat(fd, &archive.status) || offset >= (uint64_t)archive.status.st_size)
		return NULL;
	reach = archive.status.st_nlink ? REACH : REACH_IF_UNLINKED;
	while (start && offset - start < reach && !(size = member_size(fd, start, offset)))
		start -= PAGE_SIZE_MIN;
	if (size > MIN(MEMBER_SIZE_MAX, elf_file_read_limit(&archive))) {
		errno = EFBIG;
		return NULL;
	}
	if (!size || !(file = elf_file_open(copy_of(fd, (off_t)start, size))))
		return NULL;
	file->status = archive.status;
	file->status.st_size = (off_t)size;
	file->member_offset = start;
	file->member_name = member_name(fd, start);
	return file;
}
