/* capstone only formats instructions. Control flow is decoded by core/instruction_arm64.c. */
#include <capstone/capstone.h>
#include <elf.h>
#include <glib.h>
#include <inttypes.h>

#include "symbols/core/instruction_arm64.h"
#include "symbols/disasm/decoder.h"

/* Instructions that are common on servers and that capstone 4 does not know. */

#define HINT(number) UINT32_MAX, 0xd503201f | (number) << 5

/*
 * Capitals are filled in. In a mnemonic: A and R for acquire and release, S for a small size, O for
 * the operation and K for the key. In operands: D and N are registers of 64 bits, and P and Q the
 * same where 31 is sp; T and V have the size of the access, and U and W follow them; E is D in
 * 32 bits; I and C are constants. The first row that matches holds.
 */
static const struct form {
	uint32_t mask;
	uint32_t value;
	const char *mnemonic;
	const char *operands;
} forms[] = {
	{ HINT(6), "dgh", "" },
	{ HINT(7), "xpaclri", "" },
	{ HINT(8), "pacia1716", "" },
	{ HINT(10), "pacib1716", "" },
	{ HINT(12), "autia1716", "" },
	{ HINT(14), "autib1716", "" },
	{ HINT(16), "esb", "" },
	{ HINT(20), "csdb", "" },
	{ HINT(24), "paciaz", "" },
	{ HINT(25), "paciasp", "" },
	{ HINT(26), "pacibz", "" },
	{ HINT(27), "pacibsp", "" },
	{ HINT(28), "autiaz", "" },
	{ HINT(29), "autiasp", "" },
	{ HINT(30), "autibz", "" },
	{ HINT(31), "autibsp", "" },
	{ HINT(32), "bti", "" },
	{ HINT(34), "bti", "c" },
	{ HINT(36), "bti", "j" },
	{ HINT(38), "bti", "jc" },
	{ 0xffffffff, 0xd50330ff, "sb", "" },
	{ 0xffff0000, 0x00000000, "udf", "I" },
	/* capstone has movz and movn, which leave the reader to work out the constant. */
	{ 0xbf800000, 0x92800000, "mov", "D, C" },
	{ 0xbfc00000, 0x12800000, "mov", "E, C" },

	{ 0xfffffbff, 0xd65f0bff, "retaK", "" },
	{ 0xfffffbff, 0xd69f0bff, "eretaK", "" },
	{ 0xfffff81f, 0xd61f081f, "braKz", "N" },
	{ 0xfffff81f, 0xd63f081f, "blraKz", "N" },
	{ 0xfffff800, 0xd71f0800, "braK", "N, P" },
	{ 0xfffff800, 0xd73f0800, "blraK", "N, P" },
	{ 0xfffff800, 0xdac10000, "paciK", "D, Q" },
	{ 0xfffff800, 0xdac10800, "pacdK", "D, Q" },
	{ 0xfffff800, 0xdac11000, "autiK", "D, Q" },
	{ 0xfffff800, 0xdac11800, "autdK", "D, Q" },
	{ 0xfffffbe0, 0xdac123e0, "pacizK", "D" },
	{ 0xfffffbe0, 0xdac12be0, "pacdzK", "D" },
	{ 0xfffffbe0, 0xdac133e0, "autizK", "D" },
	{ 0xfffffbe0, 0xdac13be0, "autdzK", "D" },
	{ 0xffffffe0, 0xdac143e0, "xpaci", "D" },
	{ 0xffffffe0, 0xdac147e0, "xpacd", "D" },

	{ 0x3fa07c00, 0x08a07c00, "casARS", "V, T, [Q]" },
	{ 0xbfa17c01, 0x08207c00, "caspAR", "V, W, T, U, [Q]" },
	{ 0x3ffffc00, 0x38bfc000, "ldaprS", "T, [Q]" },
	{ 0x3f20fc00, 0x38208000, "swpARS", "V, T, [Q]" },
	{ 0x3fa08c1f, 0x3820001f, "stORS", "V, [Q]" },
	{ 0x3f208c00, 0x38200000, "ldOARS", "V, T, [Q]" },
};

static void append_register(GString *out, char width, unsigned int number, bool may_be_sp)
{
	if (number < WORD_SP)
		g_string_append_printf(out, "%c%u", width, number);
	else if (may_be_sp)
		g_string_append(out, "sp");
	else
		g_string_append_printf(out, "%czr", width);
}

static void append_moved(GString *out, uint32_t word)
{
	uint64_t value = (uint64_t)word_field(word, 5, 16) << 16 * word_field(word, 21, 2);

	if (!word_field(word, 30, 1))
		value = word >> 31 ? ~value : (uint32_t)~value;
	g_string_append_printf(out, value < 10 ? "#%" PRIu64 : "#%#" PRIx64, value);
}

