#include "symbols/elf/elf_file.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <pthread.h>
#include <unistd.h>

#include "symbols/core/build_id.h"
#include "symbols/core/image.h"
#include "symbols/elf/elf_size_limits.h"
#include "symbols/fs/hang_guard.h"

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
	ssize_t build_id_size;

	pthread_once(&once, set_version);
	file->fd = fd;
	file->memory = memory;
	if ((memory || !fstat(fd, &file->status)) && header_is_within_limits(file))
		file->elf = memory ? elf_memory((char *)g_bytes_get_data(memory, NULL),
						g_bytes_get_size(memory))
				   : elf_begin(fd, ELF_C_READ, NULL);
	file->read_limit = read_limit_of(file);
	if (!gelf_getehdr(file->elf, &file->header) || !tables_are_within_limits(file)) {
		elf_file_close(file);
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
	g_free(file);
}

struct elf_file *elf_file_clone(const struct elf_file *file)
{
	if (file->memory)
		return elf_file_from_bytes(g_bytes_new(g_bytes_get_data(file->memory, NULL),
						       g_bytes_get_size(file->memory)));
	return elf_file_open(fcntl(file->fd, F_DUPFD_CLOEXEC, 0));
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

GArray *elf_file_segments(const struct elf_file *file)
{
	GArray *segments = g_array_new(false, false, sizeof(struct segment));
	GElf_Phdr header;

	for (int i = 0; i < file->header.e_phnum && gelf_getphdr(file->elf, i, &header); i++) {
		struct segment segment = { header.p_offset, header.p_filesz, header.p_vaddr };

		if (header.p_type == PT_LOAD)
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
	GElf_Shdr header;

	return elf_file_find(file, ".debug_info", &header) ||
	       elf_file_find(file, ".zdebug_info", &header);
}
