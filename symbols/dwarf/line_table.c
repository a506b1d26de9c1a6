#include "symbols/dwarf/line_table.h"

#include <dwarf.h>
#include <stdlib.h>

#include "config/base/compare.h"
#include "symbols/dwarf/die_ranges.h"

#define LENGTH_BYTES_MAX 12

struct machine {
	struct line_program program;
	struct line_row row;
	bool begun;
	bool dropped;
	line_visitor *visit;
	void *context;
};

struct cursor line_program_bytes(const struct dwarf_unit *unit)
{
	struct section_reader *section = &unit->file->sections[DWARF_LINE];
	struct cursor start = section_reader_at(section, unit->line_program, LENGTH_BYTES_MAX);
	uint64_t length = form_read_length(&start, &(struct encoding){});

	return length > LINE_PROGRAM_BYTES_MAX
		       ? (struct cursor){}
		       : section_reader_at(section, unit->line_program, start.at + length);
}

bool line_program_open(struct line_program *program, struct cursor code)
{
	uint64_t length = form_read_length(&code, &program->encoding), header_length;
	unsigned int version;
	struct cursor header;

	if (code.failed || length > code.size - code.at)
		return false;
	code.size = code.at + length;
	program->encoding.version = version = cursor_unsigned(&code, 2);
	program->encoding.address_size = sizeof(uint64_t);
	cursor_take(&code, version >= 5 ? 2 : 0); /* sizes of an address and a segment */
	header_length = cursor_unsigned(&code, program->encoding.offset_size);
	header = code;
	cursor_take(&code, header_length);
	header.size = code.at;

	program->instruction_size = cursor_unsigned(&header, 1);
	cursor_take(&header, version >= 4); /* VLIW operations */
	program->starts_as_statement = cursor_unsigned(&header, 1);
	program->line_base = (int8_t)cursor_signed(&header, 1);
	program->line_range = cursor_unsigned(&header, 1);
	program->first_special = cursor_unsigned(&header, 1);
	program->operand_counts = cursor_take(&header, program->first_special - UINT64_C(1));
	program->files = header;
	program->code = code;
	return !header.failed && version >= 2 && version <= 5 && program->line_range;
}

static void start_sequence(struct machine *machine)
{
	machine->row = (struct line_row){ .file = 1,
					  .line = 1,
					  .is_statement = machine->program.starts_as_statement };
	machine->begun = false;
}

static void add_row(struct machine *machine)
{
	if (!machine->dropped)
		machine->visit(machine->context, &machine->row);
}

static void advance(struct machine *machine, uint64_t instructions)
{
	machine->row.address += instructions * machine->program.instruction_size;
}

static void run_extended(struct machine *machine)
{
	uint64_t size = cursor_leb128(&machine->program.code, false);
	struct cursor operands = { cursor_take(&machine->program.code, size), size, 0, false };
	uint8_t opcode = operands.bytes ? cursor_unsigned(&operands, 1) : 0;

	if (opcode == DW_LNE_end_sequence) {
		machine->row.ends_sequence = true;
		add_row(machine);
		start_sequence(machine);
	} else if (opcode == DW_LNE_set_address) {
		machine->row.address = cursor_unsigned(&operands, MIN(size - 1, 8));
		/* Only the first address counts: gold leaves later ones at their offsets. */
		if (!machine->begun)
			machine->dropped = address_is_dropped(machine->row.address);
		machine->begun = true;
	}
}

static void run_standard(struct machine *machine, uint8_t opcode)
{
	struct cursor *code = &machine->program.code;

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
	case DW_LNS_set_column:
		machine->row.column = cursor_leb128(code, false);
		break;
	case DW_LNS_negate_stmt:
		machine->row.is_statement = !machine->row.is_statement;
		break;
	case DW_LNS_const_add_pc:
		advance(machine,
			(UINT8_MAX - machine->program.first_special) / machine->program.line_range);
		break;
	case DW_LNS_fixed_advance_pc:
		machine->row.address += cursor_unsigned(code, 2);
		break;
	default:
		for (int i = 0; i < machine->program.operand_counts[opcode - 1]; i++)
			cursor_leb128(code, false);
	}
}

static void run_special(struct machine *machine, uint8_t step)
{
	advance(machine, step / machine->program.line_range);
	machine->row.line += machine->program.line_base + step % machine->program.line_range;
	add_row(machine);
}

void line_program_run(struct cursor bytes, line_visitor *visit, void *context)
{
	struct machine machine = { .visit = visit, .context = context };
	struct cursor *code = &machine.program.code;

	if (!line_program_open(&machine.program, bytes))
		return;
	start_sequence(&machine);
	while (!code->failed && code->at < code->size) {
		uint8_t opcode = cursor_unsigned(code, 1);

		if (opcode >= machine.program.first_special)
			run_special(&machine, opcode - machine.program.first_special);
		else if (opcode)
			run_standard(&machine, opcode);
		else
			run_extended(&machine);
	}
}

struct table {
	GArray *ranges;
	struct line_range open; /* its start is 0 between sequences */
};

/* A row with another line ends the open range. */
static void add_range(void *context, const struct line_row *row)
{
	struct table *table = context;
	struct line_range *open = &table->open;
	bool goes_on = open->start && open->end <= row->address;

	if (goes_on)
		open->end = row->address;
	if (goes_on && !row->ends_sequence && row->file == open->file && row->line == open->line)
		return;
	if (open->start && open->start < open->end && table->ranges->len < LINE_RANGES_MAX)
		g_array_append_val(table->ranges, *open);
	*open = (struct line_range){ row->ends_sequence ? 0 : row->address, row->address, row->file,
				     row->line };
}

GArray *line_table_read(struct cursor bytes)
{
	struct table table = { .ranges = g_array_new(false, false, sizeof(struct line_range)) };

	line_program_run(bytes, add_range, &table);
	g_array_sort(table.ranges, compare_u64);
	return table.ranges;
}
