#include "symbols/load/read_functions.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "symbols/core/arch.h"
#include "symbols/core/symbol_memory.h"
#include "symbols/dwarf/dwarf_index.h"
#include "symbols/elf/elf_symbols.h"
#include "symbols/elf/go_pclntab.h"
#include "symbols/elf/plt.h"
#include "symbols/unwind/cfi.h"
#include "symbols/unwind/code_scan.h"

/*
 * Answers the symtab's questions from DWARF. The user did not ask for DWARF, so it is read only at
 * the first question, and only if it is small, not compressed and has a trusted owner.
 */

#define CHEAP_BYTES_MAX (16 << 20)

struct definitions {
	struct symtab_dwarf dwarf;
	const struct elf_file *file; /* NULL once it has been read */
	struct dwarf_index *index;
	GHashTable *names;
	GHashTable *by_address; /* arrays of names */
};

static struct dwarf_index *index_of(const struct symtab_dwarf *dwarf)
{
	struct definitions *definitions = (struct definitions *)dwarf;
	enum line_status reason;

	if (definitions->file)
		definitions->index =
			dwarf_index_new(g_steal_pointer(&definitions->file), NULL, &reason);
	return definitions->index;
}

static const struct declaration *declaration(const struct symtab_dwarf *dwarf, uint64_t address)
{
	return index_of(dwarf) ? dwarf_index_declaration(index_of(dwarf), address) : NULL;
}

/* Of the names that are not mangled, only plain identifiers can be compared with a symbol. */
static bool is_comparable(const char *name)
{
	return !strpbrk(name, "<~") && !g_str_has_prefix(name, "operator");
}

static void add_definition(void *context, const char *name, uint64_t address)
{
	struct definitions *definitions = context;
	GPtrArray *names;

	g_hash_table_add(definitions->names, (char *)name);
	if (!address || !is_comparable(name))
		return;
	names = g_hash_table_lookup(definitions->by_address, GSIZE_TO_POINTER(address));
	if (!names) {
		names = g_ptr_array_new();
		g_hash_table_insert(definitions->by_address, GSIZE_TO_POINTER(address), names);
	}
	g_ptr_array_add(names, (char *)name);
}

static const struct definitions *listed(const struct symtab_dwarf *dwarf)
{
	struct definitions *definitions = (struct definitions *)dwarf;

	if (definitions->names)
		return definitions;
	definitions->names = g_hash_table_new(g_str_hash, g_str_equal);
	definitions->by_address =
		g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);
	if (index_of(dwarf))
		dwarf_index_foreach_definition(definitions->index, add_definition, definitions);
	return definitions;
}

static bool defines(const struct symtab_dwarf *dwarf, const char *raw)
{
	g_autofree char *stem = g_strndup(raw, strcspn(raw, "."));

	return g_hash_table_contains(listed(dwarf)->names, stem);
}

static const GPtrArray *names_at(const struct symtab_dwarf *dwarf, uint64_t address)
{
	return g_hash_table_lookup(listed(dwarf)->by_address, GSIZE_TO_POINTER(address));
}

/* Crafted DWARF can keep its reader busy for hours. */
static bool has_trusted_owner(const struct elf_file *file)
{
	const char *invoker = getenv("SUDO_UID");
	uid_t owner = file->status.st_uid;

	return !owner || owner == geteuid() || (invoker && owner == strtoul(invoker, NULL, 10));
}

static bool is_cheap(const struct elf_file *file)
{
	uint64_t bytes = 0;
	GElf_Shdr header;

	if (!elf_file_find(file, ".debug_info", &header) ||
	    !elf_file_find(file, ".debug_line", &header))
		return false;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
		if (!gelf_getshdr(section, &header) || header.sh_flags & SHF_COMPRESSED)
			return false;
		if (header.sh_type == SHT_PROGBITS && !(header.sh_flags & SHF_ALLOC))
			bytes += MIN(header.sh_size, CHEAP_BYTES_MAX);
	}
	return bytes < CHEAP_BYTES_MAX;
}

/* NULL if the file has no such DWARF. It must stay open meanwhile. */
static struct symtab_dwarf *definitions_new(const struct elf_file *file)
{
	struct definitions *definitions;
	GElf_Shdr header;

	if (!has_trusted_owner(file) || !is_cheap(file))
		return NULL;
	definitions = g_new0(struct definitions, 1);
	definitions->file = file;
	definitions->dwarf = (struct symtab_dwarf){
		.lacks_symbols = elf_file_find(file, ELF_GOLD_NOTE, &header),
		.declaration = declaration,
		.defines = defines,
		.names_at = names_at,
	};
	return &definitions->dwarf;
}

static void definitions_free(struct symtab_dwarf *dwarf)
{
	struct definitions *definitions = (struct definitions *)dwarf;

	if (!definitions)
		return;
	g_clear_pointer(&definitions->names, g_hash_table_unref);
	g_clear_pointer(&definitions->by_address, g_hash_table_unref);
	g_clear_pointer(&definitions->index, dwarf_index_free);
	g_free(definitions);
}

static void add_entry(void *builder, const struct cfi_entry *entry)
{
	symtab_builder_add(builder, entry->start, entry->size, "", 0, 0);
}

