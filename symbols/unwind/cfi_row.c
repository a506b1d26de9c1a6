#include "symbols/unwind/cfi_row.h"

#include <dwarf.h>

#include "symbols/core/arch.h"

/* The depth of DW_CFA_remember_state. Compilers use one level. */
#define REMEMBERED_MAX 8

/* Three opcodes take two bits, and hold their first operand in the other six. */
#define SHORT_OPERAND 0x3f

enum operand {
	NONE,
	SHORT,
	U8,
	U16,
	U32,
	ULEB,
	SLEB,
	ULEB_UNITS,
	SLEB_UNITS,
	BLOCK
};

enum action {
	INVALID,
	IGNORE,
	SIGN,
	ADVANCE,
	SET,
	RESTORE,
	SET_CFA,
	REMEMBER,
	RECALL
};

static const struct opcode {
	uint8_t action;
	uint8_t number; /* the operand that names a register */
	uint8_t value;
	uint8_t place;
} opcodes[UINT8_MAX + 1] = {
	[DW_CFA_nop] = { IGNORE, NONE, NONE, 0 },
	[DW_CFA_GNU_args_size] = { IGNORE, NONE, ULEB, 0 },
	[DW_CFA_advance_loc] = { ADVANCE, NONE, SHORT, 0 },
	[DW_CFA_advance_loc1] = { ADVANCE, NONE, U8, 0 },
	[DW_CFA_advance_loc2] = { ADVANCE, NONE, U16, 0 },
	[DW_CFA_advance_loc4] = { ADVANCE, NONE, U32, 0 },
	[DW_CFA_offset] = { SET, SHORT, ULEB_UNITS, CFI_AT_CFA },
	[DW_CFA_offset_extended] = { SET, ULEB, ULEB_UNITS, CFI_AT_CFA },
	[DW_CFA_offset_extended_sf] = { SET, ULEB, SLEB_UNITS, CFI_AT_CFA },
	[DW_CFA_val_offset] = { SET, ULEB, ULEB_UNITS, CFI_IS_CFA },
	[DW_CFA_val_offset_sf] = { SET, ULEB, SLEB_UNITS, CFI_IS_CFA },
	[DW_CFA_undefined] = { SET, ULEB, NONE, CFI_UNDEFINED },
	[DW_CFA_same_value] = { SET, ULEB, NONE, CFI_UNCHANGED },
	[DW_CFA_register] = { SET, ULEB, ULEB, CFI_IS_REGISTER },
	[DW_CFA_expression] = { SET, ULEB, BLOCK, CFI_AT_EXPRESSION },
	[DW_CFA_val_expression] = { SET, ULEB, BLOCK, CFI_IS_EXPRESSION },
	[DW_CFA_restore] = { RESTORE, SHORT, NONE, 0 },
	[DW_CFA_restore_extended] = { RESTORE, ULEB, NONE, 0 },
	[DW_CFA_def_cfa] = { SET_CFA, ULEB, ULEB, CFI_IS_REGISTER },
	[DW_CFA_def_cfa_sf] = { SET_CFA, ULEB, SLEB_UNITS, CFI_IS_REGISTER },
	[DW_CFA_def_cfa_register] = { SET_CFA, ULEB, NONE, CFI_IS_REGISTER },
	[DW_CFA_def_cfa_offset] = { SET_CFA, NONE, ULEB, CFI_IS_REGISTER },
	[DW_CFA_def_cfa_offset_sf] = { SET_CFA, NONE, SLEB_UNITS, CFI_IS_REGISTER },
	[DW_CFA_def_cfa_expression] = { SET_CFA, NONE, BLOCK, CFI_IS_EXPRESSION },
	[DW_CFA_remember_state] = { REMEMBER, NONE, NONE, 0 },
	[DW_CFA_restore_state] = { RECALL, NONE, NONE, 0 },
#ifdef __aarch64__
	[DW_CFA_AARCH64_negate_ra_state] = { SIGN, NONE, NONE, 0 },
	[DW_CFA_AARCH64_negate_ra_state - 1] = { SIGN, NONE, NONE, 0 }, /* _with_pc */
#endif
};

