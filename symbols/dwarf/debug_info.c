#include "symbols/dwarf/debug_info.h"

#include "config/base/compare.h"
#include "symbols/fs/hang_guard.h"

#define DEBUG_INFO_BYTES_MAX (UINT64_C(4) << 30)

struct debug_section {
	Elf_Scn *section;
	bool is_zdebug;
	struct section_reader reader; /* empty for a section that libdw is not to read */
};

static bool is_needed(const char *name)
{
	static const char *const for_libdw[] = { "debug_loc", "debug_loclists", "debug_frame",
						 "debug_types" };

	for (size_t i = 0; i < G_N_ELEMENTS(for_libdw); i++)
		if (g_str_has_suffix(name, for_libdw[i]))
			return true;
	return dwarf_section_kind(name, "") < DWARF_CU_INDEX;
}

static void section_clear(void *section)
{
	section_reader_clear(&((struct debug_section *)section)->reader);
}

/* libdw reads a section by its name alone, and each name that it knows has one of these words. */
static bool list_sections(struct debug_part *part, uint64_t *bytes)
{
	FS_HANG_GUARD(part->file->status.st_dev);
	struct debug_section next = {};
	const char *name;
	GElf_Shdr header;

	part->sections = g_array_new(false, false, sizeof(struct debug_section));
	g_array_set_clear_func(part->sections, section_clear);
	while ((name = elf_next_section(part->file->elf, &next.section, &header))) {
		next.reader = (struct section_reader){};
		next.is_zdebug = g_str_has_prefix(name, ".z");
		if (is_needed(name) &&
		    !section_reader_open(&next.reader, part->file, &header, name))
			return false;
		if (header.sh_type != SHT_NOBITS &&
		    (strstr(name, "debug") || strstr(name, "index")))
			g_array_append_val(part->sections, next);
		*bytes += MIN(next.reader.size, DWARF_BYTES_MAX);
	}
	return true;
}

/* libelf takes the section for an empty, plain one, so it reads nothing. Then it gets our bytes. */
static bool hand_to_libelf(const struct debug_section *section)
{
	const struct section_reader *reader = &section->reader;
	GElf_Shdr header;
	Elf_Data *data;

	/* libdw would inflate a .zdebug section again. */
	if (!gelf_getshdr(section->section, &header) ||
	    (section->is_zdebug && reader->size >= strlen("ZLIB") &&
	     !memcmp(reader->bytes, "ZLIB", strlen("ZLIB"))))
		return false;
	header.sh_size = 0;
	header.sh_flags &= ~SHF_COMPRESSED;
	if (!gelf_update_shdr(section->section, &header) ||
	    !(data = elf_getdata(section->section, NULL)))
		return false;
	data->d_buf = (void *)reader->bytes;
	data->d_size = reader->size;
	data->d_type = ELF_T_BYTE;
	return true;
}

static bool load_sections(GArray *sections)
{
	g_autoptr(GPtrArray) readers = g_ptr_array_new();
	bool ok;

	for (size_t i = 0; i < sections->len; i++)
		g_ptr_array_add(readers, &g_array_index(sections, struct debug_section, i).reader);
	ok = section_readers_load(readers);
	for (size_t i = 0; ok && i < sections->len; i++)
		ok = hand_to_libelf(&g_array_index(sections, struct debug_section, i));
	return ok;
}

static enum line_status part_read(struct debug_part *part, const struct elf_file *file)
{
	uint64_t bytes = 0;

	part->file = elf_file_clone(file);
	if (!part->file || !list_sections(part, &bytes))
		return LINE_BAD_DWARF;
	if (bytes > MIN(file->read_limit, DEBUG_INFO_BYTES_MAX))
		return LINE_TOO_LARGE;
	if (load_sections(part->sections))
		part->dwarf = dwarf_begin_elf(part->file->elf, DWARF_C_READ, NULL);
	elf_file_detach(part->file);
	return part->dwarf ? LINE_FOUND : LINE_BAD_DWARF;
}

static void part_clear(struct debug_part *part)
{
	if (part->file)
		dwarf_end(part->dwarf);
	elf_file_close(part->file);
	g_clear_pointer(&part->sections, g_array_unref);
}

static struct dwarf_file *file_of(Dwarf *dwarf, struct dwarf_file *shared)
{
	struct cursor sections[DWARF_SECTION_COUNT] = {};
	const char *name;
	GElf_Shdr header;

	for (Elf_Scn *section = NULL;
	     (name = elf_next_section(dwarf_getelf(dwarf), &section, &header));) {
		enum dwarf_section kind = dwarf_section_kind(name, "");
		Elf_Data *data = kind < DWARF_CU_INDEX ? elf_getdata(section, NULL) : NULL;

		if (data && !sections[kind].bytes)
			sections[kind] =
				(struct cursor){ .bytes = data->d_buf, .size = data->d_size };
	}
	return dwarf_file_of(sections, shared);
}

static enum line_status read_files(struct debug_info *info, const struct elf_file *file,
				   const struct elf_file *shared)
{
	enum line_status reason = dwarf_check_links(file, shared);

	if (reason == LINE_FOUND)
		reason = part_read(&info->own, file);
	if (reason == LINE_FOUND && shared)
		reason = part_read(&info->shared, shared);
	if (reason != LINE_FOUND)
		return reason;
	if (shared)
		dwarf_setalt(info->own.dwarf, info->shared.dwarf);
	info->file = file_of(info->own.dwarf, shared ? file_of(info->shared.dwarf, NULL) : NULL);
	return info->file->sections[DWARF_LINE].size ? LINE_FOUND : LINE_BAD_DWARF;
}

struct debug_info *debug_info_read(const struct elf_file *file, const struct elf_file *shared,
				   enum line_status *reason)
{
	struct debug_info *info = g_new0(struct debug_info, 1);

	info->tables = unit_tables_new();
	*reason = read_files(info, file, shared);
	if (*reason != LINE_FOUND)
		g_clear_pointer(&info, debug_info_free);
	return info;
}

struct debug_info *debug_info_of(Dwarf *dwarf)
{
	struct debug_info info = { .own.dwarf = dwarf,
				   .file = file_of(dwarf, NULL),
				   .tables = unit_tables_new() };

	return g_memdup2(&info, sizeof(info));
}

void debug_info_free(struct debug_info *info)
{
	if (!info)
		return;
	unit_tables_free(info->tables);
	dwarf_file_free(info->file);
	part_clear(&info->own);
	part_clear(&info->shared);
	g_free(info);
}

bool debug_info_own_die(const struct debug_info *info, Dwarf_Die *theirs, struct die *die)
{
	uint64_t offset = dwarf_dieoffset(theirs);
	struct dwarf_unit *unit = ranges_find(info->file->units, offset);

	return unit && die_read(die, unit, offset);
}

bool debug_info_libdw_die(const struct debug_info *info, uint64_t offset, Dwarf_Die *die)
{
	return dwarf_offdie(info->own.dwarf, offset, die);
}
