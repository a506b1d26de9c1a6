#include "symbols/source/dwarf_index.h"

#include <dwarf.h>
#include <elfutils/libdwelf.h>

#include "symbols/files/visit.h"
#include "symbols/names/demangle.h"
#include "symbols/source/line_table.h"
#include "symbols/source/scopes.h"

/* libdw reads and inflates every debug section at once. */
#define DWARF_BYTES_MAX (UINT64_C(4) << 30)
#define NESTING_MAX 512
#define COMPRESSED_BY_ZSTD 2

/* Entries may share a list of ranges or a line program, so what they yield is held to their size.
 */
#define BYTES_A_SPAN 4
#define LINE_SHARING_MAX 4

struct span {
	uint64_t start;
	uint64_t end;
	Dwarf_Die die;
};

struct debug_info {
	struct elf_file *file;
	Dwarf *dwarf;
	uint64_t bytes;
};

struct dwarf_index {
	struct debug_info own;
	struct debug_info shared;
	GArray *units;		 /* struct span */
	GHashTable *functions;	 /* for each unit that was needed, an array of struct span */
	GHashTable *line_tables; /* likewise */
	GHashTable *copies; /* by a function's declaration, the address of an out-of-line copy */
	struct scopes *scopes;
	struct cursor lines;
	uint64_t spans_left;
	uint64_t line_ranges_left;
};

/* libdw goes by the name alone, and takes any that begins with .z for GNU's older packing. */
static uint64_t section_size(const struct elf_file *file, Elf_Scn *section, const GElf_Shdr *header,
			     const char *name)
{
	uint64_t packing[2];
	GElf_Chdr packed;

	if (header->sh_type == SHT_NOBITS ||
	    (header->sh_flags & SHF_ALLOC && !strstr(name, "debug")))
		return 0;
	if (header->sh_size > file->allowance)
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
	while (total <= file->allowance && (section = elf_nextscn(file->elf, section)) &&
	       gelf_getshdr(section, &header)) {
		const char *name = elf_strptr(file->elf, names, header.sh_name) ?: "";
		uint64_t size = section_size(file, section, &header, name);

		total += MIN(size, DWARF_BYTES_MAX + 1);
	}
	return total;
}

/* libdw inflates sections in place, and passes over those that it cannot. */
static bool has_zstd_left(const struct elf_file *file)
{
	static const char *const needed_sections[] = { ".debug_info", ".debug_line", ".debug_str" };
	GElf_Chdr packed;
	GElf_Shdr header;

	for (size_t i = 0; i < G_N_ELEMENTS(needed_sections); i++) {
		Elf_Scn *section = elf_file_find(file, needed_sections[i], &header);

		if (section && gelf_getchdr(section, &packed) &&
		    packed.ch_type == COMPRESSED_BY_ZSTD)
			return true;
	}
	return false;
}

static enum line_gap debug_info_read(struct debug_info *info, const struct elf_file *file)
{
	VISIT(file->status.st_dev);
	bool zstd;

	info->file = elf_file_clone(file);
	info->bytes = info->file ? inflated_size(info->file) : UINT64_MAX;
	if (info->bytes > MIN(file->allowance, DWARF_BYTES_MAX))
		return LINE_BAD_DWARF;
	info->dwarf = dwarf_begin_elf(info->file->elf, DWARF_C_READ, NULL);
	zstd = has_zstd_left(info->file);
	elf_file_detach(info->file);
	if (zstd)
		return LINE_ZSTD;
	return info->dwarf ? LINE_FOUND : LINE_BAD_DWARF;
}

static void debug_info_clear(struct debug_info *info)
{
	dwarf_end(info->dwarf);
	elf_file_close(info->file);
}

static void add_spans(struct dwarf_index *index, GArray *spans, Dwarf_Die *die)
{
	struct span span = { .die = *die };
	Dwarf_Addr base;

	for (ptrdiff_t at = 0;
	     index->spans_left && (at = dwarf_ranges(die, at, &base, &span.start, &span.end)) > 0;
	     index->spans_left--)
		if (!line_table_is_dropped(span.start) && span.start < span.end)
			g_array_append_val(spans, span);
}

static int compare_spans(const void *left, const void *right)
{
	const struct span *a = left, *b = right;

	return (a->start > b->start) - (a->start < b->start);
}

static int compare_to_span(const void *key, const void *element)
{
	const struct span *span = element;
	uint64_t address = *(const uint64_t *)key;

	return address < span->start ? -1 : address >= span->end;
}

static struct span *find_span(const GArray *spans, uint64_t address)
{
	if (!spans->len)
		return NULL;
	return bsearch(&address, spans->data, spans->len, sizeof(struct span), compare_to_span);
}

