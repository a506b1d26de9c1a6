#include <Zydis/Zydis.h>
#include <elf.h>
#include <string.h>

#include "symbols/probe/probe_arch.h"

enum {
	AX,
	DX,
	CX,
	BX,
	SI,
	DI,
	BP,
	SP,
	R8,
	R9,
	REGISTER_COUNT = 16
};

static const char *const registers[REGISTER_COUNT] = {
	"%ax", "%dx", "%cx",  "%bx",  "%si",  "%di",  "%bp",  "%sp",
	"%r8", "%r9", "%r10", "%r11", "%r12", "%r13", "%r14", "%r15",
};

const struct probe_arch probe_arch = {
	.machine = EM_X86_64,
	.registers = registers,
	.register_count = REGISTER_COUNT,
	.argument_registers = 1 << DI | 1 << SI | 1 << DX | 1 << CX | 1 << R8 | 1 << R9,
	.argument_names = "%di, %si, %dx, %cx, %r8 and %r9",
	.stack_pointer = SP,
	.entry_cfa = 8,
	.got_relocation = R_X86_64_GLOB_DAT,
};

/* What a register holds, some way into a prologue. */
struct content {
	enum {
		UNKNOWN,
		ARGUMENT,
		FRAME_ADDRESS
	} kind;
	unsigned int size;
	/* For an argument, where it was on entry. For an address, its offset from the CFA. */
	struct probe_home home;
};

struct step {
	ZydisDecodedInstruction instruction;
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
};

static bool decode_step(const uint8_t *code, size_t size, struct step *step)
{
	ZydisDecoder decoder;

	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	return ZYAN_SUCCESS(
		ZydisDecoderDecodeFull(&decoder, code, size, &step->instruction, step->operands));
}

/* -1 for all but the general registers. */
static int number_of(ZydisRegister part)
{
	static const int first[] = { AX, CX, DX, BX, SP, BP, SI, DI };
	int id = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, part) -
		 ZYDIS_REGISTER_RAX;

	if (id < 0 || id >= REGISTER_COUNT)
		return -1;
	return id < R8 ? first[id] : id;
}

/* A memory operand's offset from `base`, which may be PROBE_CFA. */
static bool offset_from(const struct content *held, const ZydisDecodedOperand *operand, int base,
			int64_t *offset)
{
	int own = operand->type == ZYDIS_OPERAND_TYPE_MEMORY ? number_of(operand->mem.base) : -1;

	if (own < 0 || operand->mem.index || operand->mem.type != ZYDIS_MEMOP_TYPE_MEM ||
	    operand->visibility != ZYDIS_OPERAND_VISIBILITY_EXPLICIT)
		return false;
	*offset = operand->mem.disp.value + (base == PROBE_CFA ? held[own].home.offset : 0);
	return base == PROBE_CFA ? held[own].kind == FRAME_ADDRESS : own == base;
}

static struct content content_of(const struct content *held, const ZydisDecodedOperand *operand)
{
	struct content content = {};
	int64_t offset;

	if (offset_from(held, operand, PROBE_CFA, &offset) && offset >= 0)
		content = (struct content){ ARGUMENT, 8, { PROBE_CFA, true, offset } };
	else if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER &&
		 number_of(operand->reg.value) >= 0 &&
		 (operand->reg.value < ZYDIS_REGISTER_AH || operand->reg.value > ZYDIS_REGISTER_BH))
		content = held[number_of(operand->reg.value)];
	content.size = MIN(content.size, operand->size / 8U);
	return content;
}

/* What the instruction leaves in its first operand. */
static struct content result_of(const struct content *held, const struct step *step)
{
	const ZydisDecodedOperand *source = &step->operands[1];
	bool immediate = source->type == ZYDIS_OPERAND_TYPE_IMMEDIATE;
	struct content target = content_of(held, &step->operands[0]);

	switch (step->instruction.mnemonic) {
	case ZYDIS_MNEMONIC_MOV:
	case ZYDIS_MNEMONIC_MOVZX:
	case ZYDIS_MNEMONIC_MOVSX:
		return content_of(held, source);
	case ZYDIS_MNEMONIC_AND: /* clang does this to a bool */
		return immediate && source->imm.value.u == 1 && target.size == 1
			       ? target
			       : (struct content){};
	case ZYDIS_MNEMONIC_SUB:
		target.home.offset -= source->imm.value.s;
		return immediate && target.kind == FRAME_ADDRESS ? target : (struct content){};
	default:
		return (struct content){};
	}
}

static void advance(struct content *held, const struct step *step)
{
	struct content result = result_of(held, step);

	if (step->instruction.mnemonic == ZYDIS_MNEMONIC_PUSH) {
		held[SP].home.offset -= 8;
		return;
	}
	for (int i = 0; i < step->instruction.operand_count; i++) {
		const ZydisDecodedOperand *operand = &step->operands[i];

		if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER &&
		    operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE &&
		    number_of(operand->reg.value) >= 0)
			held[number_of(operand->reg.value)] = i ? (struct content){} : result;
	}
}

