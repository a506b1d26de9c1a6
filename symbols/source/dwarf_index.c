#include "symbols/source/dwarf_index.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

#include "symbols/demangle.h"

/* libdw reads and inflates every debug section at once. */
#define DWARF_BYTES_MAX (UINT64_C(4) << 30)
#define NESTING_MAX 512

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
	GArray *units;		  /* struct span */
	GHashTable *functions;	  /* for each unit that was needed, an array of struct span */
	GHashTable *plain_names;  /* by mangled name */
	GHashTable *first_claims; /* the first mangled name that gave each plain name */
};

static uint64_t inflated_size(const struct elf_file *file)
{
	Elf_Scn *section = NULL;
	uint64_t total = 0;
	GElf_Shdr header;
	GElf_Chdr packed;

	while ((section = elf_nextscn(file->elf, section)) && gelf_getshdr(section, &header)) {
		if (header.sh_flags & SHF_ALLOC || header.sh_type == SHT_NOBITS)
			continue;
		if (header.sh_size <= DWARF_BYTES_MAX && gelf_getchdr(section, &packed))
			header.sh_size = packed.ch_size;
		total += MIN(header.sh_size, DWARF_BYTES_MAX + 1);
	}
	return total;
}

static bool debug_info_read(struct debug_info *info, const struct elf_file *file)
{
	info->file = elf_file_clone(file);
	info->bytes = info->file ? inflated_size(info->file) : UINT64_MAX;
	if (info->bytes > DWARF_BYTES_MAX)
		return false;
	info->dwarf = dwarf_begin_elf(info->file->elf, DWARF_C_READ, NULL);
	elf_file_detach(info->file);
	return info->dwarf;
}

static void debug_info_clear(struct debug_info *info)
{
	dwarf_end(info->dwarf);
	elf_file_close(info->file);
}

static void add_spans(GArray *spans, Dwarf_Die *die)
{
	struct span span = { .die = *die };
	Dwarf_Addr base;

	/* Code that the linker dropped is left at address 0 or 1. */
	for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &span.start, &span.end)) > 0;)
		if (span.start > 1 && span.start < span.end)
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

struct dwarf_index *dwarf_index_new(const struct elf_file *file, const struct elf_file *shared)
{
	struct dwarf_index *index = g_new0(struct dwarf_index, 1);
	Dwarf_CU *unit = NULL;
	GElf_Shdr link;
	Dwarf_Die die;

	index->units = g_array_new(false, false, sizeof(struct span));
	index->functions = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
	index->plain_names = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
	index->first_claims = g_hash_table_new(g_str_hash, g_str_equal);

	/* Without the shared file, libdw would open whatever path the link names. */
	if ((!shared && elf_file_find(file, ".gnu_debugaltlink", &link)) ||
	    (shared && !debug_info_read(&index->shared, shared)) ||
	    !debug_info_read(&index->own, file)) {
		dwarf_index_free(index);
		return NULL;
	}
	if (shared)
		dwarf_setalt(index->own.dwarf, index->shared.dwarf);

	/* Not from .debug_aranges, which clang leaves out. */
	while (!dwarf_get_units(index->own.dwarf, unit, &unit, NULL, NULL, &die, NULL))
		if (die.addr)
			add_spans(index->units, &die);
	g_array_sort(index->units, compare_spans);
	return index;
}

void dwarf_index_free(struct dwarf_index *index)
{
	g_hash_table_unref(index->first_claims);
	g_hash_table_unref(index->plain_names);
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

static void add_functions(GArray *spans, Dwarf_Die *parent, unsigned int nesting)
{
	Dwarf_Die die;

	if (nesting > NESTING_MAX || dwarf_child(parent, &die))
		return;
	do {
		int tag = dwarf_tag(&die);

		if (tag == DW_TAG_subprogram)
			add_spans(spans, &die);
		if (tag != DW_TAG_inlined_subroutine)
			add_functions(spans, &die, nesting + 1);
	} while (!dwarf_siblingof(&die, &die));
}

static const GArray *functions_of(struct dwarf_index *index, Dwarf_Die *unit)
{
	GArray *spans = g_hash_table_lookup(index->functions, unit->addr);

	if (!spans) {
		spans = g_array_new(false, false, sizeof(struct span));
		add_functions(spans, unit, 0);
		g_array_sort(spans, compare_spans);
		g_hash_table_insert(index->functions, unit->addr, spans);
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

/* Inlined functions are in no symbol table, so an overload shows only when it is met. */
static const char *plain_name(struct dwarf_index *index, const char *raw)
{
	char *plain = g_hash_table_lookup(index->plain_names, raw);
	const char *first;

	if (plain)
		return plain;
	plain = demangle(raw, false);
	first = g_hash_table_lookup(index->first_claims, plain);
	if (!first) {
		g_hash_table_insert(index->first_claims, plain, (char *)raw);
	} else if (demangle_may_overload(raw) && demangle_may_overload(first) &&
		   demangle_overloads(raw, first)) {
		g_free(plain);
		plain = demangle(raw, true);
	}
	g_hash_table_insert(index->plain_names, (char *)raw, plain);
	return plain;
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

static void set_line(struct source_frame *frame, Dwarf_Die *unit, uint64_t address)
{
	Dwarf_Line *line = dwarf_getsrc_die(unit, address);
	int number;

	if (!dwarf_lineno(line, &number)) {
		frame->file = dwarf_linesrc(line, NULL, NULL);
		frame->line = number;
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
		frame = (struct source_frame){ name, plain_name(index, name), NULL, 0 };
	}
	if (unit)
		set_line(&frame, &unit->die, address);
	return g_array_prepend_val(frames, frame);
}