static void add_unnamed(struct symtab_builder *builder, const struct elf_file *file)
{
	bool is_32_bit = file->header.e_ident[EI_CLASS] == ELFCLASS32;
	struct elf_section section;

	if (elf_file_read(file, ".eh_frame", &section))
		cfi_entry_foreach(&section, is_32_bit ? CFI_EH_FRAME_32 : CFI_EH_FRAME, add_entry,
				  builder);
}

/* These bound the work for functions in assembly that state no size. */
#define SIZELESS_MAX 1024
#define SIZELESS_BYTES_MAX 4096

static uint64_t size_by_code(const struct elf_file *file, const GElf_Sym *symbol)
{
	uint8_t bytes[SIZELESS_BYTES_MAX];
	struct scanned_code code = { symbol->st_value, 0, bytes };
	GElf_Shdr section;
	uint64_t at;

	if (!gelf_getshdr(elf_getscn(file->elf, symbol->st_shndx), &section))
		return 0;
	at = code.address - section.sh_addr;
	code.size = at < section.sh_size ? MIN(section.sh_size - at, sizeof(bytes)) : 0;
	return elf_file_copy(file, section.sh_offset + at, bytes, code.size)
		       ? code_scan_function_size(&CODE_SCAN_NATIVE, code)
		       : 0;
}

/* Without a size or CFI, musl's memcpy would take in the hidden functions that follow it. */
static void end_sizeless_exports(struct symtab_builder *builder, const struct elf_file *file)
{
	Elf_Scn *table = elf_file_find_type(file, SHT_DYNSYM, &(GElf_Shdr){});
	Elf_Data *symbols = table ? elf_file_symbols(table) : NULL;
	struct cfi cfi = {};
	GElf_Sym symbol;

	if (file->header.e_machine != ARCH_ELF_MACHINE)
		return;
	for (int i = 1, count = 0; count < SIZELESS_MAX && gelf_getsym(symbols, i, &symbol); i++) {
		uint64_t size;

		if (GELF_ST_TYPE(symbol.st_info) != STT_FUNC || symbol.st_size || !symbol.st_shndx)
			continue;
		if (!count++)
			cfi_read_eh_frame(&cfi, file);
		if (!cfi_find(&cfi, symbol.st_value, &(struct cfi_entry){}) &&
		    (size = size_by_code(file, &symbol)))
			symtab_builder_add(builder, symbol.st_value, size, "", 0, 0);
	}
	cfi_clear(&cfi);
}

static void add_what_stripping_left(struct symtab_builder *builder, const struct elf_file *file)
{
	struct elf_file *mini = mini_debug_open(file);

	if (mini)
		elf_symbols_add(builder, mini, SHT_SYMTAB);
	else if (errno == EFBIG)
		symtab_builder_cut(builder);
	elf_file_close(mini);
	elf_symbols_add(builder, file, SHT_DYNSYM);
	end_sizeless_exports(builder, file);
	pclntab_add_symbols(builder, file);
}

static struct symtab *build_symtab(const struct elf_file *binary, const struct elf_file *debug,
				   const struct symtab_dwarf *dwarf)
{
	struct symtab_builder *builder = symtab_builder_new();

	symtab_builder_use_dwarf(builder, dwarf);
	symtab_builder_limit(builder, binary->read_limit + (debug ? debug->read_limit : 0));
	if (!(debug && elf_symbols_add(builder, debug, SHT_SYMTAB)) &&
	    !elf_symbols_add(builder, binary, SHT_SYMTAB))
		add_what_stripping_left(builder, binary);
	plt_add_symbols(builder, binary, debug);
	add_unnamed(builder, binary);
	return symtab_finish(builder);
}

/* The tables as they are read, and as much again for the symtab that is made of them. */
static uint64_t bytes_to_read(const struct elf_file *file)
{
	uint64_t bytes = 0;
	const char *name;
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; (name = elf_next_section(file->elf, &section, &header));)
		if (header.sh_type != SHT_NOBITS &&
		    header.sh_size <= MIN(file->read_limit, ELF_SECTION_MAX) &&
		    (header.sh_type == SHT_SYMTAB || header.sh_type == SHT_DYNSYM ||
		     header.sh_type == SHT_STRTAB || !strcmp(name, ".eh_frame") ||
		     g_str_has_suffix(name, ".gopclntab")))
			bytes += 2 * header.sh_size;
	return bytes;
}

struct symtab *functions_read(const struct elf_file *binary, const struct elf_file *debug,
			      uint64_t *held)
{
	struct symtab_dwarf *dwarf;
	struct symtab *symtab;

	if (!symbol_memory_resize(held, bytes_to_read(binary) + (debug ? bytes_to_read(debug) : 0),
				  MEMORY_FOR_NAMES))
		return NULL;
	dwarf = definitions_new(debug ?: binary);
	symtab = build_symtab(binary, debug, dwarf);
	definitions_free(dwarf);
	if (symbol_memory_resize(held, symtab_bytes(symtab), MEMORY_FOR_NAMES))
		return symtab;
	symtab_free(symtab);
	symbol_memory_release(held);
	return NULL;
}

struct symtab *functions_read_raw(const struct elf_file *binary)
{
	return build_symtab(binary, NULL, NULL);
}
