#include "symbols/dwarf/function_definitions.h"

#include <stdlib.h>
#include <unistd.h>

#include "symbols/dwarf/dwarf_index.h"
#include "symbols/elf/elf_symbols.h"

#define DWARF_BYTES_MAX (16 << 20)
/* To list a unit's files, libdw expands its line program, which can grow a hundredfold. */
#define LINE_BYTES_MAX (2 << 20)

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

/* Of the names that are not mangled, only plain identifiers can be held against a symbol. */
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

/* Crafted DWARF can keep libdw busy for hours. */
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
	    !elf_file_find(file, ".debug_line", &header) || header.sh_size > LINE_BYTES_MAX)
		return false;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
		if (!gelf_getshdr(section, &header) || header.sh_flags & SHF_COMPRESSED)
			return false;
		if (header.sh_type == SHT_PROGBITS && !(header.sh_flags & SHF_ALLOC))
			bytes += MIN(header.sh_size, DWARF_BYTES_MAX);
	}
	return bytes < DWARF_BYTES_MAX;
}

struct symtab_dwarf *definitions_new(const struct elf_file *file)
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

void definitions_free(struct symtab_dwarf *dwarf)
{
	struct definitions *definitions = (struct definitions *)dwarf;

	if (!definitions)
		return;
	g_clear_pointer(&definitions->names, g_hash_table_unref);
	g_clear_pointer(&definitions->by_address, g_hash_table_unref);
	g_clear_pointer(&definitions->index, dwarf_index_free);
	g_free(definitions);
}
