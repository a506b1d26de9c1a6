#include "symbols/runtime/v8/layout.h"

#define CONSTANT_PREFIX "v8dbg_"
#define VERSION_SYMBOL(part) "_ZN2v88internal7Version6" part "_E"
#define BYTECODE_SIZES_SYMBOL "_ZN2v88internal11interpreter9Bytecodes14kBytecodeSizesE"

/* clang-format off */
#define NODE_24_AND_LATER \
	.code_data = 8, .code_start = 40, .code_flags = 52, .code_size = 56, \
	.exit_relocation = 17, .jump_relocation = 22, .bytecode_positions = 24, \
	.literals_index = 3, .optimization_index = 6, .script_source_url = 112, \
	.has_leading_scope_positions = true

/* A major version of node keeps one version of V8 once it has long-term support. */
static const struct v8_release releases[] = {
	{ 10, 2, .code_data = 16, .code_flags = 48, .code_size = 40, .regexp_kind = 3,
	  .exit_relocation = 15, .jump_relocation = 21, .bytecode_positions = 32,
	  .literals_index = 2, .optimization_index = 5, .script_source_url = 104 },
	{ 11, 3, .code_data = 16, .code_start = 40, .code_flags = 48, .code_size = 56,
	  .regexp_kind = 3, .exit_relocation = 14, .jump_relocation = 20, .bytecode_positions = 32,
	  .literals_index = 2, .optimization_index = 5, .script_source_url = 112 },
	{ 12, 4, .code_data = 8, .code_start = 40, .code_flags = 48, .code_size = 52,
	  .regexp_kind = 3, .exit_relocation = 15, .jump_relocation = 20, .bytecode_positions = 24,
	  .literals_index = 2, .optimization_index = 5, .script_source_url = 112 },
	{ 13, 6, NODE_24_AND_LATER, .regexp_kind = 3, .maglev_has_only_exits = true },
	{ 14, 1, NODE_24_AND_LATER, .regexp_kind = 3, .has_breakable_positions = true },
	{ 14, 6, NODE_24_AND_LATER, .regexp_kind = 4, .has_breakable_positions = true,
	  .has_late_exits = true },
};
/* clang-format on */

#define FIELD(member) offsetof(struct v8_layout, member)

/* Where a field has two rows, the later one that the binary has counts. */
static const struct {
	const char *name;
	size_t field;
} constants[] = {
	{ "type_ByteArray__BYTE_ARRAY_TYPE", FIELD(types.byte_array) },
	{ "type_TrustedByteArray__TRUSTED_BYTE_ARRAY_TYPE", FIELD(types.trusted_byte_array) },
	{ "type_FixedArray__FIXED_ARRAY_TYPE", FIELD(types.fixed_array) },
	{ "type_WeakFixedArray__WEAK_FIXED_ARRAY_TYPE", FIELD(types.weak_fixed_array) },
	{ "type_TrustedFixedArray__TRUSTED_FIXED_ARRAY_TYPE", FIELD(types.trusted_fixed_array) },
	{ "type_TrustedWeakFixedArray__TRUSTED_WEAK_FIXED_ARRAY_TYPE",
	  FIELD(types.trusted_weak_fixed_array) },
	{ "type_ProtectedFixedArray__PROTECTED_FIXED_ARRAY_TYPE",
	  FIELD(types.protected_fixed_array) },
	{ "type_BytecodeArray__BYTECODE_ARRAY_TYPE", FIELD(types.bytecode_array) },
	{ "type_Code__CODE_TYPE", FIELD(types.code) },
	{ "type_Code__CODE_TYPE", FIELD(types.instruction_stream) },
	{ "type_InstructionStream__INSTRUCTION_STREAM_TYPE", FIELD(types.instruction_stream) },
	{ "type_InterpreterData__INTERPRETER_DATA_TYPE", FIELD(types.interpreter_data) },
	{ "type_DebugInfo__DEBUG_INFO_TYPE", FIELD(types.debug_info) },
	{ "type_ScopeInfo__SCOPE_INFO_TYPE", FIELD(types.scope_info) },
	{ "type_Script__SCRIPT_TYPE", FIELD(types.script) },
	{ "type_SharedFunctionInfo__SHARED_FUNCTION_INFO_TYPE", FIELD(types.shared) },
	{ "type_SharedFunctionInfoWrapper__SHARED_FUNCTION_INFO_WRAPPER_TYPE",
	  FIELD(types.shared_wrapper) },
	{ "class_JSFunction__shared__SharedFunctionInfo", FIELD(closure_shared) },
	{ "class_SharedFunctionInfo__length__uint16_t", FIELD(shared_script) },
	{ "class_BytecodeArray__data__uintptr_t", FIELD(bytecode_data) },
	{ "class_Code__instruction_start__uintptr_t", FIELD(code_header_size) },
	{ "class_InstructionStream__instruction_start__uintptr_t", FIELD(code_header_size) },
	{ "CodeKindBaseline", FIELD(baseline_kind) },
};

