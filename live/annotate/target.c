/* Where an instruction leads outside its function. */
#include <inttypes.h>

#include "live/annotate/part.h"
#include "live/annotate/reading.h"
#include "symbols/names/demangle.h"
#include "symbols/names/naming.h"

struct target {
	const char *symbol; /* raw, for one that is known only by name */
	const char *suffix;
	struct frame frame; /* no module for one that is not known by address */
	struct code_range function;
	uint64_t address;
};

static struct target target_of(const struct part *part, const struct step *step)
{
	const struct disassembly *disassembly = part->reading->disassembly;
	const struct instruction *instruction = &step->instruction;
	const struct code_blank *blank =
		machine_code_blank(disassembly->code, instruction->address, instruction->size);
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

char *part_name_target(const struct part *part, const struct step *step, bool demangled)
{
	struct target target = target_of(part, step);
	g_autofree char *plain = NULL;
	struct part *home;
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

struct annotation *annotation_follow(const struct annotation *annotation, const struct part *part,
				     const struct step *step, uint64_t *address)
{
	bool demangled = annotation->history->settings->symbols.demangle;
	struct target target = target_of(part, step);
	g_autofree char *plain = NULL;
	struct annotation *next;
	struct part *seed;

	*address = 0;
	if (step->instruction.flow != FLOW_CALL && step->instruction.flow != FLOW_JUMP)
		return NULL;
	if (target.symbol) {
		plain = plain_name(target.symbol, demangled);
		return annotation_new(NULL, plain);
	}
	if (!target.frame.module)
		return NULL;
	seed = part_new(&target.function, target.frame, demangled);
	seed->seeded = seed->admitted = true;
	g_array_append_vals(seed->pids, part->pids->data, part->pids->len);
	next = annotation_new(seed->dso, seed->function);
	g_ptr_array_add(next->parts, seed);
	*address = target.address;
	return next;
}
