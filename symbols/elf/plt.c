#include "symbols/elf/plt.h"

static const char *const plt_sections[PLT_SECTIONS_MAX] = { ".plt", ".plt.sec", ".plt.got",
							    ".iplt" };

size_t plt_read(const struct elf_file *file, struct plt_code plts[PLT_SECTIONS_MAX])
{
	struct elf_section section;
	uint64_t got = 0;
	GElf_Shdr header;
	size_t count = 0;

	if (elf_file_find(file, ".got.plt", &header) || elf_file_find(file, ".got", &header))
		got = header.sh_addr;
	for (size_t i = 0; i < PLT_SECTIONS_MAX; i++)
		if (elf_file_read(file, plt_sections[i], &section))
			plts[count++] =
				(struct plt_code){ file->header.e_machine, section.data.bytes,
						   section.data.size, section.address, got };
	return count;
}

#define NAME_BYTES_MAX 8192

struct plt_namer {
	struct symtab_builder *builder;
	const struct elf_file *file;
	GHashTable *stubs;    /* by slot */
	GHashTable *indirect; /* stubs, by the address of their resolver */
};

static void name_stub(struct plt_namer *namer, const struct plt_stub *stub, size_t strings,
		      const GElf_Sym *target)
{
	const char *name = elf_strptr(namer->file->elf, strings, target->st_name);
	g_autofree char *full = NULL;

	if (!name || !name[0] || strnlen(name, NAME_BYTES_MAX) == NAME_BYTES_MAX)
		return;
	full = g_strdup_printf("%.*s@plt", (int)strcspn(name, "@"), name);
	symtab_builder_add(namer->builder, stub->start, stub->size, full, strlen(full),
			   GELF_ST_BIND(target->st_info) == STB_LOCAL ? SYMBOL_LOCAL : 0);
}

static bool read_relocation(Elf_Data *data, unsigned int type, int index, GElf_Rela *relocation)
{
	GElf_Rel bare;

	if (type == SHT_RELA)
		return gelf_getrela(data, index, relocation);
	if (!gelf_getrel(data, index, &bare))
		return false;
	*relocation = (GElf_Rela){ bare.r_offset, bare.r_info, 0 };
	return true;
}

static void name_by_relocations(struct plt_namer *namer, Elf_Scn *section, const GElf_Shdr *header)
{
	Elf_Scn *table = elf_getscn(namer->file->elf, header->sh_link);
	Elf_Data *data = elf_getdata(section, NULL), *symbols = elf_file_symbols(table);
	GElf_Shdr table_header = {};
	GElf_Rela relocation;

	gelf_getshdr(table, &table_header);
	for (int i = 0; read_relocation(data, header->sh_type, i, &relocation); i++) {
		struct plt_stub *stub =
			g_hash_table_lookup(namer->stubs, GSIZE_TO_POINTER(relocation.r_offset));
		size_t index = GELF_R_SYM(relocation.r_info);
		GElf_Sym target;

		if (stub && !index)
			g_hash_table_insert(namer->indirect, GSIZE_TO_POINTER(relocation.r_addend),
					    stub);
		else if (stub && gelf_getsym(symbols, index, &target))
			name_stub(namer, stub, table_header.sh_link, &target);
	}
}

static void name_by_resolvers(struct plt_namer *namer, unsigned int type)
{
	GElf_Shdr header;
	Elf_Data *symbols = elf_getdata(elf_file_find_type(namer->file, type, &header), NULL);
	GElf_Sym symbol;

	for (int i = 0; gelf_getsym(symbols, i, &symbol); i++) {
		const struct plt_stub *stub =
			g_hash_table_lookup(namer->indirect, GSIZE_TO_POINTER(symbol.st_value));

		if (stub && GELF_ST_TYPE(symbol.st_info) == STT_GNU_IFUNC)
			name_stub(namer, stub, header.sh_link, &symbol);
	}
}

void plt_add_symbols(struct symtab_builder *builder, const struct elf_file *file,
		     const struct elf_file *debug)
{
	g_autoptr(GHashTable) stubs = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	g_autoptr(GHashTable) indirect = g_hash_table_new(NULL, NULL);
	struct plt_namer namer = { builder, file, stubs, indirect };
	struct plt_code plts[PLT_SECTIONS_MAX];
	size_t count = plt_read(file, plts);
	Elf_Scn *section = NULL;
	struct plt_stub stub;
	GElf_Shdr header;

	for (size_t i = 0; i < count; i++)
		for (size_t cursor = 0; arch_next_plt_stub(&plts[i], &cursor, &stub);)
			g_hash_table_insert(stubs, GSIZE_TO_POINTER(stub.slot),
					    g_memdup2(&stub, sizeof(stub)));
	while (g_hash_table_size(stubs) && (section = elf_nextscn(file->elf, section)))
		if (gelf_getshdr(section, &header) && header.sh_flags & SHF_ALLOC &&
		    (header.sh_type == SHT_RELA || header.sh_type == SHT_REL) &&
		    header.sh_size <= ELF_SECTION_MAX)
			name_by_relocations(&namer, section, &header);
	if (g_hash_table_size(indirect)) {
		name_by_resolvers(&namer, SHT_DYNSYM);
		namer.file = debug ?: file;
		name_by_resolvers(&namer, SHT_SYMTAB);
	}
}
