#include "symbols/dwarf/dwarf_index.h"

#include <dwarf.h>
#include <stdlib.h>

#include "config/base/compare.h"
#include "symbols/core/demangle.h"
#include "symbols/core/name_qualifier.h"
#include "symbols/dwarf/cxx_scopes.h"
#include "symbols/dwarf/debug_info.h"
#include "symbols/dwarf/line_table.h"
#include "symbols/dwarf/split_dwarf.h"

#define NESTING_MAX 512

/*
 * DIEs may share ranges or a line program, so what they expand to is bounded by the DWARF's size.
 */
#define BYTES_A_SPAN 4
#define LINE_SHARING_MAX 4

struct span {
	uint64_t start;
	uint64_t end;
	Dwarf_Die die;
};

struct dwarf_index {
	struct debug_info *info;
	struct split_dwarf *split; /* NULL unless some units are in other files */
	GArray *units;		   /* struct span */
	GHashTable *functions;	   /* for each unit that was needed, an array of struct span */
	GHashTable *line_tables;   /* likewise */
	GHashTable *copies; /* by a function's declaration, the address of an out-of-line copy */
	GHashTable *declarations; /* by the same */
	GHashTable *scopes;
	uint64_t spans_read;
	uint64_t line_ranges_left;
	GHashTable *file_lists; /* the offsets of the line programs that declarations have needed */
	uint64_t line_bytes_left; /* for those */
};

static uint64_t dwarf_index_bytes(const struct dwarf_index *index)
{
	return index->info->own.bytes + index->info->shared.bytes + split_dwarf_bytes(index->split);
}

static void add_spans(struct dwarf_index *index, GArray *spans, Dwarf_Die *die)
{
	struct span span = { .die = *die };
	Dwarf_Addr base;

	for (ptrdiff_t at = 0;
	     index->spans_read < dwarf_index_bytes(index) / BYTES_A_SPAN &&
	     (at = split_dwarf_ranges(index->split, die, at, &base, &span.start, &span.end)) > 0;
	     index->spans_read++)
		if (!line_table_is_dropped(span.start) && span.start < span.end)
			g_array_append_val(spans, span);
}

static void declaration_free(void *data)
{
	struct declaration *declaration = data;

	g_free((char *)declaration->identity);
	g_free((char *)declaration->path);
	g_free(declaration);
}

struct dwarf_index *dwarf_index_new(const struct elf_file *file, const struct elf_file *shared,
				    enum line_status *reason)
{
	struct debug_info *info = debug_info_read(file, shared, reason);
	struct dwarf_index *index;
	Dwarf_Die die;

	if (!info)
		return NULL;
	index = g_new(struct dwarf_index, 1);
	index->info = info;
	index->units = g_array_new(false, false, sizeof(struct span));
	index->functions = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
	index->line_tables = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
	index->copies = g_hash_table_new(NULL, NULL);
	index->declarations = g_hash_table_new_full(NULL, NULL, NULL, declaration_free);
	index->scopes = scopes_new();
	index->split = split_dwarf_new(info);
	index->spans_read = 0;
	index->line_ranges_left = info->lines.size * LINE_SHARING_MAX;
	index->file_lists = g_hash_table_new(NULL, NULL);
	index->line_bytes_left = info->lines.size;
	/* Not from .debug_aranges, which clang leaves out. */
	for_each_unit(&die, info->own.dwarf)
		if (die.addr)
			add_spans(index, index->units, &die);
	g_array_sort(index->units, compare_u64);
	return index;
}

void dwarf_index_free(struct dwarf_index *index)
{
	g_hash_table_unref(index->scopes);
	g_hash_table_unref(index->file_lists);
	g_hash_table_unref(index->declarations);
	g_hash_table_unref(index->copies);
	g_hash_table_unref(index->line_tables);
	g_hash_table_unref(index->functions);
	g_array_unref(index->units);
	split_dwarf_free(index->split);
	debug_info_free(index->info);
	g_free(index);
}

struct split_dwarf *dwarf_index_split(const struct dwarf_index *index)
{
	return index->split;
}

static void add_functions(struct dwarf_index *index, GArray *spans, Dwarf_Die *parent,
			  unsigned int nesting)
{
	Dwarf_Die die;

	if (nesting > NESTING_MAX)
		return;
	for_each_child(&die, parent) {
		int tag = dwarf_tag(&die);

		if (tag == DW_TAG_subprogram)
			add_spans(index, spans, &die);
		if (tag != DW_TAG_inlined_subroutine)
			add_functions(index, spans, &die, nesting + 1);
	}
}

