#include "symbols/dwarf/dwo_file.h"

#include <dwarf.h>

#include "symbols/dwarf/debug_info.h"
#include "symbols/elf/elf_inflate.h"
#include "symbols/fs/hang_guard.h"

#define SECTION_NAME_MAX 32
#define COLUMNS_MAX 16

static const struct {
	const char *name;
	uint32_t column; /* its DW_SECT_* in a package's index, or 0 */
} kinds[DWO_SECTION_COUNT] = {
	[DWO_INFO] = { "debug_info.dwo", 1 },
	[DWO_ABBREV] = { "debug_abbrev.dwo", 3 },
	[DWO_STR_OFFSETS] = { "debug_str_offsets.dwo", 6 },
	[DWO_RNGLISTS] = { "debug_rnglists.dwo", 8 },
	[DWO_STR] = { "debug_str.dwo", 0 },
	[DWO_CU_INDEX] = { "debug_cu_index", 0 },
	[DWO_ADDR] = { "debug_addr.dwo", 0 },
};

static enum dwo_section kind_of(const char *name)
{
	enum dwo_section kind = 0;

	name += strspn(name, ".z");
	while (kind < DWO_ADDR && strcmp(name, kinds[kind].name))
		kind++;
	return kind;
}

/* gcc gives each type unit a .debug_info.dwo of its own. */
static bool begins_with_type_unit(struct cursor info)
{
	if (cursor_unsigned(&info, sizeof(uint32_t)) == UINT32_MAX)
		cursor_take(&info, sizeof(uint64_t));
	return cursor_unsigned(&info, sizeof(uint16_t)) >= 5 &&
	       cursor_unsigned(&info, 1) == DW_UT_split_type;
}

bool dwo_file_read(struct dwo_sections *sections, const struct elf_file *file, GPtrArray *buffers,
		   uint64_t *bytes_left)
{
	FS_HANG_GUARD(file->status.st_dev);
	GElf_Shdr header;
	size_t names = 0;

	*sections = (struct dwo_sections){};
	elf_getshdrstrndx(file->elf, &names);
	for (Elf_Scn *section = NULL;
	     (section = elf_nextscn(file->elf, section)) && gelf_getshdr(section, &header);) {
		const char *name = elf_strptr(file->elf, names, header.sh_name) ?: "";
		enum dwo_section kind = kind_of(name);
		uint64_t size;

		if (kind == DWO_ADDR ||
		    (sections->of[kind].size &&
		     (kind != DWO_INFO || !begins_with_type_unit(sections->of[kind]))))
			continue;
		size = elf_inflated_size(file, section, &header, name);
		if (size > *bytes_left)
			return false;
		*bytes_left -= size;
		sections->of[kind] = elf_inflate(file, section, name, buffers);
	}
	return sections->of[DWO_INFO].size;
}

/* The headers of an ELF file. Its first section is the null one, and its last has the names. */
struct view_headers {
	Elf64_Ehdr file;
	Elf64_Shdr sections[DWO_SECTION_COUNT + 2];
	char names[DWO_SECTION_COUNT + 1][SECTION_NAME_MAX];
};

static struct view_headers *view_headers_new(const struct dwo_sections *sections)
{
	struct view_headers *headers = g_new0(struct view_headers, 1);

	headers->file = (Elf64_Ehdr){
		.e_ident = { ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB,
			     EV_CURRENT },
		.e_version = EV_CURRENT,
		.e_shoff = offsetof(struct view_headers, sections),
		.e_shentsize = sizeof(Elf64_Shdr),
		.e_shnum = G_N_ELEMENTS(headers->sections),
		.e_shstrndx = DWO_SECTION_COUNT + 1,
	};
	headers->sections[DWO_SECTION_COUNT + 1] =
		(Elf64_Shdr){ .sh_type = SHT_STRTAB,
			      .sh_offset = offsetof(struct view_headers, names),
			      .sh_size = sizeof(headers->names) };
	for (size_t i = 0; i < DWO_SECTION_COUNT; i++) {
		if (i == DWO_CU_INDEX || !sections->of[i].size)
			continue;
		g_snprintf(headers->names[i + 1], SECTION_NAME_MAX, ".%s", kinds[i].name);
		headers->sections[i + 1] = (Elf64_Shdr){ .sh_name = (i + 1) * SECTION_NAME_MAX,
							 .sh_type = SHT_PROGBITS,
							 .sh_size = 1 };
	}
	return headers;
}

