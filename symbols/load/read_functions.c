#include "symbols/load/read_functions.h"

#include "symbols/dwarf/function_definitions.h"
#include "symbols/elf/elf_symbols.h"
#include "symbols/elf/go_pclntab.h"
#include "symbols/elf/mini_debug.h"
#include "symbols/elf/plt.h"
#include "symbols/unwind/cfi_entry.h"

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

static void add_what_stripping_left(struct symtab_builder *builder, const struct elf_file *file)
{
	struct elf_file *mini = mini_debug_open(file);

	if (mini)
		elf_symbols_add(builder, mini, SHT_SYMTAB);
	elf_file_close(mini);
	elf_symbols_add(builder, file, SHT_DYNSYM);
	pclntab_add_symbols(builder, file);
}

struct symtab *functions_read(const struct elf_file *binary, const struct elf_file *debug)
{
	struct symtab_builder *builder = symtab_builder_new();
	struct symtab_dwarf *dwarf = definitions_new(debug ?: binary);
	struct symtab *symtab;

	symtab_builder_use_dwarf(builder, dwarf);
	symtab_builder_limit(builder, binary->read_limit + (debug ? debug->read_limit : 0));
	if (!(debug && elf_symbols_add(builder, debug, SHT_SYMTAB)) &&
	    !elf_symbols_add(builder, binary, SHT_SYMTAB))
		add_what_stripping_left(builder, binary);
	plt_add_symbols(builder, binary, debug);
	add_unnamed(builder, binary);
	symtab = symtab_finish(builder);
	definitions_free(dwarf);
	return symtab;
}
