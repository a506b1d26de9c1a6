#include "symbols/disasm/decoder.h"

#include <Zydis/Zydis.h>
#include <elf.h>
#include <glib.h>

struct decoded {
	ZydisDecodedInstruction whole;
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
};

static const struct {
	ZydisFormatterProperty property;
	ZyanUPointer value;
} formatter_options[] = {
	{ ZYDIS_FORMATTER_PROP_FORCE_SIZE, true },
	{ ZYDIS_FORMATTER_PROP_FORCE_RELATIVE_RIPREL, true },
	{ ZYDIS_FORMATTER_PROP_HEX_UPPERCASE, false },
	{ ZYDIS_FORMATTER_PROP_ADDR_PADDING_ABSOLUTE, ZYDIS_PADDING_DISABLED },
	{ ZYDIS_FORMATTER_PROP_ADDR_PADDING_RELATIVE, ZYDIS_PADDING_DISABLED },
	{ ZYDIS_FORMATTER_PROP_DISP_PADDING, ZYDIS_PADDING_DISABLED },
	{ ZYDIS_FORMATTER_PROP_IMM_PADDING, ZYDIS_PADDING_DISABLED },
};

/* Zydis's names for conditions, and the familiar ones that compilers and objdump use. */
static const char *const conditional_stems[] = { "j", "set", "cmov" };
static const char *const conditions[][2] = {
	{ "z", "e" },	{ "nz", "ne" }, { "nb", "ae" },
	{ "nbe", "a" }, { "nl", "ge" }, { "nle", "g" },
};

static const char *const att_names[][2] = {
	{ "cbw", "cbtw" }, { "cwde", "cwtl" }, { "cdqe", "cltq" },
	{ "cwd", "cwtd" }, { "cdq", "cltd" },  { "cqo", "cqto" },
};

bool decoder_knows(unsigned int machine)
{
	return machine == EM_X86_64 || machine == EM_386;
}

static bool decode(const struct decoder_input *input, struct decoded *decoded)
{
	bool wide = input->machine == EM_X86_64;
	ZydisDecoder decoder;

	ZydisDecoderInit(&decoder,
			 wide ? ZYDIS_MACHINE_MODE_LONG_64 : ZYDIS_MACHINE_MODE_LONG_COMPAT_32,
			 wide ? ZYDIS_STACK_WIDTH_64 : ZYDIS_STACK_WIDTH_32);
	return ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, input->bytes, input->size,
						   &decoded->whole, decoded->operands));
}

static enum flow flow_of(const ZydisDecodedInstruction *whole)
{
	if (whole->meta.isa_ext == ZYDIS_ISA_EXT_RTM && whole->mnemonic != ZYDIS_MNEMONIC_XBEGIN)
		return FLOW_NEXT;
	switch (whole->meta.category) {
	case ZYDIS_CATEGORY_COND_BR:
	case ZYDIS_CATEGORY_UNCOND_BR:
		return FLOW_JUMP;
	case ZYDIS_CATEGORY_CALL:
		return FLOW_CALL;
	case ZYDIS_CATEGORY_RET:
		return FLOW_RETURN;
	default:
		return FLOW_NEXT;
	}
}

static enum reference reference_of(const ZydisDecodedOperand *operand)
{
	if (operand->type == ZYDIS_OPERAND_TYPE_IMMEDIATE && operand->imm.is_relative)
		return REFERENCE_CODE;
	if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY && operand->mem.base == ZYDIS_REGISTER_RIP &&
	    operand->mem.segment != ZYDIS_REGISTER_FS && operand->mem.segment != ZYDIS_REGISTER_GS)
		return REFERENCE_DATA;
	return REFERENCE_NONE;
}

static struct instruction describe(const struct decoded *decoded, uint64_t address)
{
	const ZydisDecodedInstruction *whole = &decoded->whole;
	struct instruction found = { address, .size = whole->length, .flow = flow_of(whole) };

	for (size_t i = 0; i < whole->operand_count_visible; i++) {
		const ZydisDecodedOperand *operand = &decoded->operands[i];

		if (reference_of(operand) &&
		    ZYAN_SUCCESS(ZydisCalcAbsoluteAddress(whole, operand, address, &found.target)))
			found.reference = reference_of(operand);
	}
	return found;
}

struct instruction decoder_read(const struct decoder_input *input)
{
	struct decoded decoded;

	if (!decode(input, &decoded))
		return (struct instruction){ input->address, .size = 1, .flow = FLOW_UNDECODABLE };
	return describe(&decoded, input->address);
}

/* An x86 instruction holds its whole target. */
void decoder_link(const struct decoder_input *function G_GNUC_UNUSED,
		  struct instruction *instructions G_GNUC_UNUSED, size_t count G_GNUC_UNUSED)
{
}

static const char *reformat(const char *const (*names)[2], size_t count, const char *name)
{
	for (size_t i = 0; i < count; i++)
		if (!strcmp(name, names[i][0]))
			return names[i][1];
	return name;
}

#define REFORMAT(names, name) reformat(names, G_N_ELEMENTS(names), name)

static const char *integer_suffix(unsigned int bits)
{
	return bits == 8 ? "b" : bits == 16 ? "w" : bits == 32 ? "l" : bits == 64 ? "q" : "";
}

static const char *x87_suffix(const ZydisDecodedOperand *memory)
{
	if (memory->element_type == ZYDIS_ELEMENT_TYPE_INT)
		return memory->size == 16 ? "s" : memory->size == 32 ? "l" : "ll";
	if (memory->element_type == ZYDIS_ELEMENT_TYPE_FLOAT32)
		return "s";
	if (memory->element_type == ZYDIS_ELEMENT_TYPE_FLOAT64)
		return "l";
	return memory->element_type == ZYDIS_ELEMENT_TYPE_FLOAT80 ? "t" : "";
}

