#include "symbols/dwarf/dwarf_file.h"

#include <pthread.h>
#include <unistd.h>

#include "config/base/compare.h"
#include "config/base/progress.h"
#include "symbols/core/symbol_memory.h"
#include "symbols/dwarf/die_ranges.h"
#include "symbols/fs/hang_guard.h"

/* Up to this, it is better to load all than to keep the file open. */
#define SMALL_DWARF_BYTES (32 << 20)
#define SMALL_SECTION_BYTES (1 << 20)
#define UNIT_HEADER_BYTES_MAX 48
#define UNITS_MAX (1 << 20)

enum dwarf_section dwarf_section_kind(const char *name, const char *suffix)
{
	static const char *const names[DWARF_SECTION_COUNT] = {
		[DWARF_INFO] = "debug_info",	     [DWARF_ABBREV] = "debug_abbrev",
		[DWARF_LINE] = "debug_line",	     [DWARF_STR] = "debug_str",
		[DWARF_LINE_STR] = "debug_line_str", [DWARF_STR_OFFSETS] = "debug_str_offsets",
		[DWARF_ADDR] = "debug_addr",	     [DWARF_RANGES] = "debug_ranges",
		[DWARF_RNGLISTS] = "debug_rnglists", [DWARF_CU_INDEX] = "debug_cu_index",
	};
	enum dwarf_section kind = 0;

	name += g_str_has_prefix(name, ".z") ? 2 : name[0] == '.';
	while (kind < DWARF_SECTION_COUNT &&
	       (!g_str_has_prefix(name, names[kind]) ||
		strcmp(name + strlen(names[kind]), kind == DWARF_CU_INDEX ? "" : suffix)))
		kind++;
	return kind;
}

/* Sets `end` unless the list of units ends here. False for a unit that cannot hold functions. */
static bool read_header(struct dwarf_unit *unit)
{
	struct section_reader *info = &unit->file->sections[DWARF_INFO];
	struct cursor header = section_reader_at(info, unit->start, UNIT_HEADER_BYTES_MAX);
	struct encoding *encoding = &unit->encoding;
	uint64_t length = form_read_length(&header, encoding);
	unsigned int version, type = DW_UT_compile;

	if (header.failed || !length || length > info->size - unit->start - header.at)
		return false;
	unit->end = unit->start + header.at + length;
	encoding->version = version = cursor_unsigned(&header, 2);
	if (version >= 5) {
		type = cursor_unsigned(&header, 1);
		encoding->address_size = cursor_unsigned(&header, 1);
	}
	unit->abbreviations = cursor_unsigned(&header, encoding->offset_size);
	if (version < 5)
		encoding->address_size = cursor_unsigned(&header, 1);
	if (type == DW_UT_skeleton || type == DW_UT_split_compile)
		unit->split_id = cursor_unsigned(&header, sizeof(uint64_t));
	unit->root = unit->start + header.at;
	return !header.failed && version >= 2 && version <= 5 && type != DW_UT_type &&
	       type != DW_UT_split_type &&
	       (encoding->address_size == 4 || encoding->address_size == 8);
}

static uint64_t number_or(const struct die *die, enum attribute attribute, uint64_t otherwise)
{
	return die_has(die, attribute) ? die->numbers[attribute] : otherwise;
}

static bool read_root(struct dwarf_unit *unit, uint64_t *ranges_left)
{
	unsigned int length_size = unit->encoding.offset_size == 8 ? 12 : 4;
	struct die root;

	unit->skeleton = unit;
	if (!die_read(&root, unit, unit->root))
		return false;
	unit->split_id = number_or(&root, AT_DWO_ID, unit->split_id);
	unit->language = number_or(&root, AT_LANGUAGE, 0);
	unit->line_program = number_or(&root, AT_STMT_LIST, NO_LINE_PROGRAM);
	unit->addr_base = number_or(&root, AT_ADDR_BASE, 0);
	/* The tables of a split unit follow the headers of their sections. */
	unit->str_offsets_base = number_or(&root, AT_STR_OFFSETS_BASE,
					   unit->encoding.version < 5 ? 0 : length_size + 4);
	unit->rnglists_base = number_or(&root, AT_RNGLISTS_BASE, length_size + 8);
	unit->split_ranges_base = number_or(&root, AT_RANGES_BASE, 0);
	unit->name = die_value(&root, AT_NAME);
	unit->folder = die_value(&root, AT_COMP_DIR);
	unit->split_name = die_value(&root, AT_DWO_NAME);
	if (!die_address(&root, AT_LOW_PC, &unit->base_address))
		die_address(&root, AT_ENTRY_PC, &unit->base_address);
	/* Not from .debug_aranges, which clang leaves out. */
	die_add_spans(&root, unit->file->unit_spans, unit->file->units->len, ranges_left);
	return true;
}

