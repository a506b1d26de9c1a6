#include "symbols/disasm/disassembly.h"

#include "symbols/load/load_module.h"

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
	struct elf_file *file;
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
	elf_file_close(file);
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
