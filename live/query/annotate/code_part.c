#include "live/query/annotate/code_part.h"

#include <inttypes.h>

#include "live/query/annotate/code_request.h"
#include "live/query/annotate/script_lines.h"
#include "symbols/core/demangle.h"
#include "symbols/core/symbolize.h"

/* A part keeps the latest processes that ran it: its file may be in reach only through one. */
#define PIDS_KEPT 16

/* Each follows the name of a file. */
static const char *const source_faults[SOURCE_FAULT_COUNT] = {
	[SOURCE_NEWER] = "newer than the binary, so its lines may not match",
	[SOURCE_CHANGED] = "changed since the program started, so its lines may not match",
	[SOURCE_UNPROVEN] = "as it is here and now, which may not be what ran",
	[SOURCE_OTHER] = "not shown, as it does not have this function at that line",
	[SOURCE_MISSING] = "not found",
	[SOURCE_DENIED] = "not shown, as the program's owner may not read it",
	[SOURCE_NOT_PUBLIC] = "not shown, as not everyone may read it and the process has gone",
	[SOURCE_UNSUITABLE] = "not an ordinary file of at most 16 MB",
};

static const char *const no_line_reasons[LINE_STATUS_COUNT] = {
	[LINE_NO_DWARF] = "no DWARF was found; build with -g, or install the debug package",
	[LINE_NOT_IN_DWARF] = "the binary's DWARF leaves this function out",
	[LINE_NO_SHARED_FILE] = "the file that dwz split off its DWARF is missing",
	[LINE_KERNEL] = "only the core kernel has lines, and only from its vmlinux with DWARF",
	[LINE_BAD_DWARF] = "its DWARF is damaged",
	[LINE_TOO_LARGE] = "its DWARF is too large for the bytes that the file stores",
	[LINE_NO_MEMORY] = "its DWARF does not fit in --symbol-memory",
	[LINE_FILE_CHANGED] = "its DWARF changed while it was read",
};

struct code_part *part_new(const struct code_range *range, struct frame frame, bool demangled)
{
	struct frame_name name = symbolize(frame.module, frame.offset, demangled);
	struct frame_name raw = symbolize(frame.module, frame.offset, false);
	struct code_part part = {
		.function = name.symbol,
		.dso = name.dso,
		/* Demangling drops the suffix. */
		.cold = strstr(raw.symbol, ".cold") && !strstr(name.symbol, ".cold"),
		.range = *range,
		.notes = g_ptr_array_new_with_free_func(g_free),
		.pids = g_array_new(false, false,
				    range->script ? sizeof(struct script_process)
						  : sizeof(int32_t)),
		.histogram = g_array_new(false, false, sizeof(struct bucket)),
	};

	module_ref(range->module);
	g_ref_string_release(raw.symbol);
	g_ref_string_release(raw.dso);
	return g_memdup2(&part, sizeof(part));
}

void part_free(void *pointer)
{
	struct code_part *part = pointer;

	g_clear_pointer(&part->request, code_request_abandon);
	index_map_clear(&part->bucket_indexes);
	g_array_unref(part->histogram);
	g_array_unref(part->pids);
	g_ptr_array_unref(part->notes);
	g_free(part->insns);
	module_unref(part->range.module);
	g_ref_string_release((char *)part->function);
	g_ref_string_release((char *)part->dso);
	g_free(part);
}

void part_reset(struct code_part *part)
{
	part->counts = (struct sample_counts){};
	g_array_set_size(part->histogram, 0);
	index_map_reset(&part->bucket_indexes);
}

struct bucket *part_bucket(struct code_part *part, uint64_t address, unsigned int lead)
{
	uint32_t *index =
		index_map_at(&part->bucket_indexes,
			     (address - part->range.address) * (INSN_BYTES_MAX + 1) + lead);

	if (*index == INDEX_NONE) {
		struct bucket bucket = { .address = address, .lead = lead };

		*index = part->histogram->len;
		g_array_append_val(part->histogram, bucket);
	}
	return &g_array_index(part->histogram, struct bucket, *index);
}

/* Both kinds of elements start with the pid. */
void part_note_task(struct code_part *part, const struct task *task)
{
	const struct script_process process = { task->pid,
						task->lifetime ? task->lifetime->start_time : 0 };
	GArray *pids = part->pids;
	size_t size = g_array_get_element_size(pids), at = 0;

	while (at < pids->len && memcmp(pids->data + at * size, &task->pid, sizeof(task->pid)))
		at++;
	if (task->pid <= 0 || (!at && pids->len))
		return;
	if (at < pids->len)
		g_array_remove_index(pids, at);
	else
		part->has_new_pid = true;
	g_array_prepend_val(pids, process);
	g_array_set_size(pids, MIN(pids->len, PIDS_KEPT));
}

