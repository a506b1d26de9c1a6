/* What an x86-64 instruction does to the stack pointer, the frame pointer and the flow. */
#include <Zydis/Zydis.h>
#include <string.h>

#include "symbols/unwind/code_scan.h"

#define WORD 8

/* mov $SYS_rt_sigreturn, %rax; syscall */
static const uint8_t sigreturn[] = { 0x48, 0xc7, 0xc0, 0x0f, 0, 0, 0, 0x0f, 0x05 };

/* mov %eax, %edi; xor %eax, %eax; mov $SYS_exit, %al; syscall */
static const uint8_t exit_thread[] = { 0x89, 0xc7, 0x31, 0xc0, 0xb0, 0x3c, 0x0f, 0x05 };

static enum scan_register register_of(ZydisRegister name)
{
	return name == ZYDIS_REGISTER_RSP   ? SCAN_SP
	       : name == ZYDIS_REGISTER_RBP ? SCAN_FP
					    : SCAN_OTHER;
}

static enum scan_register whole_register(const ZydisDecodedOperand *operand)
{
	return operand->type == ZYDIS_OPERAND_TYPE_REGISTER ? register_of(operand->reg.value)
							    : SCAN_OTHER;
}

static enum scan_register base_register(const ZydisDecodedOperand *operand)
{
	return operand->type == ZYDIS_OPERAND_TYPE_MEMORY && !operand->mem.index
		       ? register_of(operand->mem.base)
		       : SCAN_OTHER;
}

static enum scan_flow flow_of(const ZydisDecodedInstruction *whole, bool direct)
{
	switch (whole->mnemonic) {
	case ZYDIS_MNEMONIC_RET:
		return SCAN_RETURN;
	case ZYDIS_MNEMONIC_CALL:
		return SCAN_CALL;
	case ZYDIS_MNEMONIC_JMP:
		return direct ? SCAN_JUMP : SCAN_JUMP_INDIRECT;
	case ZYDIS_MNEMONIC_HLT:
	case ZYDIS_MNEMONIC_INT3:
	case ZYDIS_MNEMONIC_UD0:
	case ZYDIS_MNEMONIC_UD1:
	case ZYDIS_MNEMONIC_UD2:
		return SCAN_STOP;
	default:
		return direct ? SCAN_BRANCH : SCAN_NEXT;
	}
}

/* x86 has no link register, so SCAN_LINK is free to carry a word from memory to memory. */
static void add_push(struct scan_instruction *instruction, const ZydisDecodedOperand *from)
{
	enum scan_register source = whole_register(from) == SCAN_FP ? SCAN_FP : SCAN_OTHER;

	if (from->visibility == ZYDIS_OPERAND_VISIBILITY_EXPLICIT &&
	    base_register(from) == SCAN_SP) {
		source = SCAN_LINK;
		scan_instruction_add(instruction, SCAN_LOAD, source, SCAN_SP, from->mem.disp.value);
	}
	scan_instruction_add(instruction, SCAN_ADD, SCAN_SP, SCAN_SP, -WORD);
	scan_instruction_add(instruction, SCAN_STORE, source, SCAN_SP, 0);
}

static void add_pop(struct scan_instruction *instruction, enum scan_register target)
{
	scan_instruction_add(instruction, SCAN_LOAD, target, SCAN_SP, 0);
	scan_instruction_add(instruction, SCAN_ADD, SCAN_SP, SCAN_SP, WORD);
}

static void add_move(struct scan_instruction *instruction, const ZydisDecodedOperand *to,
		     const ZydisDecodedOperand *from)
{
	if (to->type == ZYDIS_OPERAND_TYPE_MEMORY)
		scan_instruction_add(instruction, SCAN_STORE, whole_register(from),
				     base_register(to), to->mem.disp.value);
	else if (from->type == ZYDIS_OPERAND_TYPE_MEMORY)
		scan_instruction_add(instruction, SCAN_LOAD, whole_register(to),
				     base_register(from), from->mem.disp.value);
	else
		scan_instruction_add(instruction, SCAN_ADD, whole_register(to),
				     whole_register(from), 0);
}