static void list_units(struct dwarf_file *file, struct progress *progress)
{
	uint64_t ranges_left = die_ranges_budget(dwarf_file_size(file));

	for (uint64_t start = 0; file->units->len < UNITS_MAX;) {
		struct dwarf_unit unit = { .start = start, .file = file };

		if (read_header(&unit) && read_root(&unit, &ranges_left))
			g_array_append_val(file->units, unit);
		if (!unit.end)
			break;
		if (progress)
			progress->done = unit.end;
		start = unit.end;
	}
	dwarf_file_for_each_unit(unit, file)
		unit->skeleton = unit;
	spans_sort(file->unit_spans);
}

static struct dwarf_file *file_new(void)
{
	struct dwarf_file *file = g_new0(struct dwarf_file, 1);

	file->units = g_array_new(false, false, sizeof(struct dwarf_unit));
	file->unit_spans = g_array_new(false, false, sizeof(struct die_span));
	file->abbreviations = abbreviation_cache_new();
	return file;
}

static void set_shared(struct dwarf_file *file, struct dwarf_file *shared)
{
	file->shared = shared;
	if (shared)
		shared->first_key = DWARF_BYTES_MAX;
}

struct dwarf_file *dwarf_file_of(const struct cursor sections[DWARF_SECTION_COUNT],
				 struct dwarf_file *shared)
{
	struct dwarf_file *file = file_new();

	for (size_t kind = 0; kind < DWARF_SECTION_COUNT; kind++)
		file->sections[kind] = section_reader_of(sections[kind]);
	set_shared(file, shared);
	list_units(file, NULL);
	return file;
}

static void *close_descriptor(void *fd)
{
	close(GPOINTER_TO_INT(fd));
	return NULL;
}

/* Any thread may free the last image, and close() waits for a FUSE server that hangs. */
static void close_in_background(struct elf_file *elf)
{
	pthread_t thread;

	if (elf && elf->fd >= 0 &&
	    !pthread_create(&thread, NULL, close_descriptor, GINT_TO_POINTER(elf->fd))) {
		pthread_detach(thread);
		elf->fd = -1;
	}
	elf_file_close(elf);
}

void dwarf_file_free(struct dwarf_file *file)
{
	if (!file)
		return;
	for (size_t kind = 0; kind < DWARF_SECTION_COUNT; kind++)
		section_reader_clear(&file->sections[kind]);
	dwarf_file_free(file->shared);
	abbreviation_cache_free(file->abbreviations);
	g_array_unref(file->unit_spans);
	g_array_unref(file->units);
	close_in_background(file->elf);
	g_free(file);
}

struct dwarf_unit *dwarf_file_next_unit(const struct dwarf_file *file, struct dwarf_unit *unit)
{
	struct dwarf_unit *units = (struct dwarf_unit *)file->units->data;
	size_t next = unit ? unit - units + 1 : 0;

	return next < file->units->len ? &units[next] : NULL;
}

struct dwarf_unit *dwarf_file_unit_at(const struct dwarf_file *file, uint64_t address)
{
	const struct die_span *span = ranges_find(file->unit_spans, address);

	return span ? &g_array_index(file->units, struct dwarf_unit, span->owner) : NULL;
}

uint64_t dwarf_file_size(const struct dwarf_file *file)
{
	uint64_t size = file->shared ? dwarf_file_size(file->shared) : 0;

	for (size_t kind = 0; kind < DWARF_SECTION_COUNT; kind++)
		size += MIN(file->sections[kind].size, DWARF_BYTES_MAX);
	return size;
}

bool dwarf_file_has_failed(const struct dwarf_file *file)
{
	for (size_t kind = 0; kind < DWARF_SECTION_COUNT; kind++)
		if (file->sections[kind].failed)
			return true;
	return file->shared && dwarf_file_has_failed(file->shared);
}

uint64_t dwarf_file_memory(const struct dwarf_file *file)
{
	uint64_t bytes = file->units->len * sizeof(struct dwarf_unit) +
			 file->unit_spans->len * sizeof(struct die_span) +
			 abbreviation_cache_memory(file->abbreviations);

	for (size_t kind = 0; kind < DWARF_SECTION_COUNT; kind++)
		bytes += section_reader_memory(&file->sections[kind]);
	return bytes + (file->shared ? dwarf_file_memory(file->shared) : 0);
}

static bool open_sections(struct dwarf_file *file)
{
	FS_HANG_GUARD(file->elf->status.st_dev);
	const char *name;
	GElf_Shdr header;

	for (Elf_Scn *section = NULL;
	     (name = elf_next_section(file->elf->elf, &section, &header));) {
		enum dwarf_section kind = dwarf_section_kind(name, "");

		if (kind < DWARF_CU_INDEX && !file->sections[kind].size &&
		    !section_reader_open(&file->sections[kind], file->elf, &header, name))
			return false;
	}
	return file->elf->header.e_ident[EI_DATA] == ELFDATA2LSB;
}