/* What an expression may hold. Branches can loop and divisions can trap, so they are left out. */
static const struct operation {
	uint8_t first, last, operand;
} operations[] = {
	{ DW_OP_breg0, DW_OP_breg0 + ARCH_REGISTER_COUNT - 1, SLEB },
	{ DW_OP_deref, DW_OP_deref, NONE },
	{ DW_OP_plus_uconst, DW_OP_plus_uconst, ULEB },
	{ DW_OP_lit0, DW_OP_lit31, NONE },
	{ DW_OP_const1u, DW_OP_const1s, U8 },
	{ DW_OP_const2u, DW_OP_const2s, U16 },
	{ DW_OP_const4u, DW_OP_const4s, U32 },
	{ DW_OP_constu, DW_OP_consts, SLEB },
	{ DW_OP_dup, DW_OP_over, NONE },
	{ DW_OP_swap, DW_OP_rot, NONE },
	{ DW_OP_and, DW_OP_and, NONE },
	{ DW_OP_minus, DW_OP_minus, NONE },
	{ DW_OP_mul, DW_OP_plus, NONE },
	{ DW_OP_shl, DW_OP_xor, NONE },
	{ DW_OP_eq, DW_OP_ne, NONE },
};

struct machine {
	const struct cfi_entry *entry;
	uint64_t distance; /* from the row's first address to the wanted one */
	uint64_t row_size; /* once it has arrived */
	bool arrived;
	bool returns; /* some row has brought the CFA back to where it began */
	struct cfi_row row;
	struct cfi_row initial;
	struct cfi_column unused;
	size_t remembered_count;
	struct cfi_row *remembered;
};

#define SPECIALIZED static inline __attribute__((always_inline))

SPECIALIZED uint64_t read_operand(struct cursor *cursor, enum operand operand, uint8_t opcode,
				  uint64_t unit)
{
	switch (operand) {
	case SHORT:
		return opcode & SHORT_OPERAND;
	case U8:
		return cursor_unsigned(cursor, 1);
	case U16:
		return cursor_unsigned(cursor, 2);
	case U32:
		return cursor_unsigned(cursor, 4);
	case ULEB:
	case SLEB:
		return cursor_leb128(cursor, operand == SLEB);
	case ULEB_UNITS:
	case SLEB_UNITS:
		return cursor_leb128(cursor, operand == SLEB_UNITS) * unit;
	default:
		return 0;
	}
}

static bool is_harmless(struct cursor expression)
{
	while (expression.at < expression.size && !expression.failed) {
		uint8_t atom = cursor_unsigned(&expression, 1);
		const struct operation *operation = operations;

		while (atom < operation->first || atom > operation->last)
			if (++operation == operations + G_N_ELEMENTS(operations))
				return false;
		read_operand(&expression, operation->operand, atom, 1);
	}
	return expression.size && !expression.failed;
}

static struct cfi_column *column_of(struct machine *machine, struct cfi_row *row, uint64_t number)
{
	if (number == ARCH_FP)
		return &row->fp;
	if (number == ARCH_RETURN)
		return &row->pc;
	return number == ARCH_SP ? &row->sp : &machine->unused;
}

/* Each opcode sets some parts of the CFA and keeps the rest. */
SPECIALIZED bool set_cfa(struct machine *machine, const struct opcode *opcode,
			 struct cfi_column given)
{
	struct cfi_column *cfa = &machine->row.cfa;
	const struct cfi_column *initial = &machine->initial.cfa;

	if (opcode->number == NONE)
		given.number = cfa->number;
	if (opcode->value == NONE || opcode->value == BLOCK)
		given.offset = cfa->offset;
	if (opcode->number == NONE && opcode->value != BLOCK && cfa->place != CFI_IS_REGISTER)
		return false;
	*cfa = given;
	machine->returns |= cfa->place == initial->place && cfa->number == initial->number &&
			    cfa->offset == initial->offset;
	return cfa->number < ARCH_REGISTER_COUNT;
}