static bool read_value(const struct elf_file *file, uint64_t address, int32_t *value)
{
	/* A constant that is zero takes no room in the file. */
	if (address && !elf_file_copy_at(file, address, value, sizeof(*value)))
		*value = 0;
	return address;
}

static bool read_export(const struct elf_file *file, const char *symbol, int32_t *value)
{
	return read_value(file, elf_file_export(file, symbol), value);
}

/* In one pass: node exports tens of thousands of symbols, and its first samples wait for this. */
static void read_constants(struct v8_layout *layout, const struct elf_file *file)
{
	uint64_t addresses[G_N_ELEMENTS(constants)] = {};
	GElf_Shdr header;
	Elf_Scn *table = elf_file_find_type(file, SHT_DYNSYM, &header);
	Elf_Data *symbols = table ? elf_file_symbols(table) : NULL;
	GElf_Sym symbol;

	for (int i = 1; symbols && gelf_getsym(symbols, i, &symbol); i++) {
		const char *name = elf_strptr(file->elf, header.sh_link, symbol.st_name);

		if (!name || strncmp(name, CONSTANT_PREFIX, strlen(CONSTANT_PREFIX)) != 0)
			continue;
		for (size_t row = 0; row < G_N_ELEMENTS(constants); row++)
			if (g_str_equal(name + strlen(CONSTANT_PREFIX), constants[row].name))
				addresses[row] = symbol.st_value;
	}
	for (size_t row = 0; row < G_N_ELEMENTS(constants); row++)
		read_value(file, addresses[row], G_STRUCT_MEMBER_P(layout, constants[row].field));
}

static const struct v8_release *find_release(const struct elf_file *file)
{
	int32_t major, minor;

	if (!read_export(file, VERSION_SYMBOL("major"), &major) ||
	    !read_export(file, VERSION_SYMBOL("minor"), &minor))
		return NULL;
	for (size_t i = 0; i < G_N_ELEMENTS(releases); i++)
		if (releases[i].major == (unsigned int)major &&
		    releases[i].minor == (unsigned int)minor)
			return &releases[i];
	return NULL;
}

static void read_bytecode_sizes(struct v8_layout *layout, const struct elf_file *file)
{
	GElf_Sym symbol;

	if ((elf_file_find_symbol(file, SHT_DYNSYM, BYTECODE_SIZES_SYMBOL, &symbol) ||
	     elf_file_find_symbol(file, SHT_SYMTAB, BYTECODE_SIZES_SYMBOL, &symbol)) &&
	    symbol.st_size <= sizeof(layout->bytecode_sizes) &&
	    elf_file_copy_at(file, symbol.st_value, layout->bytecode_sizes, symbol.st_size))
		layout->opcode_count = symbol.st_size / V8_OPERAND_SCALES;
}

static bool is_offset(int32_t value)
{
	return value > 0 && value <= V8_HEADER_MAX;
}

static bool is_complete(const struct v8_layout *layout)
{
	const struct v8_types *types = &layout->types;

	return types->bytecode_array && types->code && types->scope_info && types->script &&
	       types->shared && layout->baseline_kind && is_offset(layout->closure_shared) &&
	       is_offset(layout->shared_name) && is_offset(layout->shared_script) &&
	       is_offset(layout->bytecode_data) && is_offset(layout->code_header_size);
}

enum v8_support v8_layout_read(struct v8_layout *layout, const struct elf_file *file)
{
	int32_t tagged_size;

	if (!read_export(file, CONSTANT_PREFIX "TaggedSize", &tagged_size))
		return V8_ABSENT;
	*layout = (struct v8_layout){ .release = find_release(file) };
	if (!layout->release || tagged_size != sizeof(uint64_t))
		return V8_UNSUPPORTED;
	read_constants(layout, file);
	if (!is_offset(layout->shared_script))
		return V8_UNSUPPORTED;
	/* These constants change their names with each version, but the fields keep their order. */
	layout->shared_script -= 8;
	layout->shared_name = layout->shared_script - 16;
	read_bytecode_sizes(layout, file);
	return is_complete(layout) ? V8_SUPPORTED : V8_UNSUPPORTED;
}
