#include "symbols/elf/elf_symbols.h"

#include "symbols/core/arch.h"
#include "symbols/core/demangle.h"
#include "symbols/elf/ada_units.h"
#include "symbols/fs/hang_guard.h"

#define VERSYM_HIDDEN 0x8000
#define ARM64_SIGRETURN "__kernel_rt_sigreturn"
#define VDSO_PREFIX "__vdso_"
#define VDSO_SYMBOLS_MAX 256
#define COMMENT_BYTES_MAX 65536

/* Names may share their bytes, so a small table could stand for a great deal of text. */
#define NAME_SHARING_MAX 8
#define NAME_BYTES_FREE (1 << 20)

struct names {
	Elf *elf;
	size_t section;
	uint64_t bytes_left;
};

static struct names names_of(const struct elf_file *file, const GElf_Shdr *table)
{
	GElf_Shdr strings = {};

	gelf_getshdr(elf_getscn(file->elf, table->sh_link), &strings);
	return (struct names){ file->elf, table->sh_link,
			       NAME_BYTES_FREE + NAME_SHARING_MAX * strings.sh_size };
}

static const char *take_name(struct names *names, const GElf_Sym *symbol)
{
	const char *name =
		names->bytes_left ? elf_strptr(names->elf, names->section, symbol->st_name) : NULL;

	if (name)
		names->bytes_left -= strnlen(name, names->bytes_left);
	return name;
}

static bool is_code(const struct elf_file *file, const GElf_Sym *symbol, GElf_Shdr *section)
{
	unsigned int type = GELF_ST_TYPE(symbol->st_info);

	/* Hand-written assembly often leaves the type out. */
	return (type == STT_FUNC || type == STT_GNU_IFUNC || type == STT_NOTYPE) &&
	       symbol->st_shndx != SHN_UNDEF && symbol->st_shndx < SHN_LORESERVE &&
	       gelf_getshdr(elf_getscn(file->elf, symbol->st_shndx), section) &&
	       section->sh_flags & SHF_EXECINSTR &&
	       symbol->st_value - section->sh_addr < section->sh_size;
}

/* Mapping symbols, assembler labels, and mold's own names for PLT stubs. */
static bool is_marker(const char *name)
{
	return !name || !name[0] || name[0] == '$' || g_str_has_prefix(name, ".L") ||
	       g_str_has_suffix(name, "$plt") || g_str_has_suffix(name, "$pltgot");
}

/* GNU ld cannot fold identical code. gold, lld and mold leave their names in the file. */
static bool linker_may_fold(const struct elf_file *file)
{
	struct elf_section comment;
	GElf_Shdr header;

	if (elf_file_find(file, ELF_GOLD_NOTE, &header))
		return true;
	return elf_file_find(file, ".comment", &header) && header.sh_size <= COMMENT_BYTES_MAX &&
	       elf_file_read(file, ".comment", &comment) &&
	       (memmem(comment.data.bytes, comment.data.size, "Linker: ", strlen("Linker: ")) ||
		memmem(comment.data.bytes, comment.data.size, "mold ", strlen("mold ")));
}

/* Compilers fold too, but in C only static functions: the others must have different addresses. */
static bool is_foldable(const GElf_Sym *symbol, const char *name, bool by_linker)
{
	return GELF_ST_TYPE(symbol->st_info) == STT_FUNC && symbol->st_size &&
	       (by_linker || GELF_ST_BIND(symbol->st_info) == STB_LOCAL || demangle_applies(name));
}

static void follow_file(struct symtab_builder *builder, struct names *names, const GElf_Sym *symbol)
{
	if (GELF_ST_TYPE(symbol->st_info) == STT_FILE)
		symtab_builder_begin_file(builder, take_name(names, symbol) ?: "");
}

static void add(struct symtab_builder *builder, const GElf_Sym *symbol, const GElf_Shdr *section,
		const char *name, enum symbol_flags flags)
{
	size_t length = strcspn(name, "@");
	uint64_t size = symbol->st_size;

	if (GELF_ST_BIND(symbol->st_info) == STB_LOCAL)
		flags |= SYMBOL_LOCAL;
	/* The linker makes hidden symbols local too. */
	if (flags & SYMBOL_LOCAL && GELF_ST_VISIBILITY(symbol->st_other) == STV_DEFAULT)
		flags |= SYMBOL_STATIC;
	if (GELF_ST_BIND(symbol->st_info) == STB_WEAK)
		flags |= SYMBOL_WEAK;
	if (name[length] && name[length + 1] != '@')
		flags |= SYMBOL_OBSOLETE;
	if (!size) {
		flags |= SYMBOL_SIZELESS;
		size = section->sh_addr + section->sh_size - symbol->st_value;
	}
	symtab_builder_add(builder, symbol->st_value, size, name, length, flags);
}

