#include "symbols/disasm/disassembly.h"

#include "symbols/elf/elf_file.h"
#include "symbols/load/load_module.h"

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

/* A struct got_slot by address, for each of the `wanted` addresses that is a slot. */
static GHashTable *got_read(const struct elf_file *file, GHashTable *wanted)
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

struct decoder_input disassembly_input(const struct disassembly *disassembly, uint64_t address)
{
	const struct machine_code *code = disassembly->code;
	size_t skip = address - code->range.address;

	return (struct decoder_input){ code->machine, code->bytes + skip, code->range.size - skip,
				       .address = address };
}

struct disassembly *disassembly_new(struct machine_code *code)
{
	struct disassembly *disassembly = g_new0(struct disassembly, 1);
	GArray *instructions = g_array_new(false, false, sizeof(struct instruction));
	struct decoder_input whole;

	disassembly->code = code;
	whole = disassembly_input(disassembly, code->range.address);
	for (uint64_t at = 0; at < code->range.size;) {
		struct decoder_input input =
			disassembly_input(disassembly, code->range.address + at);
		struct instruction instruction = decoder_read(&input);

		g_array_append_val(instructions, instruction);
		at += instruction.size;
	}
	disassembly->count = instructions->len;
	disassembly->instructions = (struct instruction *)g_array_free(instructions, false);
	/* Before relocation, the halves of an address are placeholders. */
	if (!code->relocations)
		decoder_link(&whole, disassembly->instructions, disassembly->count);
	return disassembly;
}

static void read_slots(struct disassembly *disassembly, const struct load_context *context,
		       const GArray *pids)
{
	g_autoptr(GHashTable) wanted = g_hash_table_new(NULL, NULL);
	struct module *module = disassembly->code->range.module;
	SCOPED_ELF struct elf_file *file = NULL;
	enum name_status reason;

	for (size_t i = 0; i < disassembly->count; i++)
		if (disassembly->instructions[i].reference == REFERENCE_DATA)
			g_hash_table_add(wanted,
					 GSIZE_TO_POINTER(disassembly->instructions[i].target));
	if (module->kind != MODULE_FILE || !g_hash_table_size(wanted))
		return;
	file = load_reopen(context, module, pids, &reason);
	if (file)
		disassembly->slots = got_read(file, wanted);
}

struct disassembly *disassembly_read(const struct load_context *context,
				     const struct code_range *function, const GArray *pids,
				     GError **error)
{
	struct machine_code *code = machine_code_read(context, function, pids, error);
	struct disassembly *disassembly;

	if (!code)
		return NULL;
	if (!decoder_knows(code->machine)) {
		g_set_error(error, MACHINE_CODE_ERROR, MACHINE_CODE_MISSING,
			    "its code is for another architecture (ELF machine %u)", code->machine);
		machine_code_free(code);
		return NULL;
	}
	disassembly = disassembly_new(code);
	read_slots(disassembly, context, pids);
	return disassembly;
}

void disassembly_free(struct disassembly *disassembly)
{
	if (!disassembly)
		return;
	g_clear_pointer(&disassembly->slots, g_hash_table_unref);
	g_free(disassembly->instructions);
	machine_code_free(disassembly->code);
	g_free(disassembly);
}

static int compare_to_instruction(const void *key, const void *element)
{
	const struct instruction *instruction = element;
	uint64_t address = *(const uint64_t *)key;

	return address < instruction->address ? -1
					      : address - instruction->address >= instruction->size;
}

size_t disassembly_find(const struct disassembly *disassembly, uint64_t address)
{
	const struct instruction *found =
		bsearch(&address, disassembly->instructions, disassembly->count, sizeof(*found),
			compare_to_instruction);

	return found ? (size_t)(found - disassembly->instructions) : disassembly->count;
}