static void append_operands(GString *out, const char *pattern, uint32_t word)
{
	/* A pair has its size in one bit. */
	char width = word >> 30 == (strchr(pattern, 'U') ? 1 : 3) ? 'x' : 'w';

	for (const char *at = pattern; *at; at++) {
		if (*at == 'D' || *at == 'P')
			append_register(out, 'x', WORD_RD(word), *at == 'P');
		else if (*at == 'N' || *at == 'Q')
			append_register(out, 'x', WORD_RN(word), *at == 'Q');
		else if (*at == 'T' || *at == 'U')
			append_register(out, width, WORD_RD(word) + (*at == 'U'), false);
		else if (*at == 'V' || *at == 'W')
			append_register(out, width, WORD_RM(word) + (*at == 'W'), false);
		else if (*at == 'E')
			append_register(out, 'w', WORD_RD(word), false);
		else if (*at == 'C')
			append_moved(out, word);
		else if (*at == 'I')
			g_string_append_printf(out, "#%u", word);
		else
			g_string_append_c(out, *at);
	}
}

static void append_mnemonic(GString *out, const char *pattern, uint32_t word)
{
	static const char *const operations[] = { "add",  "clr",  "eor",  "set",
						  "smax", "smin", "umax", "umin" };
	static const char *const sizes[] = { "b", "h", "", "" };
	bool compares = g_str_has_prefix(pattern, "cas");

	for (const char *at = pattern; *at; at++) {
		if (*at == 'A')
			g_string_append(out, word_field(word, compares ? 22 : 23, 1) ? "a" : "");
		else if (*at == 'R')
			g_string_append(out, word_field(word, compares ? 15 : 22, 1) ? "l" : "");
		else if (*at == 'S')
			g_string_append(out, sizes[word >> 30]);
		else if (*at == 'O')
			g_string_append(out, operations[word_field(word, 12, 3)]);
		else if (*at == 'K')
			g_string_append_c(out, word_field(word, 10, 1) ? 'b' : 'a');
		else
			g_string_append_c(out, *at);
	}
}

/* Formats atomics, pointer authentication, BTI, and mov of a constant. False for others. */
static bool newer_format(uint32_t word, struct instruction_text *text)
{
	const struct form *form = forms;
	g_autoptr(GString) out = NULL;

	while (!word_is(word, form->mask, form->value))
		if (++form == forms + G_N_ELEMENTS(forms))
			return false;
	out = g_string_new(NULL);
	append_mnemonic(out, form->mnemonic, word);
	g_strlcpy(text->mnemonic, out->str, sizeof(text->mnemonic));
	append_operands(g_string_truncate(out, 0), form->operands, word);
	g_strlcpy(text->operands, out->str, sizeof(text->operands));
	return true;
}

bool decoder_knows(unsigned int machine)
{
	return machine == EM_AARCH64;
}

static bool format(const struct decoder_input *input, struct instruction_text *text)
{
	cs_insn *decoded;
	size_t count;
	csh handle;

	if (input->size < WORD_SIZE || input->address % WORD_SIZE)
		return false;
	if (newer_format(word_at(input->bytes), text))
		return true;
	if (cs_open(CS_ARCH_ARM64, CS_MODE_LITTLE_ENDIAN, &handle) != CS_ERR_OK)
		return false;
	count = cs_disasm(handle, input->bytes, WORD_SIZE, input->address, 1, &decoded);
	if (count) {
		g_strlcpy(text->mnemonic, decoded->mnemonic, sizeof(text->mnemonic));
		g_strlcpy(text->operands, decoded->op_str, sizeof(text->operands));
		cs_free(decoded, count);
	}
	cs_close(&handle);
	return count;
}

/* A whole word, or the bytes before the next one. */
static size_t step_size(const struct decoder_input *input)
{
	return MIN(input->size, WORD_SIZE - input->address % WORD_SIZE);
}

struct instruction decoder_read(const struct decoder_input *input)
{
	if (format(input, &(struct instruction_text){}))
		return word_describe(word_at(input->bytes), input->address);
	return (struct instruction){ input->address, .size = step_size(input),
				     .flow = FLOW_UNDECODABLE };
}

static void format_unknown(const struct decoder_input *input, struct instruction_text *text)
{
	uint8_t bytes[WORD_SIZE] = {};

	memcpy(bytes, input->bytes, step_size(input));
	g_strlcpy(text->mnemonic, step_size(input) == WORD_SIZE ? ".word" : "(bad)",
		  sizeof(text->mnemonic));
	g_snprintf(text->operands, sizeof(text->operands), "0x%0*x", 2 * (int)step_size(input),
		   word_at(bytes));
}

static void append_signed(GString *out, int64_t number, const char *plus)
{
	g_string_append_printf(out, "%s0x%" PRIx64, number < 0 ? "-" : plus, ABS(number));
}

