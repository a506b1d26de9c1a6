#include "symbols/dwarf/dwo_file.h"

#include <dwarf.h>

#include "symbols/fs/hang_guard.h"

#define COLUMNS_MAX 16

/* The DW_SECT_* of each section that a package's index cuts up. */
static const uint32_t column_of[DWARF_SECTION_COUNT] = {
	[DWARF_INFO] = 1,
	[DWARF_ABBREV] = 3,
	[DWARF_STR_OFFSETS] = 6,
	[DWARF_RNGLISTS] = 8,
};

static bool is_needed(enum dwarf_section kind)
{
	return kind == DWARF_STR || kind == DWARF_CU_INDEX ||
	       (kind < DWARF_SECTION_COUNT && column_of[kind]);
}

/* gcc gives each type unit a .debug_info.dwo of its own. */
static bool begins_with_type_unit(struct cursor info)
{
	form_read_length(&info, &(struct encoding){});
	return cursor_unsigned(&info, sizeof(uint16_t)) >= 5 &&
	       cursor_unsigned(&info, 1) == DW_UT_split_type;
}

uint64_t dwo_file_size(const struct elf_file *file)
{
	struct section_reader reader;
	uint64_t size = 0;
	const char *name;
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; (name = elf_next_section(file->elf, &section, &header));)
		if (is_needed(dwarf_section_kind(name, ".dwo")) &&
		    section_reader_open(&reader, file, &header, name))
			size += MIN(reader.size, DWARF_BYTES_MAX);
	return size;
}

bool dwo_file_read(struct dwo_sections *sections, const struct elf_file *file, GPtrArray *buffers,
		   uint64_t bytes_left)
{
	FS_HANG_GUARD(file->status.st_dev);
	const char *name;
	GElf_Shdr header;

	*sections = (struct dwo_sections){};
	for (Elf_Scn *section = NULL; (name = elf_next_section(file->elf, &section, &header));) {
		enum dwarf_section kind = dwarf_section_kind(name, ".dwo");
		struct section_reader reader;

		if (!is_needed(kind) ||
		    (sections->of[kind].size &&
		     (kind != DWARF_INFO || !begins_with_type_unit(sections->of[kind]))))
			continue;
		if (!section_reader_open(&reader, file, &header, name) || reader.size > bytes_left)
			return false;
		bytes_left -= reader.size;
		if (!section_reader_load(&reader))
			return false;
		g_ptr_array_add(buffers, (void *)reader.bytes);
		sections->of[kind] = (struct cursor){ .bytes = reader.bytes, .size = reader.size };
	}
	return sections->of[DWARF_INFO].size;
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
	for (size_t kind = 0; kind < DWARF_SECTION_COUNT; kind++) {
		struct cursor whole = unit->of[kind], part = {};

		if (!column_of[kind])
			continue;
		for (uint64_t column = 0; column < columns; column++) {
			if (word_at(table, column) != column_of[kind])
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
	struct cursor ids = sections->of[DWARF_CU_INDEX], row_numbers, table;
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
	struct dwarf_file *file;

	if (sections->of[DWARF_CU_INDEX].size) {
		foreach_packaged_unit(sections, visit, context);
		return;
	}
	file = dwarf_file_of(sections->of, NULL);
	dwarf_file_for_each_unit(unit, file)
		visit(context, unit->split_id, sections);
	dwarf_file_free(file);
}
