#include "symbols/kernel/kernel_symtab.h"

#include "config/base/compare.h"

#define PADDING_MAX 64

struct kernel_symtab kernel_symtab_begin(void)
{
	return (struct kernel_symtab){ symtab_builder_new(), 0, 0 };
}

/* With control-flow integrity or call-depth tracking, code runs in the bytes before a function. */
static bool is_padding(const char *name)
{
	return g_str_has_prefix(name, "__pfx_") || g_str_has_prefix(name, "__cfi_");
}

/* Linker-script markers share their address with a function, or start a gap. */
static bool is_mark(const char *name)
{
	return g_str_has_suffix(name, "_text_start") || g_str_has_suffix(name, "_text_end") ||
	       !strcmp(name, "_text") || !strcmp(name, "_stext");
}

static void add_range(struct kernel_symtab *list, const struct kernel_symbol *symbol,
		      uint64_t start, uint64_t bound, enum symbol_flags flags)
{
	const char *name = symbol->name;

	symtab_builder_add(list->builder, start, bound - start, name,
			   name[0] == '_' && is_mark(name) ? 0 : strlen(name),
			   flags | SYMBOL_SIZELESS |
				   (symbol->local ? SYMBOL_LOCAL | SYMBOL_STATIC : 0));
}

void kernel_symtab_add(struct kernel_symtab *list, const struct kernel_symbol *symbol,
		       uint64_t bound)
{
	const char *name = symbol->name;
	uint64_t start = symbol->address;

	if (name[0] == '_' && is_padding(name)) {
		list->padding = start;
		list->padded = 0;
		return;
	}
	if (name[0] == '$' || name[0] == '.') /* arm64's mapping symbols, and assembler labels */
		return;
	if (!list->padded && start > list->padding && start - list->padding <= PADDING_MAX)
		list->padded = start;
	/* Padding gets its own range, so that offsets count from the function's real start. */
	if (start == list->padded)
		add_range(list, symbol, list->padding, start, 0);
	add_range(list, symbol, start, bound, start == list->padded ? SYMBOL_AFTER_PADDING : 0);
}

struct symtab *kernel_symtab_finish(struct kernel_symtab *list)
{
	return symtab_finish(g_steal_pointer(&list->builder));
}

void kernel_symtab_add_section(struct kernel_symtab *list, const struct elf_file *file,
			       Elf_Scn *section, uint64_t base, uint64_t start, uint64_t end)
{
	g_autoptr(GArray) symbols = g_array_new(false, false, sizeof(struct kernel_symbol));
	GElf_Shdr table;
	Elf_Data *data = elf_getdata(elf_file_find_type(file, SHT_SYMTAB, &table), NULL);
	size_t index = elf_ndxscn(section);
	GElf_Sym entry;

	for (int i = 0; gelf_getsym(data, i, &entry); i++) {
		struct kernel_symbol symbol = { base + entry.st_value, NULL,
						GELF_ST_BIND(entry.st_info) == STB_LOCAL };

		if (entry.st_shndx != index || symbol.address < start || symbol.address >= end)
			continue;
		symbol.name = elf_strptr(file->elf, table.sh_link, entry.st_name);
		if (symbol.name && symbol.name[0])
			g_array_append_val(symbols, symbol);
	}
	g_array_sort(symbols, compare_u64);
	for (size_t i = 0; i < symbols->len; i++)
		kernel_symtab_add(list, &g_array_index(symbols, struct kernel_symbol, i), end);
}