/* False if it is none of the instructions that frames are built with. */
static bool add_effects(struct scan_instruction *instruction, const ZydisDecodedInstruction *whole,
			const ZydisDecodedOperand *operands)
{
	const ZydisDecodedOperand *to = &operands[0], *from = &operands[1];

	if (whole->operand_width != 64)
		return false;
	switch (whole->mnemonic) {
	case ZYDIS_MNEMONIC_PUSH:
	case ZYDIS_MNEMONIC_PUSHFQ:
		add_push(instruction, to);
		return true;
	case ZYDIS_MNEMONIC_POP:
		add_pop(instruction, whole_register(to));
		return true;
	case ZYDIS_MNEMONIC_POPFQ:
		add_pop(instruction, SCAN_OTHER);
		return true;
	case ZYDIS_MNEMONIC_LEAVE:
		scan_instruction_add(instruction, SCAN_ADD, SCAN_SP, SCAN_FP, 0);
		add_pop(instruction, SCAN_FP);
		return true;
	case ZYDIS_MNEMONIC_MOV:
		add_move(instruction, to, from);
		return true;
	case ZYDIS_MNEMONIC_LEA:
		scan_instruction_add(instruction, SCAN_ADD, whole_register(to), base_register(from),
				     from->mem.disp.value);
		return true;
	case ZYDIS_MNEMONIC_ADD:
	case ZYDIS_MNEMONIC_SUB:
		if (from->type != ZYDIS_OPERAND_TYPE_IMMEDIATE)
			return false;
		scan_instruction_add(instruction, SCAN_ADD, whole_register(to), whole_register(to),
				     whole->mnemonic == ZYDIS_MNEMONIC_ADD ? from->imm.value.s
									   : -from->imm.value.s);
		return true;
	default:
		return false;
	}
}

static void add_clobbers(struct scan_instruction *instruction, const ZydisDecodedInstruction *whole,
			 const ZydisDecodedOperand *operands)
{
	bool written[SCAN_OTHER + 1] = {};

	for (unsigned int i = 0; i < whole->operand_count; i++)
		if (operands[i].type == ZYDIS_OPERAND_TYPE_REGISTER &&
		    operands[i].actions & ZYDIS_OPERAND_ACTION_MASK_WRITE)
			written[register_of(ZydisRegisterGetLargestEnclosing(
				ZYDIS_MACHINE_MODE_LONG_64, operands[i].reg.value))] = true;
	for (enum scan_register number = SCAN_SP; number <= SCAN_FP; number++)
		if (written[number])
			scan_instruction_add(instruction, SCAN_ADD, number, SCAN_OTHER, 0);
}

/* In every field that names a register, rsp and rbp are 4 and 5. */
static bool may_name_frame(unsigned int field)
{
	return (field & 6) == 4;
}

/* Decoding operands takes most of the time, and few instructions need it. */
static bool may_touch_frame(const ZydisDecodedInstruction *whole)
{
	if (whole->meta.category == ZYDIS_CATEGORY_PUSH ||
	    whole->meta.category == ZYDIS_CATEGORY_POP || whole->mnemonic == ZYDIS_MNEMONIC_LEAVE ||
	    whole->mnemonic == ZYDIS_MNEMONIC_ENTER ||
	    whole->encoding != ZYDIS_INSTRUCTION_ENCODING_LEGACY)
		return true;
	if (whole->attributes & ZYDIS_ATTRIB_HAS_MODRM)
		return may_name_frame(whole->raw.modrm.reg) || may_name_frame(whole->raw.modrm.rm);
	return may_name_frame(whole->opcode);
}

static void read_instruction(struct scanned_code code, struct scan_instruction *instruction)
{
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
	ZydisDecodedInstruction whole;
	ZydisDecoderContext context;
	ZydisDecoder decoder;

	instruction->flow = SCAN_RETURN_FROM_SIGNAL;
	if (code.size >= sizeof(sigreturn) && !memcmp(code.bytes, sigreturn, sizeof(sigreturn)))
		return;
	instruction->flow = SCAN_EXIT_THREAD;
	if (code.size >= sizeof(exit_thread) &&
	    !memcmp(code.bytes, exit_thread, sizeof(exit_thread)))
		return;
	instruction->flow = SCAN_STOP;
	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	if (!ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(&decoder, &context, code.bytes, code.size,
							&whole)))
		return;
	instruction->size = whole.length;
	instruction->flow = flow_of(&whole, whole.raw.imm[0].is_relative);
	instruction->target = code.address + whole.length + whole.raw.imm[0].value.u;
	instruction->between_functions =
		whole.mnemonic == ZYDIS_MNEMONIC_NOP || whole.mnemonic == ZYDIS_MNEMONIC_ENDBR64;
	if (!may_touch_frame(&whole) ||
	    !ZYAN_SUCCESS(ZydisDecoderDecodeOperands(&decoder, &context, &whole, operands,
						     ZYDIS_MAX_OPERAND_COUNT)))
		return;
	for (unsigned int i = 0; i < whole.operand_count_visible; i++)
		instruction->uses_fp |= operands[i].type == ZYDIS_OPERAND_TYPE_MEMORY &&
					operands[i].mem.base == ZYDIS_REGISTER_RBP;
	if (instruction->flow == SCAN_NEXT && !add_effects(instruction, &whole, operands))
		add_clobbers(instruction, &whole, operands);
}

const struct instruction_set code_scan_x86_64 = { false, read_instruction };
