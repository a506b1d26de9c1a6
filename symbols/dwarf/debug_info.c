#include "symbols/dwarf/debug_info.h"

#include <elfutils/libdwelf.h>

#include "symbols/elf/elf_inflate.h"
#include "symbols/fs/hang_guard.h"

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
		uint64_t size = elf_inflated_size(file, section, &header, name);

		total += MIN(size, DEBUG_INFO_BYTES_MAX + 1);
	}
	return total;
}

static bool inflate_zstd(struct debug_part *part)
{
	part->buffers = g_ptr_array_new_with_free_func(g_free);
	for (Elf_Scn *section = NULL; (section = elf_nextscn(part->file->elf, section));)
		if (!elf_inflate_zstd(part->file, section, part->buffers))
			return false;
	return true;
}

static enum line_status part_read(struct debug_part *part, const struct elf_file *file)
{
	FS_HANG_GUARD(file->status.st_dev);

	part->file = elf_file_clone(file);
	part->bytes = part->file ? inflated_size(part->file) : UINT64_MAX;
	if (part->bytes > MIN(file->read_limit, DEBUG_INFO_BYTES_MAX) || !inflate_zstd(part))
		return LINE_BAD_DWARF;
	part->dwarf = dwarf_begin_elf(part->file->elf, DWARF_C_READ, NULL);
	elf_file_detach(part->file);
	return part->dwarf ? LINE_FOUND : LINE_BAD_DWARF;
}

static void part_clear(struct debug_part *part)
{
	dwarf_end(part->dwarf);
	elf_file_close(part->file);
	g_clear_pointer(&part->buffers, g_ptr_array_unref);
}

struct cursor debug_info_section(const struct debug_info *info, const char *name)
{
	g_autofree char *plain = g_strconcat(".", name, NULL);
	g_autofree char *packed = g_strconcat(".z", name, NULL);
	GElf_Shdr header;
	Elf_Scn *section = elf_file_find(info->own.file, plain, &header)
				   ?: elf_file_find(info->own.file, packed, &header);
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
	info->lines = debug_info_section(info, "debug_line");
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