SPECIALIZED bool act(struct machine *machine, const struct opcode *opcode, struct cfi_column given)
{
	uint64_t stride = given.offset * machine->entry->code_unit;
	struct cfi_column *column = column_of(machine, &machine->row, given.number);

	switch (opcode->action) {
	case ADVANCE:
		machine->arrived = stride > machine->distance;
		machine->distance -= machine->arrived ? 0 : stride;
		machine->row_size = stride;
		return true;
	case SET:
		*column = given;
		if (given.place != CFI_IS_REGISTER)
			return true;
		*column = (struct cfi_column){ CFI_IS_REGISTER, .number = given.offset };
		return (uint64_t)given.offset < ARCH_REGISTER_COUNT;
	case RESTORE:
		*column = *column_of(machine, &machine->initial, given.number);
		return true;
	case SET_CFA:
		return set_cfa(machine, opcode, given);
	case REMEMBER:
		if (machine->remembered_count == REMEMBERED_MAX)
			return false;
		machine->remembered[machine->remembered_count++] = machine->row;
		return true;
	case RECALL:
		if (!machine->remembered_count)
			return false;
		machine->row = machine->remembered[--machine->remembered_count];
		return true;
	default:
		/* Every return address is stripped, signed or not. */
		return opcode->action == IGNORE || opcode->action == SIGN;
	}
}

static const struct opcode *opcode_of(uint8_t byte)
{
	return &opcodes[byte & ~SHORT_OPERAND ?: byte];
}

SPECIALIZED bool execute(struct machine *machine, struct cursor *program, uint8_t byte,
			 const struct opcode *opcode)
{
	uint64_t number = read_operand(program, opcode->number, byte, 1);
	struct cfi_column given = { opcode->place, .number = MIN(number, UINT32_MAX) };

	given.offset = read_operand(program, opcode->value, byte, machine->entry->data_unit);
	if (opcode->value == BLOCK) {
		struct cursor expression = cfi_block(program);

		given.expression = expression.bytes;
		given.expression_size = expression.size;
		program->failed |= !is_harmless(expression);
	}
	return !program->failed && act(machine, opcode, given);
}

/* Three opcodes make up most programs. The compiler gives each an execute() without the table. */
static bool run(struct machine *machine, struct cursor program)
{
	bool ok = true;

	while (ok && program.at < program.size && !machine->arrived) {
		uint8_t byte = cursor_unsigned(&program, 1);

		if ((byte & ~SHORT_OPERAND) == DW_CFA_advance_loc)
			ok = execute(machine, &program, byte, &opcodes[DW_CFA_advance_loc]);
		else if (byte == DW_CFA_def_cfa_offset)
			ok = execute(machine, &program, byte, &opcodes[DW_CFA_def_cfa_offset]);
		else if ((byte & ~SHORT_OPERAND) == DW_CFA_offset)
			ok = execute(machine, &program, byte, &opcodes[DW_CFA_offset]);
		else
			ok = execute(machine, &program, byte, opcode_of(byte));
	}
	return ok;
}

static bool run_entry(struct machine *machine)
{
	struct cfi_row remembered[REMEMBERED_MAX];
	bool ok;

	machine->remembered = remembered;
	ok = !machine->entry->damaged && run(machine, machine->entry->common_program) &&
	     !machine->arrived;
	machine->initial = machine->row;
	ok = ok && run(machine, machine->entry->program);
	machine->remembered = NULL;
	return ok && machine->row.cfa.place != CFI_UNCHANGED;
}

bool cfi_row_find(const struct cfi_entry *entry, uint64_t address, struct cfi_row *row,
		  struct cfi_reach *reach)
{
	struct machine machine = { entry, .distance = address - entry->start };
	bool ok = run_entry(&machine);
	uint64_t left = entry->size - (address - entry->start);

	if (machine.arrived)
		left = MIN(left, machine.row_size - machine.distance);
	if (reach)
		*reach = ok ? (struct cfi_reach){ machine.distance, left - 1 }
			    : (struct cfi_reach){};
	*row = machine.row;
	return ok;
}

bool cfi_row_never_returns(const struct cfi_entry *entry)
{
	struct machine machine = { entry, .distance = entry->size };

	return run_entry(&machine) && !machine.returns &&
	       machine.row.cfa.offset != machine.initial.cfa.offset;
}

uint8_t *cfi_row_hide_signing(struct cursor program)
{
	uint8_t *copy = NULL;

	while (program.at < program.size && !program.failed) {
		uint8_t byte = cursor_unsigned(&program, 1);
		const struct opcode *opcode = opcode_of(byte);

		if (opcode->action == SIGN) {
			copy = copy ?: g_memdup2(program.bytes, program.size);
			copy[program.at - 1] = DW_CFA_nop;
		}
		read_operand(&program, opcode->number, byte, 1);
		read_operand(&program, opcode->value, byte, 1);
		if (opcode->value == BLOCK)
			cfi_block(&program);
	}
	return copy;
}