/* In some kernels a vDSO entry point only jumps to its body, which has no symbol of its own. */
static void add_body(struct symtab_builder *builder, const struct elf_file *file, GElf_Sym symbol,
		     const char *name)
{
	struct elf_section text;
	const uint8_t *code;
	uint64_t body;

	if (!elf_file_read(file, ".text", &text))
		return;
	text.data.at = symbol.st_value - text.address;
	code = cursor_take(&text.data, symbol.st_size);
	if (code && arch_only_jumps(code, symbol.st_size, symbol.st_value, &body) &&
	    body - text.address < text.data.size)
		symtab_builder_add(builder, body, text.address + text.data.size - body, name,
				   strcspn(name, "@"), SYMBOL_SIZELESS | SYMBOL_LOCAL);
}

size_t elf_symbols_add(struct symtab_builder *builder, const struct elf_file *file,
		       unsigned int type)
{
	FS_HANG_GUARD(file->status.st_dev);
	GElf_Shdr table = {}, section;
	Elf_Data *symbols = elf_getdata(elf_file_find_type(file, type, &table), NULL);
	struct names names = names_of(file, &table);
	bool by_linker = linker_may_fold(file);
	Elf_Data *versions = NULL;
	size_t count = 0;
	GElf_Sym symbol;

	ada_units_add(builder, file, &table, symbols);
	if (type == SHT_DYNSYM)
		versions = elf_getdata(elf_file_find_type(file, SHT_GNU_versym, &section), NULL);
	for (int i = 0; gelf_getsym(symbols, i, &symbol); i++) {
		GElf_Versym version = 0;
		const char *name;

		follow_file(builder, &names, &symbol);
		if (!is_code(file, &symbol, &section))
			continue;
		name = take_name(&names, &symbol);
		if (is_marker(name))
			continue;
		/* The lowest bit marks Thumb code. */
		if (file->header.e_machine == EM_ARM)
			symbol.st_value &= ~UINT64_C(1);
		/* A caller is named by the byte before its return address: here, in a nop. */
		if (!strcmp(name, ARM64_SIGRETURN) && symbol.st_size) {
			symbol.st_value -= sizeof(uint32_t);
			symbol.st_size += sizeof(uint32_t);
		}
		/* A 32-bit vDSO has no aliases without this prefix. */
		if (i < VDSO_SYMBOLS_MAX && g_str_has_prefix(name, VDSO_PREFIX)) {
			name += strlen(VDSO_PREFIX);
			add_body(builder, file, symbol, name);
		}
		gelf_getversym(versions, i, &version);
		add(builder, &symbol, &section, name,
		    (version & VERSYM_HIDDEN ? SYMBOL_OBSOLETE : 0) |
			    (is_foldable(&symbol, name, by_linker) ? SYMBOL_FOLDABLE : 0));
		count++;
	}
	if (!names.bytes_left)
		symtab_builder_cut(builder);
	return count;
}

static size_t add_objects(struct symtab_builder *builder, const struct elf_file *file,
			  unsigned int type)
{
	FS_HANG_GUARD(file->status.st_dev);
	GElf_Shdr table = {}, section;
	Elf_Data *symbols = elf_getdata(elf_file_find_type(file, type, &table), NULL);
	struct names names = names_of(file, &table);
	size_t count = 0;
	GElf_Sym symbol;

	ada_units_add(builder, file, &table, symbols);
	for (int i = 0; gelf_getsym(symbols, i, &symbol); i++) {
		const char *name;

		follow_file(builder, &names, &symbol);
		if (GELF_ST_TYPE(symbol.st_info) != STT_OBJECT || !symbol.st_size ||
		    symbol.st_shndx >= SHN_LORESERVE ||
		    !gelf_getshdr(elf_getscn(file->elf, symbol.st_shndx), &section) ||
		    !(section.sh_flags & SHF_ALLOC))
			continue;
		name = take_name(&names, &symbol);
		if (is_marker(name))
			continue;
		add(builder, &symbol, &section, name, 0);
		count++;
	}
	return count;
}

struct variables *elf_symbols_read_variables(const struct elf_file *binary,
					     const struct elf_file *debug)
{
	struct symtab_builder *builder = symtab_builder_new();
	struct variables *variables;
	GElf_Phdr header;

	if (!(debug && add_objects(builder, debug, SHT_SYMTAB)) &&
	    !add_objects(builder, binary, SHT_SYMTAB))
		add_objects(builder, binary, SHT_DYNSYM);
	variables = variables_new(symtab_finish(builder));
	for (int i = 0; i < binary->header.e_phnum && gelf_getphdr(binary->elf, i, &header); i++)
		if (header.p_type == PT_LOAD)
			variables_add_segment(variables, &header);
	return variables;
}
