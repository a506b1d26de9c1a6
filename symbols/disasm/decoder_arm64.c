/* capstone only spells. Where an instruction leads comes from its bits. */
#include <capstone/capstone.h>
#include <elf.h>
#include <glib.h>
#include <inttypes.h>

#include "symbols/core/instruction_arm64.h"
#include "symbols/disasm/decoder.h"
#include "symbols/disasm/newer_arm64.h"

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

/* capstone gives a target as a bare constant, and the last of ldr x0, [x1], #-8 without a sign. */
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

/* One function of whole words, so an index follows from an address. */
struct linking {
	const struct decoder_input *function;
	struct instruction *instructions;
	size_t count;
	bool *joins; /* some jump leads to this instruction */
	uint32_t pages;
	uint32_t
		pointers; /* masks of the registers that hold a page, or what was loaded from one */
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

/* A pool follows the code that loads from it, so its words are never taken for loads or jumps. */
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
	/* A table's cases are joins too, and each may bring another function to call. */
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
