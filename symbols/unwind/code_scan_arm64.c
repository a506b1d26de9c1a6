/* What an A64 instruction does to sp, x29, x30 and the flow. */
#include "symbols/core/instruction_arm64.h"
#include "symbols/unwind/code_scan.h"

#define WORD_LINK 30

#define NOP 0xd503201f
#define MOV_X8_SIGRETURN 0xd2801168
#define MOV_X8_EXIT 0xd2800ba8
#define SVC 0xd4000001

static enum scan_register data_register(unsigned int number)
{
	return number == WORD_FP ? SCAN_FP : number == WORD_LINK ? SCAN_LINK : SCAN_OTHER;
}

static enum scan_register address_register(unsigned int number)
{
	return number == WORD_SP ? SCAN_SP : data_register(number);
}

static bool accesses_words(uint32_t word, struct word_access *access)
{
	return word_accesses(word, access) && !access->vector && access->size == sizeof(uint64_t);
}

static enum scan_flow flow_of(uint32_t word, const struct instruction *described)
{
	if (described->flow == FLOW_CALL)
		return SCAN_CALL;
	if (described->flow == FLOW_RETURN)
		return SCAN_RETURN;
	if (described->flow == FLOW_JUMP && !described->reference)
		return SCAN_JUMP_INDIRECT;
	if (described->flow == FLOW_JUMP)
		return word_is(word, 0xfc000000, 0x14000000) ? SCAN_JUMP : SCAN_BRANCH;
	/* udf, brk */
	return word >> 16 == 0 || word_is(word, 0xffe0001f, 0xd4200000) ? SCAN_STOP : SCAN_NEXT;
}

static void add_access(struct scan_instruction *instruction, const struct word_access *access)
{
	enum scan_register base = address_register(access->base);
	/* A load may overwrite its own base register, so that one is loaded last. */
	bool reversed = access->count == 2 && access->registers[0] == access->base;

	for (unsigned int done = 0; done < access->count; done++) {
		unsigned int i = reversed ? 1 - done : done;

		scan_instruction_add(instruction, access->loads ? SCAN_LOAD : SCAN_STORE,
				     data_register(access->registers[i]),
				     access->size == sizeof(uint64_t) ? base : SCAN_OTHER,
				     access->offset + (int64_t)i * access->size);
	}
}

static void add_clobbers(struct scan_instruction *instruction, uint32_t word)
{
	uint32_t mask = word_clobbers(word);

	/* Hints at most sign x30. System calls and floating-point arithmetic keep all three. */
	if (word_is(word, 0xfffff01f, NOP) || word == SVC || word_is(word, 0x0e000000, 0x0e000000))
		return;
	/*
	 * A nearly full mask means unknown. Exclusive, atomic and vector accesses name what they
	 * load.
	 */
	if (__builtin_popcount(mask) > 3)
		mask = word_field(word, 26, 1) ? 0 : 1U << WORD_RD(word) & ~(1U << WORD_SP);
	for (unsigned int number = WORD_FP; number <= WORD_SP; number++)
		if (mask >> number & 1)
			scan_instruction_add(instruction, SCAN_ADD, address_register(number),
					     SCAN_OTHER, 0);
}

static void add_effects(struct scan_instruction *instruction, uint32_t word)
{
	struct word_access access;
	int64_t constant;

	if (word_adds(word, &constant)) {
		scan_instruction_add(instruction, SCAN_ADD, address_register(WORD_RD(word)),
				     address_register(WORD_RN(word)), constant);
	} else if (word_accesses(word, &access)) {
		enum scan_register base = address_register(access.base);

		instruction->uses_fp = base == SCAN_FP;
		if (!access.vector)
			add_access(instruction, &access);
		if (access.advance)
			scan_instruction_add(instruction, SCAN_ADD, base, base, access.advance);
	} else {
		add_clobbers(instruction, word);
	}
}

static void read_instruction(struct scanned_code code, struct scan_instruction *instruction)
{
	uint32_t word = code.size >= WORD_SIZE ? word_at(code.bytes) : 0;
	struct instruction described = word_describe(word, code.address);

	instruction->size = WORD_SIZE;
	instruction->flow = flow_of(word, &described);
	instruction->target = described.target;
	instruction->between_functions = word == NOP;
	if ((word == MOV_X8_SIGRETURN || word == MOV_X8_EXIT) && code.size >= 2 * WORD_SIZE &&
	    word_at(code.bytes + WORD_SIZE) == SVC)
		instruction->flow =
			word == MOV_X8_EXIT ? SCAN_EXIT_THREAD : SCAN_RETURN_FROM_SIGNAL;
	if (instruction->flow == SCAN_NEXT)
		add_effects(instruction, word);
}

const struct instruction_set code_scan_arm64 = { true, read_instruction };

bool code_scan_arm64_lacks_record(struct scanned_code function)
{
	bool stores_pair = false;

	for (uint64_t at = 0; at + WORD_SIZE <= function.size; at += WORD_SIZE) {
		uint32_t word = word_at(function.bytes + at);
		struct word_access access;
		int64_t offset;

		if (WORD_RD(word) != WORD_FP || WORD_RN(word) != WORD_SP)
			continue;
		if (word_adds(word, &offset))
			return false;
		stores_pair |= accesses_words(word, &access) && !access.loads &&
			       access.count == 2 && access.registers[1] == WORD_LINK;
	}
	return stores_pair;
}
