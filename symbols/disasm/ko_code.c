/* A module's code as its .ko has it: not yet placed, and with its relocations still to be made. */
#include <inttypes.h>

#include "symbols/disasm/origins.h"
#include "symbols/kernel/kernel_symtab.h"

/* x86 counts a distance from the end of the instruction, and a branch ends with it. */
#define DISTANCE_SIZE 4

struct object {
	const struct elf_file *file;
	Elf_Data *symbols;
	size_t names;
	GHashTable *functions; /* a symtab for each section that was asked about */
};

/* Marked out by the rules that the loaded module's were, but at offsets into the section. */
static const struct symtab *functions_in(const struct object *object, size_t index)
{
	struct symtab *symtab = g_hash_table_lookup(object->functions, GSIZE_TO_POINTER(index));
	Elf_Scn *section = elf_getscn(object->file->elf, index);
	struct kernel_symtab list;
	GElf_Shdr header;

	if (symtab || !gelf_getshdr(section, &header) || !(header.sh_flags & SHF_EXECINSTR))
		return symtab;
	list = kernel_symtab_begin();
	kernel_symtab_add_section(&list, object->file, section, 0, 0, header.sh_size);
	symtab = kernel_symtab_finish(&list);
	g_hash_table_insert(object->functions, GSIZE_TO_POINTER(index), symtab);
	return symtab;
}

static const char *name_of(const struct object *object, const GElf_Sym *symbol)
{
	return elf_strptr(object->file->elf, object->names, symbol->st_name) ?: "";
}

/* Where the sections lay is forgotten with the module, so only the name tells. */
static bool find_only(const struct object *object, const char *name, GElf_Sym *found)
{
	unsigned int count = 0;
	GElf_Sym symbol;

	for (int i = 0; gelf_getsym(object->symbols, i, &symbol); i++) {
		if (!strcmp(name_of(object, &symbol), name) &&
		    functions_in(object, symbol.st_shndx)) {
			*found = symbol;
			count++;
		}
	}
	return count == 1;
}

static char *describe(const char *name, int64_t distance)
{
	if (!name[0] || distance < 0)
		return NULL;
	return distance ? g_strdup_printf("%s+0x%" PRIx64, name, distance) : g_strdup(name);
}

static char *target_of(const struct object *object, const GElf_Rela *relocation)
{
	unsigned int type = GELF_R_TYPE(relocation->r_info);
	unsigned int machine = object->file->header.e_machine;
	bool relative = machine == EM_X86_64 && (type == R_X86_64_PC32 || type == R_X86_64_PLT32);
	int64_t addend = relocation->r_addend + (relative ? DISTANCE_SIZE : 0);
	const struct symtab *functions;
	const struct symbol *function;
	GElf_Sym symbol;

	if ((machine != EM_X86_64 && machine != EM_AARCH64) ||
	    !gelf_getsym(object->symbols, GELF_R_SYM(relocation->r_info), &symbol))
		return NULL;
	/* On x86 an immediate may follow a data operand, so an offset into data cannot be told. */
	if (GELF_ST_TYPE(symbol.st_info) != STT_SECTION)
		return relative && type == R_X86_64_PC32 && addend
			       ? NULL
			       : describe(name_of(object, &symbol), addend);
	functions = functions_in(object, symbol.st_shndx);
	function = functions ? symtab_find(functions, addend) : NULL;
	if (!function || !function->name)
		return NULL;
	return describe(symtab_raw_name(functions, function), addend - (int64_t)function->start);
}

static void reloc_clear(void *reloc)
{
	g_free(((struct code_relocation *)reloc)->symbol);
}

static int compare_relocations(const void *left, const void *right)
{
	const struct code_relocation *a = left, *b = right;

	return (a->address > b->address) - (a->address < b->address);
}

/* False if some relocations cannot be read, as their placeholders would pass for targets. */
static bool list_relocations(const struct object *object, size_t index, uint64_t start,
			     struct machine_code *code)
{
	GElf_Rela relocation;
	GElf_Shdr header;

	code->relocations = g_array_new(false, false, sizeof(struct code_relocation));
	g_array_set_clear_func(code->relocations, reloc_clear);
	for (Elf_Scn *section = NULL; (section = elf_nextscn(object->file->elf, section));) {
		Elf_Data *data;

		if (!gelf_getshdr(section, &header) || header.sh_info != index ||
		    (header.sh_type != SHT_RELA && header.sh_type != SHT_REL))
			continue;
		if (header.sh_type == SHT_REL || !(data = elf_getdata(section, NULL)))
			return false;
		for (int i = 0; gelf_getrela(data, i, &relocation); i++) {
			uint64_t at = relocation.r_offset - start;
			struct code_relocation reloc = { code->range.address + at, NULL };

			if (at >= code->range.size || code->relocations->len >= code->range.size)
				continue;
			reloc.symbol = target_of(object, &relocation);
			g_array_append_val(code->relocations, reloc);
		}
	}
	g_array_sort(code->relocations, compare_relocations);
	return true;
}

static bool copy_function(const struct object *object, struct machine_code *code)
{
	const struct symbol *function;
	GElf_Shdr header;
	GElf_Sym symbol;

	if (!find_only(object, code->range.symbol, &symbol) ||
	    !gelf_getshdr(elf_getscn(object->file->elf, symbol.st_shndx), &header) ||
	    header.sh_type != SHT_PROGBITS)
		return false;
	function = symtab_find(functions_in(object, symbol.st_shndx),
			       symbol.st_value - code->range.padding);
	if (!function)
		return false;
	/* By kallsyms, a section's last function runs on to the next section or page. */
	code->range.size = MIN(code->range.size, function->size);
	code->machine = object->file->header.e_machine;
	return elf_file_copy(object->file, header.sh_offset + function->start, code->bytes,
			     code->range.size) &&
	       list_relocations(object, symbol.st_shndx, function->start, code);
}

bool ko_code_copy(const struct elf_file *file, struct machine_code *code)
{
	g_autoptr(GHashTable) functions =
		g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)symtab_free);
	GElf_Shdr table;
	Elf_Data *symbols = elf_getdata(elf_file_find_type(file, SHT_SYMTAB, &table), NULL);

	return symbols &&
	       copy_function(&(struct object){ file, symbols, table.sh_link, functions }, code);
}