/* As libdw has read and inflated it. */
static struct cursor line_section(const struct elf_file *file)
{
	GElf_Shdr header;
	Elf_Scn *section = elf_file_find(file, ".debug_line", &header)
				   ?: elf_file_find(file, ".zdebug_line", &header);
	Elf_Data *data = elf_getdata(section, NULL);

	return data ? (struct cursor){ .bytes = data->d_buf, .size = data->d_size }
		    : (struct cursor){};
}

/* Only libdw knows all the section names under which it takes a link. */
static bool has_link(Dwarf *dwarf)
{
	const char *path;
	const void *build_id;

	return dwelf_dwarf_gnu_debugaltlink(dwarf, &path, &build_id);
}

static enum line_gap read_files(struct dwarf_index *index, const struct elf_file *file,
				const struct elf_file *shared)
{
	enum line_gap gap;
	GElf_Shdr link;

	if (!shared && elf_file_find(file, ".gnu_debugaltlink", &link))
		return LINE_NO_SHARED_FILE;
	gap = debug_info_read(&index->own, file);
	if (gap == LINE_FOUND && shared)
		gap = debug_info_read(&index->shared, shared);
	if (gap != LINE_FOUND)
		return gap;
	if (has_link(shared ? index->shared.dwarf : index->own.dwarf))
		return LINE_BAD_DWARF;
	if (shared)
		dwarf_setalt(index->own.dwarf, index->shared.dwarf);
	index->lines = line_section(index->own.file);
	return index->lines.bytes ? LINE_FOUND : LINE_BAD_DWARF;
}

struct dwarf_index *dwarf_index_new(const struct elf_file *file, const struct elf_file *shared,
				    enum line_gap *gap)
{
	struct dwarf_index *index = g_new0(struct dwarf_index, 1);
	Dwarf_CU *unit = NULL;
	Dwarf_Die die;

	index->units = g_array_new(false, false, sizeof(struct span));
	index->functions = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
	index->line_tables = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
	index->copies = g_hash_table_new(NULL, NULL);
	index->scopes = scopes_new();
	*gap = read_files(index, file, shared);
	if (*gap != LINE_FOUND) {
		dwarf_index_free(index);
		return NULL;
	}

	index->spans_left = dwarf_index_bytes(index) / BYTES_A_SPAN;
	index->line_ranges_left = index->lines.size * LINE_SHARING_MAX;
	/* Not from .debug_aranges, which clang leaves out. */
	while (!dwarf_get_units(index->own.dwarf, unit, &unit, NULL, NULL, &die, NULL))
		if (die.addr)
			add_spans(index, index->units, &die);
	g_array_sort(index->units, compare_spans);
	return index;
}

void dwarf_index_free(struct dwarf_index *index)
{
	scopes_free(index->scopes);
	g_hash_table_unref(index->copies);
	g_hash_table_unref(index->line_tables);
	g_hash_table_unref(index->functions);
	g_array_unref(index->units);
	debug_info_clear(&index->own);
	debug_info_clear(&index->shared);
	g_free(index);
}

uint64_t dwarf_index_bytes(const struct dwarf_index *index)
{
	return index->own.bytes + index->shared.bytes;
}

static void add_functions(struct dwarf_index *index, GArray *spans, Dwarf_Die *parent,
			  unsigned int nesting)
{
	Dwarf_Die die;

	if (nesting > NESTING_MAX || dwarf_child(parent, &die))
		return;
	do {
		int tag = dwarf_tag(&die);

		if (tag == DW_TAG_subprogram)
			add_spans(index, spans, &die);
		if (tag != DW_TAG_inlined_subroutine)
			add_functions(index, spans, &die, nesting + 1);
	} while (!dwarf_siblingof(&die, &die));
}

static const GArray *functions_of(struct dwarf_index *index, Dwarf_Die *unit)
{
	GArray *spans = g_hash_table_lookup(index->functions, unit->addr);

	if (!spans) {
		spans = g_array_new(false, false, sizeof(struct span));
		add_functions(index, spans, unit, 0);
		g_array_sort(spans, compare_spans);
		g_hash_table_insert(index->functions, unit->addr, spans);
		for (size_t i = 0; i < spans->len; i++) {
			struct span *span = &g_array_index(spans, struct span, i);

			g_hash_table_insert(index->copies, scopes_declaration(&span->die).addr,
					    GSIZE_TO_POINTER(span->start));
		}
	}
	return spans;
}

