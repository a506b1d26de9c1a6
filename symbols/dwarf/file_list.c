#include "symbols/dwarf/file_list.h"

#include <limits.h>

#include "symbols/dwarf/die.h"
#include "symbols/dwarf/line_table.h"

#define FILES_MAX (1 << 20)

/* Before DWARF 5, folder 0 is the unit's own, and its string may be in the unit's DIE. */
#define FORM_OF_UNIT_FOLDER UINT_MAX

struct lister {
	struct line_program program;
	uint64_t origin;
	GArray *folders; /* struct listed_file */
};

static struct value take(struct lister *lister, unsigned int form)
{
	return form_read(&lister->program.files, lister->origin, form, lister->program.encoding);
}

static struct value folder_at(const struct lister *lister, uint64_t index)
{
	return index < lister->folders->len
		       ? g_array_index(lister->folders, struct listed_file, index).name
		       : (struct value){};
}

static void read_dwarf4_list(struct lister *lister, GArray *list)
{
	struct cursor *header = &lister->program.files;
	bool of_files = list != lister->folders;
	struct listed_file entry = { .name.form = of_files ? 0 : FORM_OF_UNIT_FOLDER };

	while (!header->failed && list->len < FILES_MAX) {
		g_array_append_val(list, entry);
		entry.name = take(lister, DW_FORM_string);
		if (lister->origin + header->at == entry.name.number + 1)
			break;
		if (of_files) {
			entry.folder = folder_at(lister, take(lister, DW_FORM_udata).number);
			take(lister, DW_FORM_udata); /* its time and its size */
			take(lister, DW_FORM_udata);
		}
	}
}

static void read_dwarf5_list(struct lister *lister, GArray *list)
{
	struct cursor *header = &lister->program.files;
	unsigned int fields = cursor_unsigned(header, 1);
	const struct cursor format = *header;

	for (unsigned int i = 0; i < 2 * fields; i++)
		cursor_leb128(header, false);
	for (uint64_t left = cursor_leb128(header, false); left && list->len < FILES_MAX; left--) {
		struct listed_file entry = {};
		struct cursor field = format;
		uint64_t start = header->at;

		for (unsigned int i = 0; i < fields; i++) {
			uint64_t content = cursor_leb128(&field, false);
			struct value value = take(lister, cursor_leb128(&field, false));

			if (content == DW_LNCT_path)
				entry.name = value;
			else if (content == DW_LNCT_directory_index)
				entry.folder = folder_at(lister, value.number);
		}
		if (header->failed || header->at == start)
			break;
		g_array_append_val(list, entry);
	}
}

GArray *file_list_read(const struct dwarf_unit *unit)
{
	g_autoptr(GArray) folders = g_array_new(false, false, sizeof(struct listed_file));
	GArray *files = g_array_new(false, false, sizeof(struct listed_file));
	struct lister lister = { .origin = unit->line_program, .folders = folders };
	void (*read_list)(struct lister * lister, GArray * list);

	if (!line_program_open(&lister.program, line_program_bytes(unit)))
		return files;
	read_list = lister.program.encoding.version < 5 ? read_dwarf4_list : read_dwarf5_list;
	read_list(&lister, folders);
	read_list(&lister, files);
	return files;
}

static const char *string_of(const struct dwarf_unit *unit, struct value value)
{
	if (value.form == DW_FORM_string)
		return section_reader_string(&unit->file->sections[DWARF_LINE], value.number);
	return unit_string(unit, value.form == FORM_OF_UNIT_FOLDER ? unit->folder : value);
}

const char *listed_file_name(const struct dwarf_unit *unit, const struct listed_file *file)
{
	return string_of(unit, file->name);
}

char *listed_file_path(const struct dwarf_unit *unit, const struct listed_file *file)
{
	const char *name = listed_file_name(unit, file), *folder;

	if (!name)
		return NULL;
	folder = name[0] == '/' ? NULL : string_of(unit, file->folder);
	return folder ? g_strconcat(folder, "/", name, NULL) : g_strdup(name);
}
