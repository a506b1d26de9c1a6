#include "symbols/disasm/got.h"

#define SYMBOL_BYTES_MAX 4096

struct search {
	const struct elf_file *file;
	GHashTable *wanted;
	GHashTable *slots;
	GElf_Shdr tables[2];
};

static void slot_free(void *slot)
{
	g_free(((struct got_slot *)slot)->symbol);
	g_free(slot);
}

/* Any other relocated word is a variable, which may hold anything by now. */
static bool is_wanted(const struct search *search, uint64_t address)
{
	for (size_t i = 0; i < G_N_ELEMENTS(search->tables); i++)
		if (address - search->tables[i].sh_addr < search->tables[i].sh_size)
			return g_hash_table_contains(search->wanted, GSIZE_TO_POINTER(address));
	return false;
}

static char *symbol_of(const struct search *search, Elf_Scn *table, size_t index)
{
	const char *name = NULL;
	GElf_Shdr header;
	GElf_Sym symbol;

	if (gelf_getshdr(table, &header) && gelf_getsym(elf_file_symbols(table), index, &symbol))
		name = elf_strptr(search->file->elf, header.sh_link, symbol.st_name);
	return name && name[0] ? g_strndup(name, strnlen(name, SYMBOL_BYTES_MAX)) : NULL;
}

static void read_relocations(struct search *search, Elf_Scn *section, Elf_Scn *table)
{
	Elf_Data *data = elf_getdata(section, NULL);
	GElf_Rela relocation;

	for (int i = 0; gelf_getrela(data, i, &relocation); i++) {
		size_t index = GELF_R_SYM(relocation.r_info);
		struct got_slot slot = {};

		if (!is_wanted(search, relocation.r_offset))
			continue;
		if (index)
			slot.symbol = symbol_of(search, table, index);
		else
			slot.address = relocation.r_addend;
		g_hash_table_insert(search->slots, GSIZE_TO_POINTER(relocation.r_offset),
				    g_memdup2(&slot, sizeof(slot)));
	}
}

GHashTable *got_read(const struct elf_file *file, GHashTable *wanted)
{
	static const char *const names[] = { ".got", ".got.plt" };
	struct search search = { .file = file,
				 .wanted = wanted,
				 .slots = g_hash_table_new_full(NULL, NULL, NULL, slot_free) };
	GElf_Shdr header;

	for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
		if (elf_file_find(file, names[i], &header))
			search.tables[i] = header;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));)
		if (gelf_getshdr(section, &header) && header.sh_type == SHT_RELA &&
		    header.sh_flags & SHF_ALLOC && header.sh_size <= ELF_SECTION_MAX)
			read_relocations(&search, section, elf_getscn(file->elf, header.sh_link));
	return search.slots;
}