/* AT&T's mnemonic tells the size of a memory operand wherever no register does. */
static const char *size_suffix(const struct decoded *decoded)
{
	const ZydisDecodedInstruction *whole = &decoded->whole;
	ZydisInstructionCategory category = whole->meta.category;
	bool counts = category == ZYDIS_CATEGORY_SHIFT || category == ZYDIS_CATEGORY_ROTATE;
	const ZydisDecodedOperand *memory = NULL;
	bool told = false;

	for (size_t i = 0; i < whole->operand_count_visible; i++) {
		const ZydisDecodedOperand *operand = &decoded->operands[i];

		if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY)
			memory = operand;
		if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER)
			told |= !counts || operand->reg.value != ZYDIS_REGISTER_CL;
	}
	if (!memory)
		return "";
	if (category == ZYDIS_CATEGORY_X87_ALU)
		return x87_suffix(memory);
	if (category == ZYDIS_CATEGORY_CONVERT && memory->element_count == 1 &&
	    memory->element_type == ZYDIS_ELEMENT_TYPE_INT)
		return integer_suffix(memory->size);
	if (told ||
	    (!counts && category != ZYDIS_CATEGORY_BINARY && category != ZYDIS_CATEGORY_LOGICAL &&
	     category != ZYDIS_CATEGORY_DATAXFER && category != ZYDIS_CATEGORY_BITBYTE))
		return "";
	return integer_suffix(memory->size);
}

/* Zydis's own AT&T mnemonics are not used: they lack the suffix on div and add one to movss. */
static char *mnemonic_of(const struct decoded *decoded, bool intel)
{
	const ZydisDecodedOperand *operands = decoded->operands;
	ZydisMnemonic mnemonic = decoded->whole.mnemonic;
	const char *name = ZydisMnemonicGetString(mnemonic);

	for (size_t i = 0; i < G_N_ELEMENTS(conditional_stems); i++) {
		const char *stem = conditional_stems[i];

		if (g_str_has_prefix(name, stem))
			return g_strconcat(stem, REFORMAT(conditions, name + strlen(stem)), NULL);
	}
	if (intel)
		return g_strdup(name);
	if (mnemonic == ZYDIS_MNEMONIC_MOVZX || mnemonic == ZYDIS_MNEMONIC_MOVSX ||
	    mnemonic == ZYDIS_MNEMONIC_MOVSXD)
		return g_strdup_printf("%.4s%s%s", name, integer_suffix(operands[1].size),
				       integer_suffix(operands[0].size));
	if (decoded->whole.meta.category == ZYDIS_CATEGORY_STRINGOP)
		return g_strdup_printf("%.4s%s", name, integer_suffix(operands[0].size));
	return g_strconcat(REFORMAT(att_names, name), size_suffix(decoded), NULL);
}

static void sort_tokens(const ZydisFormatterToken *token, const char *mnemonic,
			struct instruction_text *text)
{
	bool in_operands = false;
	ZyanConstCharPointer word;
	ZydisTokenType type;

	do {
		ZydisFormatterTokenGetValue(token, &type, &word);
		if (!in_operands)
			g_strlcat(text->mnemonic, type == ZYDIS_TOKEN_MNEMONIC ? mnemonic : word,
				  sizeof(text->mnemonic));
		else if (type != ZYDIS_TOKEN_WHITESPACE)
			g_strlcat(text->operands, word, sizeof(text->operands));
		in_operands |= type == ZYDIS_TOKEN_MNEMONIC;
		if (type == ZYDIS_TOKEN_TYPECAST && !g_str_has_suffix(word, " "))
			g_strlcat(text->operands, " ", sizeof(text->operands));
	} while (ZYAN_SUCCESS(ZydisFormatterTokenNext(&token)));
}

static bool format(const struct decoded *decoded, uint64_t address, bool intel,
		   struct instruction_text *text)
{
	g_autofree char *mnemonic = mnemonic_of(decoded, intel);
	const ZydisFormatterToken *token;
	ZydisFormatter formatter;
	char tokens[1024];

	ZydisFormatterInit(&formatter,
			   intel ? ZYDIS_FORMATTER_STYLE_INTEL : ZYDIS_FORMATTER_STYLE_ATT);
	for (size_t i = 0; i < G_N_ELEMENTS(formatter_options); i++)
		ZydisFormatterSetProperty(&formatter, formatter_options[i].property,
					  formatter_options[i].value);
	if (ZYAN_FAILED(ZydisFormatterTokenizeInstruction(
		    &formatter, &decoded->whole, decoded->operands,
		    decoded->whole.operand_count_visible, tokens, sizeof(tokens), address, &token,
		    NULL)))
		return false;
	sort_tokens(token, mnemonic, text);
	return true;
}

void decoder_format(const struct decoder_input *input, bool intel, struct instruction_text *text)
{
	struct instruction instruction = { .flow = FLOW_UNDECODABLE };
	struct decoded decoded;

	if (decode(input, &decoded))
		instruction = describe(&decoded, input->address);
	*text = (struct instruction_text){};
	if (!intel && (instruction.flow == FLOW_JUMP || instruction.flow == FLOW_CALL))
		text->operands[0] = '*';
	if (instruction.flow == FLOW_UNDECODABLE ||
	    !format(&decoded, input->address, intel, text)) {
		g_strlcpy(text->mnemonic, "(bad)", sizeof(text->mnemonic));
		g_snprintf(text->operands, sizeof(text->operands), "0x%02x", input->bytes[0]);
	} else if (instruction.reference == REFERENCE_CODE ||
		   decoded.whole.mnemonic == ZYDIS_MNEMONIC_NOP) {
		text->operands[0] = 0;
	}
}
