#include "symbols/runtime/machinery/code_references.h"

#include <elf.h>

#include "symbols/core/instruction_arm64.h"

const unsigned int code_references_machine = EM_AARCH64;

/* An address is built in two steps: adrp gives its page, and an add or a load the rest. */
static void complete_address(struct code_scanner *scanner, const uint64_t *pages, uint32_t word)
{
	uint64_t page = pages[WORD_RN(word)];
	struct word_access access;
	int64_t constant;

	if (!page)
		return;
	if (word_adds(word, &constant))
		scanner->visit(scanner, CODE_TAKES_ADDRESS, page + constant);
	else if (word_accesses(word, &access) && access.loads)
		scanner->visit(scanner, CODE_READS_POINTER, page + access.offset);
}

void code_references_scan(struct code_scanner *scanner, const uint8_t *code, size_t size,
			  uint64_t address)
{
	uint64_t pages[WORD_REGISTER_COUNT] = {};

	for (size_t i = 0; i + WORD_SIZE <= size; i += WORD_SIZE) {
		uint32_t word = word_at(code + i);
		struct instruction instruction = word_describe(word, address + i);

		if (instruction.reference == REFERENCE_CODE)
			scanner->visit(scanner,
				       instruction.flow == FLOW_CALL ? CODE_CALLS : CODE_JUMPS_TO,
				       instruction.target);
		else if (instruction.reference == REFERENCE_DATA)
			scanner->visit(scanner, CODE_TAKES_ADDRESS, instruction.target);
		else if (instruction.reference == REFERENCE_NONE)
			complete_address(scanner, pages, word);
		for (uint32_t changed = word_clobbers(word); changed; changed &= changed - 1)
			pages[__builtin_ctz(changed)] = 0;
		if (instruction.reference == REFERENCE_PAGE)
			pages[WORD_RD(word)] = instruction.target;
	}
}