bool part_count_instructions(struct code_part *part)
{
	if (part->range.script)
		return part->stage && script_lines_count(part);
	for (struct annotated_insn *insn = part->insns; insn && insn < part->insns + part->count;
	     insn++) {
		insn->counts = (struct sample_counts){};
		insn->misaligned = false;
	}
	for (size_t i = 0; part->insns && i < part->histogram->len; i++) {
		const struct bucket *bucket = &g_array_index(part->histogram, struct bucket, i);
		size_t index = disassembly_find(part->request->disassembly, bucket->address);
		struct annotated_insn *insn = &part->insns[index];

		if (index == part->count)
			continue;
		insn->counts.samples += bucket->counts.samples;
		insn->counts.self += bucket->counts.self;
		insn->misaligned |= bucket->exact && bucket->address != insn->instruction.address;
		/* A recursion sampled on its own call has two buckets in one instruction. */
		if (!bucket->lead || bucket->address - bucket->lead < insn->instruction.address)
			insn->counts.total += bucket->counts.total;
	}
	return false;
}

static const struct code_relocation *blank_of(const struct code_part *part,
					      const struct annotated_insn *insn)
{
	return machine_code_relocation(part->request->disassembly->code, insn->instruction.address,
				       insn->instruction.size);
}

static void make_insns(struct code_part *part, const struct disassembly *disassembly)
{
	part->count = disassembly->count;
	part->insns = g_new0(struct annotated_insn, part->count);
	for (size_t i = 0; i < part->count; i++) {
		const struct instruction *instruction = &disassembly->instructions[i];
		struct annotated_insn *insn = &part->insns[i];
		size_t to;

		insn->instruction = *instruction;
		insn->leads_to = INSN_NONE;
		if (blank_of(part, insn))
			insn->instruction.target = 0;
		if (instruction->flow != FLOW_JUMP || instruction->reference != REFERENCE_CODE)
			continue;
		to = disassembly_find(disassembly, insn->instruction.target);
		if (to < part->count && insn->instruction.target &&
		    disassembly->instructions[to].address == instruction->target) {
			insn->leads_to = to;
			part->insns[to].jumps_in++;
		}
	}
}

static void take_code(struct code_part *part)
{
	const struct code_request *request = part->request;
	const struct machine_code *code = request->disassembly ? request->disassembly->code : NULL;

	g_ptr_array_set_size(part->notes, 0);
	if (!code) {
		g_ptr_array_add(part->notes,
				g_strdup_printf("No instructions: %s.", request->error->message));
		return;
	}
	part->origin = code->origin;
	if (code->caveat)
		g_ptr_array_add(part->notes, g_strdup_printf("This code is %s.", code->caveat));
	make_insns(part, request->disassembly);
	part_count_instructions(part);
}

static void take_lines(struct code_part *part)
{
	const struct function_source *source = part->request->source;

	if (part->range.script) {
		script_lines_count(part);
	} else {
		part->lines = (const struct source_line *)source->lines->data;
		part->line_count = source->lines->len;
	}
	if (no_line_reasons[source->reason])
		g_ptr_array_add(part->notes,
				g_strdup_printf("No source: %s.", no_line_reasons[source->reason]));
	for (size_t fault = SOURCE_NEWER; fault < SOURCE_FAULT_COUNT; fault++) {
		unsigned int files = source->faults[fault].files;
		g_autofree char *others =
			files > 1 ? g_strdup_printf(" (and %u more)", files - 1) : NULL;

		if (files)
			g_ptr_array_add(part->notes,
					g_strdup_printf("Source %s%s: %s.",
							source->faults[fault].first, others ?: "",
							source_faults[fault]));
	}
}

bool part_take_results(struct code_part *part)
{
	enum request_stage stage = part->request ? part->request->stage : REQUEST_BEGUN;

	if (stage == part->stage)
		return false;
	if (part->stage < REQUEST_HAS_CODE && !part->range.script)
		take_code(part);
	part->code_notes = part->notes->len;
	if (stage == REQUEST_HAS_LINES)
		take_lines(part);
	if (part->range.script)
		part->code_notes = part->notes->len;
	part->stage = stage;
	return true;
}

const uint8_t *part_bytes(const struct code_part *part, const struct annotated_insn *insn)
{
	return disassembly_input(part->request->disassembly, insn->instruction.address).bytes;
}

void part_spell(const struct code_part *part, const struct annotated_insn *insn, enum syntax syntax,
		struct instruction_text *text)
{
	struct decoder_input input =
		disassembly_input(part->request->disassembly, insn->instruction.address);

	input.is_data = insn->instruction.flow == FLOW_UNDECODABLE;
	decoder_format(&input, syntax == SYNTAX_INTEL, text);
}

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
