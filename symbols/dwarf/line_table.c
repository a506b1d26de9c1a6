#include "symbols/dwarf/line_table.h"

#include <dwarf.h>
#include <stdlib.h>

#include "config/base/compare.h"

struct row {
	uint64_t address;
	uint32_t file;
	uint32_t line;
};

struct machine {
	struct cursor code;
	uint8_t instruction_size;
	int8_t line_base;
	uint8_t line_range;
	uint8_t first_special;
	const uint8_t *operand_counts;

	struct row row;
	struct row last; /* its address is 0 at the start of a sequence */
	bool begun;
	bool dropped;
	GArray *ranges;
};

static bool read_header(struct machine *machine)
{
	struct cursor *code = &machine->code;
	uint64_t length = cursor_unsigned(code, 4), header_length;
	unsigned int offset_size = length == UINT32_MAX ? 8 : 4, version;
	struct cursor header;

	if (offset_size == 8)
		length = cursor_unsigned(code, 8);
	if (code->failed || length > code->size - code->at)
		return false;
	code->size = code->at + length;
	version = cursor_unsigned(code, 2);
	cursor_take(code, version >= 5 ? 2 : 0); /* sizes of an address and a segment */
	header_length = cursor_unsigned(code, offset_size);
	header = *code;
	cursor_take(code, header_length);

	machine->instruction_size = cursor_unsigned(&header, 1);
	cursor_take(&header, version >= 4 ? 2 : 1); /* VLIW operations, and is_stmt */
	machine->line_base = (int8_t)cursor_signed(&header, 1);
	machine->line_range = cursor_unsigned(&header, 1);
	machine->first_special = cursor_unsigned(&header, 1);
	machine->operand_counts = cursor_take(&header, machine->first_special - UINT64_C(1));
	return !header.failed && version >= 2 && version <= 5 && machine->line_range;
}

static void start_sequence(struct machine *machine)
{
	machine->row = machine->last = (struct row){ 0, 1, 1 };
	machine->begun = false;
}

/* A row ends the range of the one before it. */
static void add_row(struct machine *machine)
{
	const struct row *last = &machine->last;
	struct line_range range = { last->address, machine->row.address, last->file, last->line };

	if (!machine->dropped && range.start && range.start < range.end)
		g_array_append_val(machine->ranges, range);
	machine->last = machine->row;
}

static void advance(struct machine *machine, uint64_t instructions)
{
	machine->row.address += instructions * machine->instruction_size;
}

static void run_extended(struct machine *machine)
{
	uint64_t size = cursor_leb128(&machine->code, false);
	struct cursor operands = { cursor_take(&machine->code, size), size, 0, false };
	uint8_t opcode = operands.bytes ? cursor_unsigned(&operands, 1) : 0;

	if (opcode == DW_LNE_end_sequence) {
		add_row(machine);
		start_sequence(machine);
	} else if (opcode == DW_LNE_set_address) {
		machine->row.address = cursor_unsigned(&operands, MIN(size - 1, 8));
		/* Only the first address counts: gold leaves later ones at their offsets. */
		if (!machine->begun)
			machine->dropped = line_table_is_dropped(machine->row.address);
		machine->begun = true;
	}
}

static void run_standard(struct machine *machine, uint8_t opcode)
{
	struct cursor *code = &machine->code;

	switch (opcode) {
	case DW_LNS_copy:
		add_row(machine);
		break;
	case DW_LNS_advance_pc:
		advance(machine, cursor_leb128(code, false));
		break;
	case DW_LNS_advance_line:
		machine->row.line += cursor_leb128(code, true);
		break;
	case DW_LNS_set_file:
		machine->row.file = cursor_leb128(code, false);
		break;
	case DW_LNS_const_add_pc:
		advance(machine, (UINT8_MAX - machine->first_special) / machine->line_range);
		break;
	case DW_LNS_fixed_advance_pc:
		machine->row.address += cursor_unsigned(code, 2);
		break;
	default:
		for (int i = 0; i < machine->operand_counts[opcode - 1]; i++)
			cursor_leb128(code, false);
	}
}

static void run_special(struct machine *machine, uint8_t step)
{
	advance(machine, step / machine->line_range);
	machine->row.line += machine->line_base + step % machine->line_range;
	add_row(machine);
}

GArray *line_table_read(struct cursor section)
{
	GArray *ranges = g_array_new(false, false, sizeof(struct line_range));
	struct machine machine = { .code = section, .ranges = ranges };
	struct cursor *code = &machine.code;

	if (!read_header(&machine))
		return ranges;
	start_sequence(&machine);
	while (!code->failed && code->at < code->size && ranges->len < LINE_RANGES_MAX) {
		uint8_t opcode = cursor_unsigned(code, 1);

		if (opcode >= machine.first_special)
			run_special(&machine, opcode - machine.first_special);
		else if (opcode)
			run_standard(&machine, opcode);
		else
			run_extended(&machine);
	}
	g_array_sort(ranges, compare_u64);
	return ranges;
}
