/* Where an instruction leads outside its function. */
#include <inttypes.h>

#include "live/query/annotate/code_part.h"
#include "live/query/annotate/code_request.h"
#include "symbols/core/demangle.h"
#include "symbols/core/symbolize.h"

struct target {
	const char *symbol; /* raw, for one that is known only by name */
	const char *suffix;
	struct frame frame; /* no module for one that is not known by address */
	struct code_range function;
	uint64_t address;
};

static struct target target_of(const struct code_part *part, const struct annotated_insn *insn)
{
	const struct disassembly *disassembly = part->request->disassembly;
	const struct instruction *instruction = &insn->instruction;
	const struct code_relocation *blank =
		machine_code_relocation(disassembly->code, instruction->address, instruction->size);
	const struct got_slot *slot = NULL;
	struct target target = { .suffix = "", .address = instruction->target };

	if (blank || !instruction->reference || instruction->reference == REFERENCE_PAGE)
		return (struct target){ .symbol = blank ? blank->symbol : NULL, .suffix = "" };
	if (instruction->reference == REFERENCE_DATA && disassembly->slots)
		slot = g_hash_table_lookup(disassembly->slots, GSIZE_TO_POINTER(target.address));
	if (slot)
		target = (struct target){ slot->symbol, "@got", .address = slot->address };
	if (target.address)
		target.frame = machine_code_frame(disassembly->code, target.address);
	if (target.frame.module &&
	    !machine_code_find(target.frame, &target.function, &target.address, NULL))
		target.frame.module = NULL;
	return target;
}

static char *plain_name(const char *raw, bool demangled)
{
	return demangled && demangle_applies(raw) ? demangle(raw, false) : g_strdup(raw);
}

char *part_name_target(const struct code_part *part, const struct annotated_insn *insn,
		       bool demangled)
{
	struct target target = target_of(part, insn);
	g_autofree char *plain = NULL;
	struct code_part *home;
	GString *name;

	if (target.symbol) {
		plain = plain_name(target.symbol, demangled);
		return g_strconcat(plain, target.suffix, NULL);
	}
	if (!target.frame.module)
		return NULL;
	home = part_new(&target.function, target.frame, demangled);
	name = g_string_new(home->function);
	g_string_append_printf(name, "%s%s", home->cold ? ".cold" : "", target.suffix);
	if (target.address != target.function.address)
		g_string_append_printf(name, "+0x%" PRIx64,
				       target.address - target.function.address);
	part_free(home);
	return g_string_free(name, false);
}

struct annotation *annotation_follow(const struct annotation *annotation,
				     const struct code_part *part,
				     const struct annotated_insn *insn, uint64_t *address)
{
	bool demangled = annotation->history->settings->symbols.demangle;
	struct target target = target_of(part, insn);
	g_autofree char *plain = NULL;
	struct annotation *next;
	struct code_part *callee;

	*address = 0;
	if (insn->instruction.flow != FLOW_CALL && insn->instruction.flow != FLOW_JUMP)
		return NULL;
	if (target.symbol) {
		plain = plain_name(target.symbol, demangled);
		return annotation_new(NULL, plain);
	}
	if (!target.frame.module)
		return NULL;
	callee = part_new(&target.function, target.frame, demangled);
	callee->pinned = callee->shown = true;
	g_array_append_vals(callee->pids, part->pids->data, part->pids->len);
	next = annotation_new(callee->dso, callee->function);
	g_ptr_array_add(next->parts, callee);
	*address = target.address;
	return next;
}
