#include "symbols/runtime/v8/return_place.h"

#include <stdatomic.h>

#include "symbols/unwind/unwind_rule.h"

#define PROLOGUE_BYTES_MAX 160
#define EPILOGUE_INSTRUCTIONS_MAX 10
#define EPILOGUE_BYTES_MAX 48

/* A place is cached in a byte. */
#define INDEX_LIMIT 32

#ifdef __aarch64__
static const uint8_t frame_exit[] = { 0xfd, 0x7b, 0xc1, 0xa8 }; /* ldp x29, x30, [sp], #16 */
#else
static const uint8_t frame_exit[] = { 0x48, 0x8b, 0xe5, 0x5d }; /* mov %rbp, %rsp; pop %rbp */
#endif

static const struct return_place in_record = { .kind = RETURN_IN_RECORD };
static const struct return_place in_link = { RETURN_IN_REGISTER, ARCH_RETURN };

static struct scan_instruction instruction_at(const struct scanned_code *code, uint64_t address)
{
	struct scanned_code rest = scanned_code_find(code, 1, address);
	struct scan_instruction instruction = { .flow = SCAN_STOP };

	if (rest.size)
		CODE_SCAN_NATIVE.read(rest, &instruction);
	return instruction;
}

static bool has_effect(const struct scan_instruction *instruction, enum scan_action action,
		       enum scan_register target)
{
	for (unsigned int i = 0; i < instruction->effect_count; i++)
		if (instruction->effects[i].action == action &&
		    instruction->effects[i].target == target)
			return true;
	return false;
}

/*
 * Baseline code has a builtin build its frame. Code that is entered from a running loop starts with
 * a call that aborts, and uses the frame that it finds.
 */
static struct return_place place_in_prologue(const struct scanned_code *code, uint64_t pc)
{
	struct return_place place = { .kind = RETURN_ON_STACK };

	for (uint64_t address = code->address; address < pc;) {
		struct scan_instruction instruction = instruction_at(code, address);

		if (instruction.flow == SCAN_STOP || instruction.flow == SCAN_CALL ||
		    has_effect(&instruction, SCAN_ADD, SCAN_FP))
			return in_record;
		place.index |= has_effect(&instruction, SCAN_STORE, SCAN_FP);
		address += instruction.size;
	}
	return ARCH_HAS_LINK_REGISTER ? in_link : place;
}

/* The DWARF number of the register, if the x86-64 instruction pushes one; or -1. */
static int pushed_register(const uint8_t *bytes, unsigned int size)
{
	static const uint8_t numbers[] = { 0, 2, 1, 3, 7, 6, 4, 5 };
	unsigned int low = bytes[size - 1] - 0x50;

	if (low >= G_N_ELEMENTS(numbers))
		return -1;
	return size == 1 ? numbers[low] : size == 2 && bytes[0] == 0x41 ? 8 + (int)low : -1;
}

/*
 * Follows code that returns without touching the frame pointer. To drop a varying number of
 * arguments, x86-64 code pops the return address, moves the stack pointer and pushes it back.
 */
static struct return_place place_in_epilogue(const struct scanned_code *code, uint64_t address)
{
	struct return_place place = { .kind = RETURN_ON_STACK };
	bool popped = false;

	for (int count = 0; count < EPILOGUE_INSTRUCTIONS_MAX; count++) {
		struct scan_instruction instruction = instruction_at(code, address);
		int pushed;

		if (instruction.flow == SCAN_RETURN)
			return ARCH_HAS_LINK_REGISTER ? in_link : place;
		if ((instruction.flow != SCAN_NEXT && instruction.flow != SCAN_BRANCH) ||
		    has_effect(&instruction, SCAN_LOAD, SCAN_FP))
			break;
		popped |= has_effect(&instruction, SCAN_LOAD, SCAN_OTHER) &&
			  has_effect(&instruction, SCAN_ADD, SCAN_SP);
		pushed = pushed_register(code->bytes + (address - code->address), instruction.size);
		if (pushed >= 0 && !popped)
			place = (struct return_place){ RETURN_IN_REGISTER, pushed };
		address += instruction.size;
	}
	return in_record;
}

struct return_place return_place_in_compiled(const struct scanned_code *code, uint64_t pc)
{
	uint64_t offset = pc - code->address, behind = MIN(offset, EPILOGUE_BYTES_MAX);

	if (offset >= code->size)
		return in_record;
	if (memmem(code->bytes + offset - behind, behind, frame_exit, sizeof(frame_exit)))
		return place_in_epilogue(code, pc);
	return offset < PROLOGUE_BYTES_MAX ? place_in_prologue(code, pc) : in_record;
}

static struct return_place scan_builtin(const struct scanned_code *code, uint64_t address)
{
	struct scanned_frame frame = code_scan(&CODE_SCAN_NATIVE, code, 1, address, false);
	unsigned int index = (frame.cfa_offset + frame.return_offset) / WORD;
	struct return_place place;

	if (frame.result == SCAN_PROVED || frame.result == SCAN_LIKELY) {
		/* What is about to pop the frame pointer has it still pointing to the record. */
		if (frame.from_fp || frame.fp_offset || index >= INDEX_LIMIT)
			return in_record;
		return (struct return_place){ frame.result == SCAN_PROVED ? RETURN_ON_STACK
									  : RETURN_MAYBE_ON_STACK,
					      index };
	}
	place = place_in_epilogue(code, address);
	if (place.kind == RETURN_IN_RECORD && frame.result == SCAN_FP_UNUSED)
		place.kind = RETURN_LOST;
	return place;
}

struct return_place return_place_in_builtin(const struct builtins *builtins, uint64_t address)
{
	_Atomic uint8_t *slot = &builtins->places[address - builtins->code.address];
	uint8_t cached = atomic_load_explicit(slot, memory_order_relaxed);
	struct return_place place = { cached / INDEX_LIMIT, cached % INDEX_LIMIT };

	if (cached)
		return place;
	place = scan_builtin(&builtins->code, address);
	atomic_store_explicit(slot, place.kind * INDEX_LIMIT + place.index, memory_order_relaxed);
	return place;
}