static const GArray *functions_of(struct dwarf_index *index, Dwarf_Die *unit)
{
	GArray *spans = g_hash_table_lookup(index->functions, unit->addr);

	if (!spans) {
		Dwarf_Die full = *unit;

		split_dwarf_unit(index->split, &full);
		spans = g_array_new(false, false, sizeof(struct span));
		add_functions(index, spans, &full, 0);
		g_array_sort(spans, compare_u64);
		g_hash_table_insert(index->functions, unit->addr, spans);
		for (size_t i = 0; i < spans->len; i++) {
			struct span *span = &g_array_index(spans, struct span, i);

			g_hash_table_insert(index->copies, scopes_declaration(&span->die).addr,
					    GSIZE_TO_POINTER(span->start));
		}
	}
	return spans;
}

static bool holds(const struct dwarf_index *index, Dwarf_Die *die, uint64_t address)
{
	Dwarf_Addr base, start, end;

	for (ptrdiff_t at = 0;
	     (at = split_dwarf_ranges(index->split, die, at, &base, &start, &end)) > 0;)
		if (start <= address && address < end)
			return true;
	return false;
}

/* Finds the call that was inlined directly into `scope` and holds the address. */
static bool find_inlined(const struct dwarf_index *index, Dwarf_Die *scope, uint64_t address,
			 Dwarf_Die *found, unsigned int nesting)
{
	Dwarf_Die die;

	if (nesting > NESTING_MAX)
		return false;
	for_each_child(&die, scope) {
		int tag = dwarf_tag(&die);

		if (tag == DW_TAG_inlined_subroutine && holds(index, &die, address)) {
			*found = die;
			return true;
		}
		if (tag == DW_TAG_lexical_block &&
		    find_inlined(index, &die, address, found, nesting + 1))
			return true;
	}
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

/* libdw expands a line program to list its files, so overlapping programs must be bounded. */
static bool may_list_files(struct dwarf_index *index, Dwarf_Die *unit)
{
	struct cursor program = index->info->lines;
	Dwarf_Attribute attribute;
	uint64_t size;
	void *offset;

	if (dwarf_formudata(dwarf_attr(unit, DW_AT_stmt_list, &attribute), &program.at) ||
	    program.at >= program.size)
		return false;
	offset = GSIZE_TO_POINTER(program.at);
	if (g_hash_table_contains(index->file_lists, offset))
		return true;
	size = cursor_unsigned(&program, sizeof(uint32_t));
	if (size == UINT32_MAX)
		size = cursor_unsigned(&program, sizeof(uint64_t));
	if (program.failed || size > index->line_bytes_left)
		return false;
	index->line_bytes_left -= size;
	return g_hash_table_add(index->file_lists, offset);
}

/* dwarf_decl_file() takes file 0 for none, though DWARF 5 uses it. `unit` is the attribute's. */
static const char *declared_in(struct dwarf_index *index, Dwarf_Die *function, Dwarf_Die *unit)
{
	Dwarf_Attribute attribute;
	Dwarf_Files *files;
	Dwarf_Die skeleton;
	Dwarf_Word file;

	if (dwarf_formudata(dwarf_attr_integrate(function, DW_AT_decl_file, &attribute), &file) ||
	    !dwarf_cu_die(attribute.cu, unit, NULL, NULL, NULL, NULL, NULL, NULL))
		return NULL;
	skeleton = split_dwarf_skeleton(index->split, unit);
	if (!may_list_files(index, &skeleton) || dwarf_getsrcfiles(&skeleton, &files, NULL))
		return NULL;
	return dwarf_filesrc(files, file, NULL, NULL);
}

static struct declaration *declaration_new(struct dwarf_index *index, Dwarf_Die *function,
					   const char *name)
{
	struct declaration declaration = { .name = name };
	g_autofree char *folder = NULL;
	Dwarf_Attribute attribute;
	const char *file;
	Dwarf_Die unit, skeleton;
	int line = 0;

	file = declared_in(index, function, &unit);
	if (!file)
		return NULL;
	skeleton = split_dwarf_skeleton(index->split, &unit);
	folder = g_canonicalize_filename(
		dwarf_formstring(dwarf_attr(&skeleton, DW_AT_comp_dir, &attribute)) ?: "", "/");
	declaration.path = g_canonicalize_filename(file, folder);
	declaration.external = dwarf_hasattr_integrate(function, DW_AT_external);
	declaration.in_header = strcmp(qualifier_path_end(file, 1),
				       qualifier_path_end(dwarf_diename(&unit) ?: "", 1));
	dwarf_decl_line(function, &line);
	/* Units can reach one header by different paths. */
	declaration.identity = g_strdup_printf(
		"%s:%d",
		declaration.in_header ? qualifier_path_end(declaration.path, 2) : declaration.path,
		line);
	return g_memdup2(&declaration, sizeof(declaration));
}

static const struct declaration *declaration_of(struct dwarf_index *index, Dwarf_Die *function,
						const char *name)
{
	void *key = scopes_declaration(function).addr;
	struct declaration *declaration = g_hash_table_lookup(index->declarations, key);

	if (!declaration && (declaration = declaration_new(index, function, name)))
		g_hash_table_insert(index->declarations, key, declaration);
	return declaration;
}

/* `function` may be an inlined call. */
static struct source_frame frame_of(struct dwarf_index *index, Dwarf_Die *unit, Dwarf_Die *function,
				    const char *name)
{
	struct source_frame frame = { .name = name };

	if (demangle_applies(name) && !demangle_is_internal(name))
		return frame;
	if (!demangle_applies(name) && scopes_is_cplusplus(unit)) {
		frame.name = scopes_name(index->scopes, function) ?: name;
		frame.bare_name = name;
	}
	frame.copy = GPOINTER_TO_SIZE(
		g_hash_table_lookup(index->copies, scopes_declaration(function).addr));
	frame.declaration = declaration_of(index, function, frame.name);
	return frame;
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
	struct cursor program = index->info->lines;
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
	const struct line_range *range = ranges_find(line_table_of(index, unit), address);
	Dwarf_Files *files;

	if (range && !dwarf_getsrcfiles(unit, &files, NULL)) {
		frame->file = dwarf_filesrc(files, range->file, NULL, NULL);
		frame->line = range->line;
	}
}

GArray *dwarf_index_look_up(struct dwarf_index *index, uint64_t address)
{
	GArray *frames = g_array_new(false, false, sizeof(struct source_frame));
	struct span *unit = ranges_find(index->units, address);
	struct span *function = unit ? ranges_find(functions_of(index, &unit->die), address) : NULL;
	Dwarf_Die scope = function ? function->die : (Dwarf_Die){};
	Dwarf_Die full = unit ? unit->die : (Dwarf_Die){};
	/* A skeleton can have the inlined calls too. */
	struct source_frame frame = { .hides_inlined =
					      !split_dwarf_unit(index->split, &full) && !function };
	const char *name;

	if (function && (name = raw_name(&scope)))
		frame.declaration = frame_of(index, &full, &scope, name).declaration;
	while (function && frames->len < INLINE_DEPTH_MAX &&
	       find_inlined(index, &scope, address, &scope, 0) && (name = raw_name(&scope))) {
		set_call_site(&frame, &unit->die, &scope);
		g_array_prepend_val(frames, frame);
		frame = frame_of(index, &full, &scope, name);
	}
	if (unit)
		set_line(index, &frame, &unit->die, address);
	return g_array_prepend_val(frames, frame);
}

const struct declaration *dwarf_index_declaration(struct dwarf_index *index, uint64_t address)
{
	struct span *unit = ranges_find(index->units, address);
	struct span *function = unit ? ranges_find(functions_of(index, &unit->die), address) : NULL;
	const char *name = function ? raw_name(&function->die) : NULL;

	return name ? declaration_of(index, &function->die, name) : NULL;
}

static void visit_definitions(Dwarf_Die *parent, unsigned int nesting, definition_visitor *visit,
			      void *context)
{
	Dwarf_Die die;

	if (nesting > NESTING_MAX)
		return;
	for_each_child(&die, parent) {
		int tag = dwarf_tag(&die);
		Dwarf_Addr address = 0;
		const char *name;

		if (tag == DW_TAG_namespace)
			visit_definitions(&die, nesting + 1, visit, context);
		if (tag != DW_TAG_subprogram || dwarf_hasattr(&die, DW_AT_declaration) ||
		    !(name = raw_name(&die)))
			continue;
		dwarf_lowpc(&die, &address);
		visit(context, name, line_table_is_dropped(address) ? 0 : address);
	}
}

void dwarf_index_foreach_definition(struct dwarf_index *index, definition_visitor *visit,
				    void *context)
{
	Dwarf_Die die;

	for_each_unit(&die, index->info->own.dwarf)
		if (die.addr)
			visit_definitions(&die, 0, visit, context);
}

const char *dwarf_index_folder(const struct dwarf_index *index, uint64_t address)
{
	struct span *unit = ranges_find(index->units, address);
	Dwarf_Attribute attribute;

	return unit ? dwarf_formstring(dwarf_attr(&unit->die, DW_AT_comp_dir, &attribute)) : NULL;
}

void dwarf_index_hand_over(struct image *image, struct dwarf_index *index, enum line_status reason)
{
	struct srcline_reader reader = { .index = index,
					 .look_up = dwarf_index_look_up,
					 .free = dwarf_index_free };

	if (!index) {
		image->line_status = reason;
		return;
	}
	reader.bytes = dwarf_index_bytes(reader.index);
	image_publish_srclines(image, srcline_cache_new(&reader));
}

void dwarf_index_publish(struct image *image, const struct elf_file *file,
			 const struct elf_file *shared)
{
	enum line_status reason;
	struct dwarf_index *index = dwarf_index_new(file, shared, &reason);

	dwarf_index_hand_over(image, index, reason);
}
