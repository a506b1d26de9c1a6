#include "symbols/dwarf/debug_info.h"

#include <elfutils/libdwelf.h>

#include "symbols/fs/hang_guard.h"

/* libdw reads and inflates every debug section at once. */
#define DWARF_BYTES_MAX (UINT64_C(4) << 30)

/* libdw goes by the name alone, and takes any that begins with .z for GNU-style compression. */
static uint64_t section_size(const struct elf_file *file, Elf_Scn *section, const GElf_Shdr *header,
			     const char *name)
{
	uint64_t packing[2];
	GElf_Chdr packed;

	if (header->sh_type == SHT_NOBITS ||
	    (header->sh_flags & SHF_ALLOC && !strstr(name, "debug")))
		return 0;
	if (header->sh_size > file->read_limit)
		return header->sh_size;
	if (gelf_getchdr(section, &packed))
		return g_str_has_prefix(name, ".z") ? UINT64_MAX
						    : MAX(packed.ch_size, header->sh_size);
	if (g_str_has_prefix(name, ".z") &&
	    elf_file_copy(file, header->sh_offset - 4, packing, sizeof(packing)) &&
	    !memcmp((char *)packing + 4, "ZLIB", 4))
		return MAX(GUINT64_FROM_BE(packing[1]), header->sh_size);
	return header->sh_size;
}

static uint64_t inflated_size(const struct elf_file *file)
{
	Elf_Scn *section = NULL;
	uint64_t total = 0;
	GElf_Shdr header;
	size_t names = 0;

	elf_getshdrstrndx(file->elf, &names);
	while (total <= file->read_limit && (section = elf_nextscn(file->elf, section)) &&
	       gelf_getshdr(section, &header)) {
		const char *name = elf_strptr(file->elf, names, header.sh_name) ?: "";
		uint64_t size = section_size(file, section, &header, name);

		total += MIN(size, DWARF_BYTES_MAX + 1);
	}
	return total;
}

/* libdw inflates sections in place, and skips those that it cannot inflate. */
static bool has_zstd_left(const struct elf_file *file)
{
	static const char *const needed_sections[] = { ".debug_info", ".debug_line", ".debug_str" };
	GElf_Chdr packed;
	GElf_Shdr header;

	for (size_t i = 0; i < G_N_ELEMENTS(needed_sections); i++) {
		Elf_Scn *section = elf_file_find(file, needed_sections[i], &header);

		if (section && gelf_getchdr(section, &packed) &&
		    packed.ch_type == ELF_COMPRESSED_BY_ZSTD)
			return true;
	}
	return false;
}

static enum line_status part_read(struct debug_part *part, const struct elf_file *file)
{
	FS_HANG_GUARD(file->status.st_dev);
	bool zstd;

	part->file = elf_file_clone(file);
	part->bytes = part->file ? inflated_size(part->file) : UINT64_MAX;
	if (part->bytes > MIN(file->read_limit, DWARF_BYTES_MAX))
		return LINE_BAD_DWARF;
	part->dwarf = dwarf_begin_elf(part->file->elf, DWARF_C_READ, NULL);
	zstd = has_zstd_left(part->file);
	elf_file_detach(part->file);
	if (zstd)
		return LINE_ZSTD;
	return part->dwarf ? LINE_FOUND : LINE_BAD_DWARF;
}

static void part_clear(struct debug_part *part)
{
	dwarf_end(part->dwarf);
	elf_file_close(part->file);
}

/* Returns .debug_line as libdw has read and inflated it. */
static struct cursor line_section(const struct elf_file *file)
{
	GElf_Shdr header;
	Elf_Scn *section = elf_file_find(file, ".debug_line", &header)
				   ?: elf_file_find(file, ".zdebug_line", &header);
	Elf_Data *data = elf_getdata(section, NULL);

	return data ? (struct cursor){ .bytes = data->d_buf, .size = data->d_size }
		    : (struct cursor){};
}

/* Ask libdw: only it knows all the section names under which it follows a link. */
static bool has_link(Dwarf *dwarf)
{
	const char *path;
	const void *build_id;

	return dwelf_dwarf_gnu_debugaltlink(dwarf, &path, &build_id);
}

static enum line_status read_files(struct debug_info *info, const struct elf_file *file,
				   const struct elf_file *shared)
{
	enum line_status reason;
	GElf_Shdr link;

	if (!shared && elf_file_find(file, ".gnu_debugaltlink", &link))
		return LINE_NO_SHARED_FILE;
	reason = part_read(&info->own, file);
	if (reason == LINE_FOUND && shared)
		reason = part_read(&info->shared, shared);
	if (reason != LINE_FOUND)
		return reason;
	if (has_link(shared ? info->shared.dwarf : info->own.dwarf))
		return LINE_BAD_DWARF;
	if (shared)
		dwarf_setalt(info->own.dwarf, info->shared.dwarf);
	info->lines = line_section(info->own.file);
	return info->lines.bytes ? LINE_FOUND : LINE_BAD_DWARF;
}

struct debug_info *debug_info_read(const struct elf_file *file, const struct elf_file *shared,
				   enum line_status *reason)
{
	struct debug_info *info = g_new0(struct debug_info, 1);

	*reason = read_files(info, file, shared);
	if (*reason != LINE_FOUND)
		g_clear_pointer(&info, debug_info_free);
	return info;
}

void debug_info_free(struct debug_info *info)
{
	if (!info)
		return;
	part_clear(&info->own);
	part_clear(&info->shared);
	g_free(info);
}