/* Finds the call that was inlined directly into `scope` and holds the address. */
static bool find_inlined(Dwarf_Die *scope, uint64_t address, Dwarf_Die *found, unsigned int nesting)
{
	Dwarf_Die die;

	if (nesting > NESTING_MAX || dwarf_child(scope, &die))
		return false;
	do {
		int tag = dwarf_tag(&die);

		if (tag == DW_TAG_inlined_subroutine && dwarf_haspc(&die, address) > 0) {
			*found = die;
			return true;
		}
		if (tag == DW_TAG_lexical_block && find_inlined(&die, address, found, nesting + 1))
			return true;
	} while (!dwarf_siblingof(&die, &die));
	return false;
}

static const char *raw_name(Dwarf_Die *die)
{
	static const unsigned int names[] = { DW_AT_linkage_name, DW_AT_MIPS_linkage_name,
					      DW_AT_name };
	Dwarf_Attribute attribute;

	for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
		const char *name =
			dwarf_formstring(dwarf_attr_integrate(die, names[i], &attribute));

		/* In C a linkage name is an asm label, such as glibc's internal aliases. */
		if (name && (names[i] == DW_AT_name || demangle_applies(name)))
			return name;
	}
	return NULL;
}

static bool is_cplusplus(Dwarf_Die *unit)
{
	int language = dwarf_srclang(unit);

	return language == DW_LANG_C_plus_plus || language == DW_LANG_C_plus_plus_11 ||
	       language == DW_LANG_C_plus_plus_14;
}

static struct source_frame inlined_frame(struct dwarf_index *index, Dwarf_Die *unit,
					 Dwarf_Die *call, const char *name)
{
	if (demangle_applies(name) || !is_cplusplus(unit))
		return (struct source_frame){ .name = name };
	return (struct source_frame){
		.name = scopes_name(index->scopes, call) ?: name,
		.bare_name = name,
		.copy = GPOINTER_TO_SIZE(
			g_hash_table_lookup(index->copies, scopes_declaration(call).addr)),
	};
}

static void set_call_site(struct source_frame *caller, Dwarf_Die *unit, Dwarf_Die *call)
{
	Dwarf_Attribute attribute;
	Dwarf_Word file, line;
	Dwarf_Files *files;

	if (dwarf_formudata(dwarf_attr(call, DW_AT_call_file, &attribute), &file) ||
	    dwarf_formudata(dwarf_attr(call, DW_AT_call_line, &attribute), &line) ||
	    dwarf_getsrcfiles(unit, &files, NULL))
		return;
	caller->file = dwarf_filesrc(files, file, NULL, NULL);
	caller->line = line;
}

static const GArray *line_table_of(struct dwarf_index *index, Dwarf_Die *unit)
{
	GArray *table = g_hash_table_lookup(index->line_tables, unit->addr);
	struct cursor program = index->lines;
	Dwarf_Attribute attribute;

	if (!table) {
		program.failed =
			!index->line_ranges_left ||
			dwarf_formudata(dwarf_attr(unit, DW_AT_stmt_list, &attribute), &program.at);
		table = line_table_read(program);
		index->line_ranges_left -= MIN(table->len, index->line_ranges_left);
		g_hash_table_insert(index->line_tables, unit->addr, table);
	}
	return table;
}

static void set_line(struct dwarf_index *index, struct source_frame *frame, Dwarf_Die *unit,
		     uint64_t address)
{
	const struct line_range *range = line_table_find(line_table_of(index, unit), address);
	Dwarf_Files *files;

	if (range && !dwarf_getsrcfiles(unit, &files, NULL)) {
		frame->file = dwarf_filesrc(files, range->file, NULL, NULL);
		frame->line = range->line;
	}
}

GArray *dwarf_index_look_up(struct dwarf_index *index, uint64_t address)
{
	GArray *frames = g_array_new(false, false, sizeof(struct source_frame));
	struct span *unit = find_span(index->units, address);
	struct span *function = unit ? find_span(functions_of(index, &unit->die), address) : NULL;
	Dwarf_Die scope = function ? function->die : (Dwarf_Die){};
	struct source_frame frame = {};
	const char *name;

	while (function && frames->len < INLINE_DEPTH_MAX &&
	       find_inlined(&scope, address, &scope, 0) && (name = raw_name(&scope))) {
		set_call_site(&frame, &unit->die, &scope);
		g_array_prepend_val(frames, frame);
		frame = inlined_frame(index, &unit->die, &scope, name);
	}
	if (unit)
		set_line(index, &frame, &unit->die, address);
	return g_array_prepend_val(frames, frame);
}

const char *dwarf_index_folder(const struct dwarf_index *index, uint64_t address)
{
	struct span *unit = find_span(index->units, address);
	Dwarf_Attribute attribute;

	return unit ? dwarf_formstring(dwarf_attr(&unit->die, DW_AT_comp_dir, &attribute)) : NULL;
}
