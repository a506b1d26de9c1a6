#include "symbols/elf/functions.h"

#include "symbols/elf/cfi_entry.h"
#include "symbols/elf/elf_symbols.h"
#include "symbols/elf/mini_debug.h"
#include "symbols/elf/plt.h"
#include "symbols/go/pclntab.h"
#include "symbols/source/definitions.h"

static void add_entry(void *draft, const struct cfi_entry *entry)
{
	symtab_draft_add(draft, entry->start, entry->size, "", 0, 0);
}

static void add_unnamed(struct symtab_draft *draft, const struct elf_file *file)
{
	bool is_32_bit = file->header.e_ident[EI_CLASS] == ELFCLASS32;
	struct elf_section section;

	if (elf_file_read(file, ".eh_frame", &section))
		cfi_entry_foreach(&section, is_32_bit ? CFI_EH_FRAME_32 : CFI_EH_FRAME, add_entry,
				  draft);
}

static void add_what_stripping_left(struct symtab_draft *draft, const struct elf_file *file)
{
	struct elf_file *mini = mini_debug_open(file);

	if (mini)
		elf_symbols_add(draft, mini, SHT_SYMTAB);
	elf_file_close(mini);
	elf_symbols_add(draft, file, SHT_DYNSYM);
	pclntab_add_symbols(draft, file);
}

struct symtab *functions_read(const struct elf_file *binary, const struct elf_file *debug)
{
	struct symtab_draft *draft = symtab_draft_new();
	struct symtab_dwarf *dwarf = definitions_new(debug ?: binary);
	struct symtab *symtab;

	symtab_draft_consult(draft, dwarf);
	symtab_draft_limit(draft, binary->allowance + (debug ? debug->allowance : 0));
	if (!(debug && elf_symbols_add(draft, debug, SHT_SYMTAB)) &&
	    !elf_symbols_add(draft, binary, SHT_SYMTAB))
		add_what_stripping_left(draft, binary);
	plt_add_symbols(draft, binary, debug);
	add_unnamed(draft, binary);
	symtab = symtab_finish(draft);
	definitions_free(dwarf);
	return symtab;
}
