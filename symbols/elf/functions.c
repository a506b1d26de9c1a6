#include "symbols/elf/functions.h"

#include "symbols/elf/eh_frame.h"
#include "symbols/elf/elf_symbols.h"
#include "symbols/elf/mini_debug.h"
#include "symbols/elf/plt.h"
#include "symbols/go/pclntab.h"

static void add_unnamed(struct symtab_draft *draft, const struct elf_file *file)
{
	g_autoptr(GArray) fdes = eh_frame_list(file);

	for (size_t i = 0; i < fdes->len; i++) {
		const struct fde *fde = &g_array_index(fdes, struct fde, i);

		symtab_draft_add(draft, fde->start, fde->size, "", 0, 0);
	}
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

	symtab_draft_limit(draft, binary->allowance + (debug ? debug->allowance : 0));
	if (!(debug && elf_symbols_add(draft, debug, SHT_SYMTAB)) &&
	    !elf_symbols_add(draft, binary, SHT_SYMTAB))
		add_what_stripping_left(draft, binary);
	plt_add_symbols(draft, binary, debug);
	add_unnamed(draft, binary);
	return symtab_finish(draft);
}