/* capstone prints a target as a bare constant, and drops the sign in ldr x0, [x1], #-8. */
static void reformat_last(const struct decoder_input *input, struct instruction_text *text)
{
	struct instruction instruction = word_describe(word_at(input->bytes), input->address);
	const char *last = strrchr(text->operands, '#') ?: text->operands;
	g_autoptr(GString) out = g_string_new_len(text->operands, last - text->operands);
	struct word_access access;

	if (instruction.reference == REFERENCE_DATA)
		append_signed(g_string_append(out, "."), instruction.target - input->address, "+");
	else if (word_accesses(word_at(input->bytes), &access) && access.advance < 0 &&
		 !access.offset)
		append_signed(g_string_append(out, "#"), access.advance, "");
	else if (!instruction.reference)
		return;
	g_strlcpy(text->operands, out->str, sizeof(text->operands));
}

void decoder_format(const struct decoder_input *input, bool intel G_GNUC_UNUSED,
		    struct instruction_text *text)
{
	if (input->is_data || !format(input, text))
		format_unknown(input, text);
	else
		reformat_last(input, text);
}

/* State for decoder_link(). All instructions are whole words, so an address gives an index. */
struct linking {
	const struct decoder_input *function;
	struct instruction *instructions;
	size_t count;
	bool *joins; /* some jump leads to this instruction */
	uint32_t pages;
	/* Masks of the registers that hold a page, or what was loaded from one. */
	uint32_t pointers;
	uint64_t addresses[WORD_REGISTER_COUNT]; /* that page, or where it was loaded from */
	bool has_table;				 /* a jump leads to places that are not known */
};

static uint32_t word_of(const struct linking *linking, size_t index)
{
	return word_at(linking->function->bytes + index * WORD_SIZE);
}

static size_t index_of(const struct linking *linking, uint64_t address)
{
	return MIN((address - linking->function->address) / WORD_SIZE, linking->count);
}

/* A literal pool follows the code that loads from it, so its words are never decoded first. */
static void find_pools_and_joins(struct linking *linking)
{
	for (size_t i = 0; i < linking->count; i++) {
		const struct instruction *instruction = &linking->instructions[i];
		size_t to = index_of(linking, instruction->target);
		size_t words = word_literal_size(word_of(linking, i)) / WORD_SIZE;

		if (instruction->reference == REFERENCE_CODE)
			linking->joins[to] = true;
		if (instruction->reference != REFERENCE_DATA)
			continue;
		for (size_t at = to; at < MIN(to + words, linking->count) && !linking->joins[at];
		     at++)
			linking->instructions[at] =
				(struct instruction){ linking->instructions[at].address,
						      .size = WORD_SIZE, .flow = FLOW_UNDECODABLE };
	}
}

static bool is_indirect(uint32_t word)
{
	return word_is(word, 0xfedff000, 0xd61f0000); /* br, blr */
}

static void link_one(struct linking *linking, struct instruction *instruction, uint32_t word)
{
	unsigned int from = WORD_RN(word), to = WORD_RD(word);
	struct word_access access;
	int64_t low = 0;
	bool accesses = word_accesses(word, &access) && access.count == 1;
	bool completes = linking->pages >> from & 1 && (accesses || word_adds(word, &low));
	bool follows = linking->pointers >> from & 1 && is_indirect(word);

	if (completes || follows) {
		instruction->reference = REFERENCE_DATA;
		instruction->target = linking->addresses[from] + (follows    ? 0
								  : accesses ? access.offset
									     : low);
	}
	linking->has_table |= instruction->flow == FLOW_JUMP && !instruction->reference;
	linking->pages &= ~word_clobbers(word);
	linking->pointers &= ~word_clobbers(word);
	if (to == WORD_SP)
		return;
	if (instruction->reference == REFERENCE_PAGE)
		linking->pages |= 1U << to;
	else if (completes && accesses && access.loads && !access.vector && access.size == 8)
		linking->pointers |= 1U << to;
	else
		return;
	linking->addresses[to] = instruction->target;
}

/* Registers are followed only along code that has one way in. */
static void link_all(struct linking *linking)
{
	for (size_t i = 0; i < linking->count; i++) {
		struct instruction *instruction = &linking->instructions[i];
		uint32_t word = word_of(linking, i);
		bool after_b = i && word_is(word_of(linking, i - 1), 0xfc000000, 0x14000000);

		if (linking->joins[i] || after_b || instruction->flow == FLOW_UNDECODABLE)
			linking->pages = linking->pointers = 0;
		if (instruction->flow != FLOW_UNDECODABLE)
			link_one(linking, instruction, word);
	}
	/*
	 * The cases of a jump table are jump targets too, and each may load another function to
	 * call.
	 */
	for (size_t i = 0; linking->has_table && i < linking->count; i++) {
		if (is_indirect(word_of(linking, i))) {
			linking->instructions[i].reference = REFERENCE_NONE;
			linking->instructions[i].target = 0;
		}
	}
}

void decoder_link(const struct decoder_input *function, struct instruction *instructions,
		  size_t count)
{
	g_autofree bool *joins = g_new0(bool, count + 1);
	struct linking linking = { function, instructions, function->size / WORD_SIZE,
				   .joins = joins };

	if (function->address % WORD_SIZE)
		return;
	find_pools_and_joins(&linking);
	link_all(&linking);
}
