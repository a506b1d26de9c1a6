#include "symbols/unwind/rule.h"

#include <dwarf.h>
#include <glib.h>

#include "symbols/arch.h"

enum whereabouts {
	UNDEFINED,
	UNCHANGED,
	ON_STACK,
	ELSEWHERE,
};

static enum whereabouts find_register(Dwarf_Frame *frame, int number, int64_t *offset)
{
	Dwarf_Op memory[3], *ops;
	size_t count;

	if (dwarf_frame_register(frame, number, memory, &ops, &count))
		return ELSEWHERE;
	if (!count)
		return ops ? UNDEFINED : UNCHANGED;
	if (count != 2 || ops[0].atom != DW_OP_call_frame_cfa || ops[1].atom != DW_OP_plus_uconst)
		return ELSEWHERE;
	*offset = (int64_t)ops[1].number;
	return ON_STACK;
}

/* GNU ld's expression for a PLT depends on the address alone, so here it is a constant. */
static bool evaluate_plt(const Dwarf_Op *ops, size_t count, uint64_t address, int64_t *offset)
{
	static const uint8_t atoms[] = {
		DW_OP_breg0 + ARCH_SP,
		DW_OP_breg0 + ARCH_PC,
		DW_OP_lit15,
		DW_OP_and,
		0,
		DW_OP_ge,
		DW_OP_lit3,
		DW_OP_shl,
		DW_OP_plus,
	};
	uint64_t pushed_from;

	if (count != G_N_ELEMENTS(atoms) || ops[1].number)
		return false;
	for (size_t i = 0; i < count; i++)
		if (atoms[i] && ops[i].atom != atoms[i])
			return false;
	pushed_from = ops[4].atom - DW_OP_lit0;
	*offset = (int64_t)ops[0].number + ((address & 15) >= pushed_from ? 8 : 0);
	return pushed_from < 16;
}

static enum rule_kind find_cfa(Dwarf_Frame *frame, uint64_t address, int64_t *offset)
{
	Dwarf_Op *ops;
	size_t count;

	if (dwarf_frame_cfa(frame, &ops, &count))
		return RULE_COMPLEX;
	if (evaluate_plt(ops, count, address, offset))
		return RULE_FROM_SP;
	if (count != 1 || ops[0].atom != DW_OP_bregx)
		return RULE_COMPLEX;
	*offset = (int64_t)ops[0].number2;
	if (ops[0].number == ARCH_SP)
		return RULE_FROM_SP;
	return ops[0].number == ARCH_FP ? RULE_FROM_FP : RULE_COMPLEX;
}

/* longjmp and its kin say where the stack pointer is kept; for all others it is the CFA. */
static bool sp_is_cfa(Dwarf_Frame *frame)
{
	Dwarf_Op memory[3], *ops;
	size_t count;

	return !dwarf_frame_register(frame, ARCH_SP, memory, &ops, &count) &&
	       (!count || (count == 2 && ops[0].atom == DW_OP_call_frame_cfa &&
			   ops[1].atom == DW_OP_stack_value));
}

static struct rule compile_frame(Dwarf_Frame *frame, uint64_t address)
{
	int64_t cfa = 0, saved_fp = 0, saved_return = 0;
	bool signal = false;
	int return_register = dwarf_frame_info(frame, NULL, NULL, &signal);
	enum whereabouts returns = find_register(frame, return_register, &saved_return);
	enum rule_kind kind = find_cfa(frame, address, &cfa);

	if (signal)
		return (struct rule){ .kind = RULE_SIGNAL };
	if (returns == UNDEFINED)
		return (struct rule){ .kind = RULE_OUTERMOST };
	if (returns != ON_STACK || find_register(frame, ARCH_FP, &saved_fp) == ELSEWHERE ||
	    !sp_is_cfa(frame) || cfa != (int32_t)cfa || saved_fp != (int16_t)saved_fp ||
	    saved_return != (int8_t)saved_return)
		return (struct rule){ .kind = RULE_COMPLEX };
	return (struct rule){ cfa, saved_fp, saved_return, kind };
}

struct rule rule_compile(Dwarf_CFI *cfi, uint64_t address)
{
	g_autofree Dwarf_Frame *frame = NULL;

	if (!cfi || dwarf_cfi_addrframe(cfi, address, &frame))
		return (struct rule){ .kind = RULE_NO_CFI };
	return compile_frame(frame, address);
}
