#include "symbols/runtime/machinery/code_references.h"

#include <elf.h>
#include <string.h>

enum {
	OPCODE_ESCAPE = 0x0f,
	OPCODE_JCC = 0x80, /* after the escape, plus a condition */
	OPCODE_LOAD = 0x8b,
	OPCODE_LEA = 0x8d,
	OPCODE_MOV_IMMEDIATE = 0xb8, /* plus a register */
	OPCODE_STORE_IMMEDIATE = 0xc7,
	OPCODE_CALL = 0xe8,
	OPCODE_JMP = 0xe9,
	OPCODE_INDIRECT = 0xff,
};

const unsigned int code_references_machine = EM_X86_64;

static bool is_rip_relative(uint8_t modrm)
{
	return (modrm & 0xc7) == 0x05;
}

/* Of the ModRM byte, and the SIB byte and displacement that follow it. */
static size_t operand_size(uint8_t modrm)
{
	static const uint8_t displacements[] = { 0, 1, 4, 0 };
	unsigned int mode = modrm >> 6;

	return is_rip_relative(modrm) ? 5
				      : 1 + (mode != 3 && (modrm & 7) == 4) + displacements[mode];
}

/* Where the 32-bit operand of the instruction at `code` is, or 0 if it is of no interest. */
static size_t find_operand(const uint8_t *code, enum code_reference *kind, bool *absolute)
{
	switch (code[0]) {
	case OPCODE_CALL:
		*kind = CODE_CALLS;
		return 1;
	case OPCODE_JMP:
		*kind = CODE_JUMPS_TO;
		return 1;
	case OPCODE_ESCAPE:
		*kind = CODE_JUMPS_TO;
		return (code[1] & 0xf0) == OPCODE_JCC ? 2 : 0;
	case OPCODE_LEA:
		return is_rip_relative(code[1]) ? 2 : 0;
	case OPCODE_LOAD:
	case OPCODE_INDIRECT:
		*kind = CODE_READS_POINTER;
		return is_rip_relative(code[1]) ? 2 : 0;
	case OPCODE_MOV_IMMEDIATE ... OPCODE_MOV_IMMEDIATE + 7:
		*absolute = true;
		return 1;
	case OPCODE_STORE_IMMEDIATE:
		*absolute = true;
		return 1 + operand_size(code[1]);
	default:
		return 0;
	}
}

void code_references_scan(struct code_scanner *scanner, const uint8_t *code, size_t size,
			  uint64_t address)
{
	int32_t operand;

	for (size_t i = 0; i + sizeof(operand) < size; i++) {
		enum code_reference kind = CODE_TAKES_ADDRESS;
		bool absolute = false;
		size_t at = find_operand(code + i, &kind, &absolute),
		       end = i + at + sizeof(operand);

		if (!at || end > size || (absolute && !scanner->has_absolute_addresses))
			continue;
		memcpy(&operand, code + i + at, sizeof(operand));
		scanner->visit(scanner, kind, (absolute ? 0 : address + end) + operand);
	}
}