static bool view_begin(struct dwo_view *view, const struct dwo_sections *sections)
{
	*view = (struct dwo_view){ .headers = view_headers_new(sections) };
	view->elf = elf_memory(view->headers, sizeof(struct view_headers));
	for (size_t i = 0; view->elf && i < DWO_SECTION_COUNT; i++) {
		Elf_Data *data = elf_getdata(elf_getscn(view->elf, i + 1), NULL);

		if (data) {
			data->d_buf = (void *)sections->of[i].bytes;
			data->d_size = sections->of[i].size;
		}
	}
	view->dwarf = view->elf ? dwarf_begin_elf(view->elf, DWARF_C_READ, NULL) : NULL;
	return view->dwarf;
}

void dwo_view_clear(struct dwo_view *view)
{
	dwarf_end(view->dwarf);
	elf_end(view->elf);
	g_free(view->headers);
	*view = (struct dwo_view){};
}

uint64_t dwo_id(Dwarf_Die *unit)
{
	uint64_t id = 0;
	uint8_t type;

	if (!unit->addr || dwarf_cu_info(unit->cu, NULL, &type, NULL, NULL, &id, NULL, NULL))
		return 0;
	return type == DW_UT_skeleton || type == DW_UT_split_compile ? id : 0;
}

bool dwo_view_open(struct dwo_view *view, const struct dwo_sections *sections, uint64_t id,
		   Dwarf_Die *unit)
{
	if (!view_begin(view, sections))
		return false;
	for_each_unit(unit, view->dwarf)
		if (dwo_id(unit) == id)
			return true;
	return false;
}

static uint32_t word_at(struct cursor table, uint64_t index)
{
	cursor_take(&table, index * sizeof(uint32_t));
	return cursor_unsigned(&table, sizeof(uint32_t));
}

/* `table` has a row of DW_SECT_*, then a row of offsets for each unit, then one of sizes. */
static void cut_out_unit(struct dwo_sections *unit, struct cursor table, uint64_t columns,
			 uint64_t rows, uint64_t row)
{
	for (size_t kind = 0; kind < DWO_SECTION_COUNT; kind++) {
		struct cursor whole = unit->of[kind], part = {};

		if (!kinds[kind].column)
			continue;
		for (uint64_t column = 0; column < columns; column++) {
			if (word_at(table, column) != kinds[kind].column)
				continue;
			cursor_take(&whole, word_at(table, row * columns + column));
			part.size = word_at(table, (rows + row) * columns + column);
			part.bytes = cursor_take(&whole, part.size);
		}
		unit->of[kind] = whole.failed ? (struct cursor){} : part;
	}
}

static void foreach_packaged_unit(const struct dwo_sections *sections, dwo_visitor *visit,
				  void *context)
{
	struct cursor ids = sections->of[DWO_CU_INDEX], row_numbers, table;
	uint64_t columns = word_at(ids, 1), rows = word_at(ids, 2), slots = word_at(ids, 3);

	cursor_take(&ids, 4 * sizeof(uint32_t));
	row_numbers = ids;
	cursor_take(&row_numbers, slots * sizeof(uint64_t));
	table = row_numbers;
	cursor_take(&table, slots * sizeof(uint32_t));
	for (uint64_t slot = 0; !table.failed && columns <= COLUMNS_MAX && slot < slots; slot++) {
		uint64_t id = cursor_unsigned(&ids, sizeof(id)), row = word_at(row_numbers, slot);
		struct dwo_sections unit = *sections;

		if (!row || row > rows)
			continue;
		cut_out_unit(&unit, table, columns, rows, row);
		visit(context, id, &unit);
	}
}

void dwo_file_foreach_unit(const struct dwo_sections *sections, dwo_visitor *visit, void *context)
{
	struct dwo_view view = {};
	Dwarf_Die unit;

	if (sections->of[DWO_CU_INDEX].size)
		foreach_packaged_unit(sections, visit, context);
	else if (view_begin(&view, sections))
		for_each_unit(&unit, view.dwarf)
			visit(context, dwo_id(&unit), sections);
	dwo_view_clear(&view);
}
