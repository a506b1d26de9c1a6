#include "symbols/elf/elf_file.h"

#include <elfutils/libdwelf.h>
#include <errno.h>
#include <fcntl.h>
#include <lzma.h>
#include <pthread.h>
#include <sys/auxv.h>
#include <sys/param.h>
#include <unistd.h>
#include <zlib.h>

#include "symbols/core/build_id.h"
#include "symbols/core/image.h"
#include "symbols/fs/hang_guard.h"

/*
 * Size limits. Holes, overlaps and compression let a file of a few blocks claim gigabytes, and
 * libelf reads or inflates whatever it is told. So what a file may cost is tied to what it stores.
 */

#define SECTIONS_MAX (1 << 17)
#define EXTENTS_MAX 4096
/* DWARF compresses to about a third, and to a tenth where there are many templates. */
#define INFLATION_MAX 32

/* A low block count can also mean a file system that compresses, or does not count blocks. */
static uint64_t stored_bytes(const struct elf_file *file)
{
	off_t size = file->status.st_size, stored = 0, start, end = 0;

	if ((uint64_t)size < ELF_FREE_BYTES / INFLATION_MAX ||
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

uint64_t elf_file_read_limit(const struct elf_file *file)
{
	/* A file in memory has been inflated once already. */
	if (file->memory)
		return ELF_FREE_BYTES + g_bytes_get_size(file->memory);
	return ELF_FREE_BYTES + INFLATION_MAX * MIN(stored_bytes(file), ELF_SECTION_MAX);
}

/*
 * Call this before libelf gets the file, since libelf allocates for all sections at once. From
 * 65,280 sections on, their number is in the first section's sh_size.
 */
static bool header_is_within_limits(const struct elf_file *file, bool *too_large)
{
	union {
		Elf32_Ehdr narrow;
		Elf64_Ehdr wide;
	} header;
	uint64_t offset, count = 0;
	bool wide;

	/* Files in procfs and sysfs have size 0, and reading one can have side effects. */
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
	*too_large = count > SECTIONS_MAX;
	return header.wide.e_ident[EI_DATA] == ELFDATA2LSB && !*too_large;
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

/* Checks the notes, symbols and strings, which libelf reads by itself when it follows a link. */
static bool tables_are_within_limits(const struct elf_file *file)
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

static void set_version(void)
{
	elf_version(EV_CURRENT);
}

static struct elf_file *begin(int fd, GBytes *memory)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	struct elf_file *file = g_new0(struct elf_file, 1);
	FS_HANG_GUARD(memory ? 0 : fs_device_of(fd));
	const void *build_id = NULL;
	bool too_large = false;
	ssize_t build_id_size;

	pthread_once(&once, set_version);
	file->fd = fd;
	file->memory = memory;
	if ((memory || !fstat(fd, &file->status)) && header_is_within_limits(file, &too_large))
		file->elf = memory ? elf_memory((char *)g_bytes_get_data(memory, NULL),
						g_bytes_get_size(memory))
				   : elf_begin(fd, ELF_C_READ, NULL);
	file->read_limit = elf_file_read_limit(file);
	if (!gelf_getehdr(file->elf, &file->header) ||
	    (too_large = !tables_are_within_limits(file))) {
		elf_file_close(file);
		errno = too_large ? EFBIG : ENOEXEC;
		return NULL;
	}
	build_id_size = dwelf_elf_gnu_build_id(file->elf, &build_id);
	file->build_id = build_id;
	file->build_id_size = MAX(build_id_size, 0);
	return file;
}

struct elf_file *elf_file_open(int fd)
{
	return fd < 0 ? NULL : begin(fd, NULL);
}

struct elf_file *elf_file_from_bytes(GBytes *bytes)
{
	return bytes ? begin(-1, bytes) : NULL;
}

void elf_file_close(struct elf_file *file)
{
	if (!file)
		return;
	elf_end(file->elf);
	if (file->fd >= 0)
		close(file->fd);
	g_bytes_unref(file->memory);
	g_free(file->member_name);
	g_free(file);
}

struct elf_file *elf_file_clone(const struct elf_file *file)
{
	struct elf_file *clone;

	if (file->memory)
		return elf_file_from_bytes(g_bytes_new(g_bytes_get_data(file->memory, NULL),
						       g_bytes_get_size(file->memory)));
	clone = elf_file_open(fcntl(file->fd, F_DUPFD_CLOEXEC, 0));
	if (clone && file->member_offset)
		clone->status = file->status;
	return clone;
}

void elf_file_detach(struct elf_file *file)
{
	if (file->fd < 0)
		return;
	elf_cntl(file->elf, ELF_C_FDDONE);
	close(file->fd);
	file->fd = -1;
}

bool elf_file_has_build_id(const struct elf_file *file, const uint8_t *id, size_t size)
{
	if (!file->build_id_size || file->build_id_size > size)
		return false;
	/* Some kernels pad a short id with zeros. */
	for (size_t i = file->build_id_size; i < size; i++)
		if (id[i])
			return false;
	return !memcmp(file->build_id, id, file->build_id_size);
}

char *elf_file_build_id_text(const struct elf_file *file)
{
	return build_id_text(file->build_id, file->build_id_size);
}

GArray *elf_file_segments(const struct elf_file *file, unsigned int flags)
{
	GArray *segments = g_array_new(false, false, sizeof(struct segment));
	GElf_Phdr header;

	for (int i = 0; i < file->header.e_phnum && gelf_getphdr(file->elf, i, &header); i++) {
		struct segment segment = { header.p_offset, header.p_filesz, header.p_vaddr };

		if (header.p_type == PT_LOAD && (header.p_flags & flags) == flags)
			g_array_append_val(segments, segment);
	}
	return segments;
}

bool elf_file_copy(const struct elf_file *file, uint64_t offset, void *bytes, size_t size)
{
	const uint8_t *memory;
	size_t length;

	if (!file->memory)
		return pread(file->fd, bytes, size, (off_t)offset) == (ssize_t)size;
	memory = g_bytes_get_data(file->memory, &length);
	return memory && offset <= length && size <= length - offset &&
	       memcpy(bytes, memory + offset, size);
}

Elf_Data *elf_file_symbols(Elf_Scn *table)
{
	GElf_Shdr header;

	if (!gelf_getshdr(table, &header) ||
	    (header.sh_type != SHT_SYMTAB && header.sh_type != SHT_DYNSYM))
		return NULL;
	return elf_getdata(table, NULL);
}

/* Most names that are asked for are absent, and the strings show that far sooner. */
static bool lacks_string(const struct elf_file *file, size_t index, const char *text)
{
	Elf_Scn *section = elf_getscn(file->elf, index);
	const Elf_Data *strings;
	GElf_Shdr header;

	return gelf_getshdr(section, &header) && header.sh_type == SHT_STRTAB &&
	       !(header.sh_flags & SHF_COMPRESSED) && (strings = elf_rawdata(section, NULL)) &&
	       strings->d_buf && !memmem(strings->d_buf, strings->d_size, text, strlen(text) + 1);
}

bool elf_file_find_symbol(const struct elf_file *file, unsigned int type, const char *name,
			  GElf_Sym *symbol)
{
	GElf_Shdr header;
	Elf_Scn *table = elf_file_find_type(file, type, &header);
	Elf_Data *symbols;

	if (!table || lacks_string(file, header.sh_link, name))
		return false;
	symbols = elf_file_symbols(table);
	for (int i = 1; symbols && gelf_getsym(symbols, i, symbol); i++)
		if (symbol->st_shndx != SHN_UNDEF &&
		    !g_strcmp0(elf_strptr(file->elf, header.sh_link, symbol->st_name), name))
			return true;
	return false;
}

uint64_t elf_file_export(const struct elf_file *file, const char *name)
{
	GElf_Sym symbol;

	return elf_file_find_symbol(file, SHT_DYNSYM, name, &symbol) ? symbol.st_value : 0;
}

bool elf_file_copy_at(const struct elf_file *file, uint64_t address, void *bytes, size_t size)
{
	g_autoptr(GArray) segments = elf_file_segments(file, 0);

	for (size_t i = 0; i < segments->len; i++) {
		const struct segment *segment = &g_array_index(segments, struct segment, i);
		uint64_t at = address - segment->address;

		if (at < segment->size && size <= segment->size - at)
			return elf_file_copy(file, segment->offset + at, bytes, size);
	}
	return false;
}

const char *elf_next_section(Elf *elf, Elf_Scn **section, GElf_Shdr *header)
{
	size_t names;

	if (elf_getshdrstrndx(elf, &names) || !(*section = elf_nextscn(elf, *section)) ||
	    !gelf_getshdr(*section, header))
		return NULL;
	return elf_strptr(elf, names, header->sh_name) ?: "";
}

static Elf_Scn *next_with_contents(const struct elf_file *file, Elf_Scn *section, GElf_Shdr *header)
{
	while ((section = elf_nextscn(file->elf, section)))
		if (gelf_getshdr(section, header) && header->sh_type != SHT_NOBITS &&
		    header->sh_size && header->sh_size <= MIN(file->read_limit, ELF_SECTION_MAX))
			break;
	return section;
}

Elf_Scn *elf_file_find(const struct elf_file *file, const char *name, GElf_Shdr *header)
{
	Elf_Scn *section = NULL;
	size_t names;

	if (elf_getshdrstrndx(file->elf, &names))
		return NULL;
	while ((section = next_with_contents(file, section, header)))
		if (!g_strcmp0(elf_strptr(file->elf, names, header->sh_name), name))
			break;
	return section;
}

Elf_Scn *elf_file_find_type(const struct elf_file *file, unsigned int type, GElf_Shdr *header)
{
	Elf_Scn *section = NULL;

	while ((section = next_with_contents(file, section, header)))
		if (header->sh_type == type)
			break;
	return section;
}

bool elf_file_read(const struct elf_file *file, const char *name, struct elf_section *section)
{
	FS_HANG_GUARD(file->status.st_dev);
	GElf_Shdr header;
	Elf_Scn *found = elf_file_find(file, name, &header);
	Elf_Data *data = found ? elf_rawdata(found, NULL) : NULL;

	*section = (struct elf_section){};
	if (!data || !data->d_buf)
		return false;
	*section = (struct elf_section){ { data->d_buf, data->d_size, 0, false }, header.sh_addr };
	return true;
}

bool elf_file_has_dwarf(const struct elf_file *file)
{
	const char *name;
	GElf_Shdr header;

	/* Not by elf_file_find(), since it may be too large for that. */
	for (Elf_Scn *section = NULL; (name = elf_next_section(file->elf, &section, &header));)
		if (header.sh_type != SHT_NOBITS && header.sh_size &&
		    (!strcmp(name, ".debug_info") || !strcmp(name, ".zdebug_info")))
			return true;
	return false;
}

#define CHUNK (256 << 10)
#define FILE_BYTES_MAX (UINT64_C(4) << 30)
/* How much is checksummed of a section that is not read whole. */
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

#define UNPACKED_MAX (128 << 20)
/* xz -9 needs 65 MB. */
#define DECODER_MEMORY_MAX (80 << 20)
#define STEP (256 << 10)

static GBytes *unpack(const struct cursor *packed)
{
	g_autoptr(GByteArray) bytes = g_byte_array_new();
	lzma_stream stream = { .next_in = packed->bytes, .avail_in = packed->size };
	lzma_ret result = lzma_stream_decoder(&stream, DECODER_MEMORY_MAX, 0);

	while (result == LZMA_OK && stream.total_out < UNPACKED_MAX) {
		g_byte_array_set_size(bytes, stream.total_out + STEP);
		stream.next_out = bytes->data + stream.total_out;
		stream.avail_out = STEP;
		result = lzma_code(&stream, LZMA_FINISH);
	}
	g_byte_array_set_size(bytes, stream.total_out);
	lzma_end(&stream);
	errno = result == LZMA_OK || result == LZMA_MEMLIMIT_ERROR ? EFBIG : ENOEXEC;
	return result == LZMA_STREAM_END ? g_byte_array_free_to_bytes(g_steal_pointer(&bytes))
					 : NULL;
}

struct elf_file *mini_debug_open(const struct elf_file *file)
{
	struct elf_section section;

	if (!elf_file_read(file, ".gnu_debugdata", &section)) {
		errno = ENOENT;
		return NULL;
	}
	return elf_file_from_bytes(unpack(&section.data));
}

struct elf_file *vdso_open(void)
{
	const Elf64_Ehdr *header = GSIZE_TO_POINTER(getauxval(AT_SYSINFO_EHDR));

	if (!header)
		return NULL;
	/* The section headers come last. */
	return elf_file_from_bytes(
		g_bytes_new(header, header->e_shoff + header->e_shnum * header->e_shentsize));
}