static bool is_loaded_whole(const struct dwarf_file *file, const struct section_reader *section)
{
	return dwarf_file_size(file) <= SMALL_DWARF_BYTES || section->size <= SMALL_SECTION_BYTES ||
	       section->packing == SECTION_ZSTD;
}

static enum line_status read_file(struct dwarf_file *file, uint64_t *held)
{
	g_autoptr(GPtrArray) whole = g_ptr_array_new();
	SCOPED_PROGRESS struct progress *progress = NULL;
	uint64_t memory = *held;

	if (!file->elf || !open_sections(file))
		return LINE_BAD_DWARF;
	if (dwarf_file_size(file) >= MIN(file->elf->read_limit, DWARF_BYTES_MAX))
		return LINE_TOO_LARGE;
	for (size_t kind = 0; kind < DWARF_SECTION_COUNT; kind++) {
		struct section_reader *section = &file->sections[kind];

		if (is_loaded_whole(file, section))
			g_ptr_array_add(whole, section);
		memory += is_loaded_whole(file, section) ? section->size
							 : section_reader_memory(section);
	}
	if (!symbol_memory_resize(held, memory, MEMORY_FOR_DWARF))
		return LINE_NO_MEMORY;
	if (!section_readers_load(whole))
		return LINE_BAD_DWARF;
	if (whole->len == DWARF_SECTION_COUNT)
		g_clear_pointer(&file->elf, elf_file_close);
	progress = progress_begin(file->sections[DWARF_INFO].size, "indexing DWARF");
	list_units(file, progress);
	return dwarf_file_has_failed(file) ? LINE_BAD_DWARF : LINE_FOUND;
}

bool dwarf_file_holds_file(const struct dwarf_file *file)
{
	return file && (file->elf || dwarf_file_holds_file(file->shared));
}

enum line_status dwarf_file_detach(struct dwarf_file *file, uint64_t *held)
{
	g_autoptr(GPtrArray) rest = g_ptr_array_new();
	enum line_status status = LINE_FOUND;
	uint64_t memory = *held;

	for (struct dwarf_file *each = file; each; each = each->shared) {
		for (size_t kind = 0; kind < DWARF_SECTION_COUNT; kind++) {
			struct section_reader *section = &each->sections[kind];

			if (section->size && !section->bytes) {
				g_ptr_array_add(rest, section);
				memory += section->size;
			}
		}
	}
	if (!symbol_memory_resize(held, memory, MEMORY_FOR_DWARF))
		status = LINE_NO_MEMORY;
	else if (!section_readers_load(rest))
		status = LINE_FILE_CHANGED;
	for (size_t i = 0; i < rest->len; i++)
		((struct section_reader *)rest->pdata[i])->failed |= status != LINE_FOUND;
	for (; file; file = file->shared)
		g_clear_pointer(&file->elf, elf_file_close);
	return status;
}

static struct dwarf_file *open_one(const struct elf_file *elf, uint64_t *held,
				   enum line_status *reason)
{
	struct dwarf_file *file = file_new();

	file->elf = elf_file_clone(elf);
	*reason = read_file(file, held);
	if (*reason != LINE_FOUND)
		g_clear_pointer(&file, dwarf_file_free);
	return file;
}

enum line_status dwarf_check_links(const struct elf_file *elf, const struct elf_file *shared)
{
	const char *name;
	GElf_Shdr header;

	if (!shared && elf_file_find(elf, ".gnu_debugaltlink", &header))
		return LINE_NO_SHARED_FILE;
	for (Elf_Scn *section = NULL;
	     (name = elf_next_section((shared ?: elf)->elf, &section, &header));)
		if (strstr(name, "gnu_debugaltlink"))
			return LINE_BAD_DWARF;
	return LINE_FOUND;
}

struct dwarf_file *dwarf_file_open(const struct elf_file *elf, const struct elf_file *shared,
				   uint64_t *held, enum line_status *reason)
{
	struct dwarf_file *file;

	*reason = dwarf_check_links(elf, shared);
	if (*reason != LINE_FOUND)
		return NULL;
	file = open_one(elf, held, reason);
	if (file && shared)
		set_shared(file, open_one(shared, held, reason));
	if (file && *reason == LINE_FOUND && !file->sections[DWARF_LINE].size)
		*reason = LINE_BAD_DWARF;
	if (*reason != LINE_FOUND)
		g_clear_pointer(&file, dwarf_file_free);
	return file;
}