/* The first use of the slot decides what it stands for. */
static bool uses_slot(const struct content *held, const struct step *step, struct probe_home slot,
		      struct content *content)
{
	for (int i = 0; i < step->instruction.operand_count_visible; i++) {
		const ZydisDecodedOperand *operand = &step->operands[i];
		int64_t offset;

		if (!offset_from(held, operand, slot.base, &offset) ||
		    (uint64_t)slot.offset - offset >= operand->size / 8U)
			continue;
		*content = content_of(held, operand);
		if (content->kind == UNKNOWN && !i)
			*content = result_of(held, step);
		if (offset != slot.offset)
			content->kind = UNKNOWN;
		return true;
	}
	return false;
}

bool probe_arch_trace_slot(GBytes *code, struct probe_home slot, uint64_t size,
			   struct probe_home *origin)
{
	struct content held[REGISTER_COUNT] = {}, found = {};
	size_t length, at = 0;
	const uint8_t *bytes = g_bytes_get_data(code, &length);
	struct step step;

	for (int i = 0; i < REGISTER_COUNT; i++)
		if (probe_arch.argument_registers >> i & 1)
			held[i] = (struct content){ ARGUMENT, 8, { .base = i } };
	held[SP] = (struct content){ FRAME_ADDRESS, 8, { .offset = -probe_arch.entry_cfa } };
	while (decode_step(bytes + at, length - at, &step) && !step.instruction.meta.branch_type &&
	       !uses_slot(held, &step, slot, &found)) {
		advance(held, &step);
		at += step.instruction.length;
	}
	/* A slot in the caller's frame needs no filling. */
	if (slot.base == BP && held[BP].kind == FRAME_ADDRESS &&
	    slot.offset >= -held[BP].home.offset)
		found = (struct content){ ARGUMENT,
					  size,
					  { PROBE_CFA, true, slot.offset + held[BP].home.offset } };
	*origin = found.home;
	return found.kind == ARGUMENT && found.size >= size;
}

size_t probe_arch_guard_size(GBytes *code)
{
	static const uint8_t endbr64[] = { 0xf3, 0x0f, 0x1e, 0xfa };
	size_t size;
	const uint8_t *bytes = g_bytes_get_data(code, &size);

	return size >= sizeof(endbr64) && !memcmp(bytes, endbr64, sizeof(endbr64)) ? sizeof(endbr64)
										   : 0;
}

bool probe_arch_can_step(const uint8_t *code, size_t size, size_t at)
{
	/* Some kernels mistake the opcode after a VEX or EVEX prefix for a jump or a nop. */
	static const uint8_t vector[] = { 0xc4, 0xc5, 0x62 };
	/* The prefixes es, cs, ss, ds and lock; int3, int and hlt. A probe there never fires. */
	static const uint8_t refused[] = { 0x26, 0x2e, 0x36, 0x3e, 0xf0, 0xcc, 0xcd, 0xf4 };
	static const uint8_t harmless[] = { 0x66, 0x67, 0xf2, 0xf3, 0x64, 0x65 };

	while (at < size && memchr(harmless, code[at], sizeof(harmless)))
		at++;
	return at < size && !memchr(vector, code[at], sizeof(vector)) &&
	       !memchr(refused, code[at], sizeof(refused));
}

static bool is_register(const struct step *step, int operand)
{
	return step->operands[operand].type == ZYDIS_OPERAND_TYPE_REGISTER;
}

bool probe_arch_is_emulated(const uint8_t *code, size_t size)
{
	struct step step;

	if (!decode_step(code, size, &step))
		return false;
	if (step.instruction.mnemonic == ZYDIS_MNEMONIC_PUSH)
		return is_register(&step, 0);
	return code[0] == 0x90 || (step.instruction.meta.branch_type &&
				   step.operands[0].type == ZYDIS_OPERAND_TYPE_IMMEDIATE &&
				   step.operands[0].imm.is_relative);
}

bool probe_arch_falls_through(const uint8_t *code, size_t size)
{
	struct step step;

	if (!decode_step(code, size, &step))
		return true;
	switch (step.instruction.mnemonic) {
	case ZYDIS_MNEMONIC_JMP:
	case ZYDIS_MNEMONIC_RET:
	case ZYDIS_MNEMONIC_UD1:
	case ZYDIS_MNEMONIC_UD2:
	case ZYDIS_MNEMONIC_INT3:
	case ZYDIS_MNEMONIC_HLT:
		return false;
	default:
		return true;
	}
}

bool probe_arch_is_table_jump(const uint8_t *code, size_t size)
{
	struct step sum, jump;

	return decode_step(code, size, &sum) && sum.instruction.mnemonic == ZYDIS_MNEMONIC_ADD &&
	       decode_step(code + sum.instruction.length, size - sum.instruction.length, &jump) &&
	       is_register(&sum, 0) && is_register(&sum, 1) && is_register(&jump, 0) &&
	       sum.operands[0].reg.value == jump.operands[0].reg.value;
}
