#include "symbols/probe/control_flow.h"

#include <dwarf.h>

#include "config/base/spelling.h"
#include "symbols/disasm/decoder.h"
#include "symbols/probe/probe_arch.h"
#include "symbols/unwind/cfi.h"

#define STACK_CHECK_INSTRUCTIONS_MAX 8
#define PARTS_MAX 16
#define CALLEES_MAX 256

/* Assembly routines that share code lie side by side. */
#define NEIGHBOURHOOD (16 << 10)

/* A function, or a part of one that the compiler has moved away. */
struct code {
	const char *name; /* "" if it has no symbol */
	uint64_t start;
	uint64_t size;
	GBytes *bytes;
	GArray *instructions;
};

enum frame_state {
	FRAME_UNKNOWN,
	FRAME_NONE, /* the stack is as on entry */
	FRAME_OPEN,
};

bool flow_is_irregular(const char *symbol)
{
	static const char *const patterns[] = {
		"_start",	"*setjmp",	 "*vfork",	 "*getcontext", "*swapcontext",
		"*dlopen",	"*dlmopen",	 "*dlsym",	 "*dlvsym",	"_Unwind_*",
		"__cxa_*throw", "_dl_runtime_*", "__restore_rt", "*.cold*",	"*_fcontext",
	};

	for (size_t i = 0; i < G_N_ELEMENTS(patterns); i++)
		if (spelling_matches(patterns[i], symbol))
			return true;
	return false;
}

static void code_free(struct code *code)
{
	g_bytes_unref(code->bytes);
	g_array_unref(code->instructions);
	g_free(code);
}

typedef struct code owned_code;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(owned_code, code_free)

#define for_each_instruction(each, code)                                                  \
	for (const struct instruction *(each) = (const void *)(code)->instructions->data, \
				      *end_ = (each) + (code)->instructions->len;         \
	     (each) < end_; (each)++)

static bool code_has(const struct code *code, uint64_t address)
{
	return address - code->start < code->size;
}

static const uint8_t *bytes_of(const struct code *code, const struct instruction *instruction)
{
	return (const uint8_t *)g_bytes_get_data(code->bytes, NULL) +
	       (instruction->address - code->start);
}

static void match_entry(void *context, const struct cfi_entry *entry)
{
	struct code *code = context;

	if (!code->size && !entry->damaged && code->start - entry->start < entry->size) {
		code->start = entry->start;
		code->size = entry->size;
	}
}

/* The code around an address, bounded by its symbol or else by its FDE; or NULL. */
static struct code *code_read(const struct probed_object *object, uint64_t address)
{
	const struct object_function *symbol = object_function_at(object, address);
	unsigned int machine = object->is_kernel ? EM_NONE : object->file->header.e_machine;
	struct code code = { "", .start = address };
	struct elf_section frames;
	const uint8_t *bytes;

	if (!decoder_knows(machine))
		return NULL;
	if (symbol)
		code = (struct code){ symbol->name, symbol->address, .size = symbol->size };
	else if (machine == probe_arch.machine && elf_file_read(object->file, ".eh_frame", &frames))
		cfi_entry_foreach(&frames, CFI_EH_FRAME, match_entry, &code);
	if (!(code.bytes = object_read_code(object, code.start, code.size)))
		return NULL;
	bytes = g_bytes_get_data(code.bytes, NULL);
	code.instructions = g_array_new(false, false, sizeof(struct instruction));
	for (size_t at = 0; at < code.size;) {
		struct instruction instruction = decoder_read(&(struct decoder_input){
			machine, bytes + at, code.size - at, .address = code.start + at });

		g_array_append_val(code.instructions, instruction);
		at += MAX(instruction.size, 1);
	}
	return g_memdup2(&code, sizeof(code));
}

static bool is_direct_jump(const struct instruction *instruction)
{
	return instruction->flow == FLOW_JUMP && instruction->reference == REFERENCE_CODE;
}

/* If the block at `address` makes one call and starts the function again, the jump that does. */
static const struct instruction *restart_from(const struct code *code, uint64_t address)
{
	unsigned int calls = 0;

	for_each_instruction(each, code) {
		if (each->address < address || each->flow == FLOW_NEXT ||
		    (each->flow == FLOW_CALL && !calls++))
			continue;
		return calls == 1 && is_direct_jump(each) && each->target == code->start ? each
											 : NULL;
	}
	return NULL;
}

/* The last jump of Go's stack check, or NULL. A large frame has two. */
static const struct instruction *stack_check_of(const struct probed_object *object,
						const struct code *code)
{
	const struct instruction *all = (const void *)code->instructions->data, *last = NULL;
	size_t count = MIN(code->instructions->len, STACK_CHECK_INSTRUCTIONS_MAX);

	for (const struct instruction *each = all; object->is_go && each < all + count; each++) {
		if (each->flow == FLOW_NEXT)
			continue;
		if (!is_direct_jump(each) || each->target <= each->address ||
		    !restart_from(code, each->target))
			break;
		last = each;
	}
	return last;
}

uint64_t flow_after_stack_check(const struct probed_object *object, uint64_t entry)
{
	g_autoptr(owned_code) code = object->is_go ? code_read(object, entry) : NULL;
	const struct instruction *check =
		code && code->start == entry ? stack_check_of(object, code) : NULL;

	return check ? check->address + check->size : entry;
}

bool flow_loops_to_entry(const struct probed_object *object, uint64_t entry)
{
	g_autoptr(owned_code) code = code_read(object, entry);
	const struct instruction *check, *restart;

	if (!code || code->start != entry)
		return false;
	check = stack_check_of(object, code);
	restart = check ? restart_from(code, check->target) : NULL;
	for_each_instruction(each, code)
		if (is_direct_jump(each) && each != restart &&
		    each->target == (check ? check->address + check->size : entry))
			return true;
	return false;
}

static enum frame_state frame_at(const struct probed_object *object, uint64_t address)
{
	g_autofree Dwarf_Frame *frame = NULL;
	Dwarf_Op *cfa;
	size_t count;

	if ((dwarf_cfi_addrframe(object->eh_frame, address, &frame) &&
	     dwarf_cfi_addrframe(dwarf_getcfi(object->dwarf), address, &frame)) ||
	    dwarf_frame_cfa(frame, &cfa, &count) || !count)
		return FRAME_UNKNOWN;
	return count == 1 && cfa->atom == DW_OP_bregx && cfa->number == probe_arch.stack_pointer &&
			       (int64_t)cfa->number2 == probe_arch.entry_cfa
		       ? FRAME_NONE
		       : FRAME_OPEN;
}

/* Whether a computed jump stays in its function. */
static bool is_switch(const struct probed_object *object, const struct code *code,
		      const struct instruction *jump)
{
	/* This is through a global pointer, as in a PLT, whose CFI would pass for an open frame. */
	if (jump->reference == REFERENCE_DATA)
		return false;
	return frame_at(object, jump->address) == FRAME_OPEN ||
	       (jump->address > code->start &&
		probe_arch_is_table_jump(bytes_of(code, jump - 1), jump[-1].size + jump->size));
}

/*
 * Whether all code that can be reached from `address` is known, and none of it leads to `entry`.
 * `seen` has the addresses that were already followed.
 */
static bool is_contained(const struct probed_object *object, uint64_t address, uint64_t entry,
			 GHashTable *seen)
{
	g_autoptr(owned_code) code = NULL;

	if (!g_hash_table_add(seen, GSIZE_TO_POINTER(address)))
		return true;
	if (g_hash_table_size(seen) > CALLEES_MAX || !(code = code_read(object, address)) ||
	    (flow_is_irregular(code->name) && !strstr(code->name, ".cold")))
		return false;
	for_each_instruction(each, code) {
		if (each->flow == FLOW_NEXT || each->flow == FLOW_RETURN)
			continue;
		if (each->reference != REFERENCE_CODE) {
			if (each->flow != FLOW_JUMP || !is_switch(object, code, each))
				return false;
		} else if (each->target == entry ||
			   (!code_has(code, each->target) &&
			    !is_contained(object, each->target, entry, seen))) {
			return false;
		}
	}
	return true;
}

struct exit_search {
	const struct probed_object *object;
	uint64_t entry;
	GPtrArray *parts; /* struct code; the first has the entry */
	GArray *exits;
	GHashTable *callees;
	bool exposed;
};

static bool is_inside(const struct exit_search *search, uint64_t address)
{
	for (size_t i = 0; i < search->parts->len; i++)
		if (code_has(search->parts->pdata[i], address))
			return true;
	return false;
}

static bool jumps_into_body(const struct exit_search *search, const struct code *other)
{
	for_each_instruction(each, other)
		if (is_direct_jump(each) && each->target != search->entry &&
		    is_inside(search, each->target))
			return true;
	return false;
}

static bool add_part(struct exit_search *search, struct code *part)
{
	if (part)
		g_ptr_array_add(search->parts, part);
	return part && search->parts->len <= PARTS_MAX;
}

/* A jump table can lead to the cold part, with no jump that shows it. */
static bool add_cold_part(struct exit_search *search)
{
	const GArray *functions = search->object->functions;
	const struct code *hot = search->parts->pdata[0];
	g_autofree char *name = g_strconcat(hot->name, ".cold", NULL);
	uint64_t address = 0;

	for (size_t i = 0; i < functions->len; i++) {
		const struct object_function *function =
			&g_array_index(functions, struct object_function, i);

		if (!g_str_has_prefix(function->name, name))
			continue;
		if (address && address != function->address)
			return false;
		address = function->address;
	}
	return !address || is_inside(search, address) ||
	       add_part(search, code_read(search->object, address));
}

static bool add_exit(struct exit_search *search, const struct code *code,
		     const struct instruction *exit)
{
	const uint8_t *bytes = g_bytes_get_data(code->bytes, NULL);

	g_array_append_val(search->exits, exit->address);
	return !probe_arch_falls_through(bytes_of(code, exit), exit->size) &&
	       probe_arch_can_step(bytes, code->size, exit->address - code->start);
}

/* A direct jump out of the known parts leads to a further part, or is a tail call. */
static bool follow_jump(struct exit_search *search, const struct code *code,
			const struct instruction *jump)
{
	const struct probed_object *object = search->object;
	g_autoptr(owned_code) other = code_read(object, jump->target);
	enum frame_state frame = frame_at(object, jump->address);

	if (other && (strstr(other->name, ".cold") ||
		      (!*other->name && frame == frame_at(object, jump->target) &&
		       (frame == FRAME_OPEN || jumps_into_body(search, other)))))
		return add_part(search, g_steal_pointer(&other));
	search->exposed |= jump->target == search->entry ||
			   !is_contained(object, jump->target, search->entry, search->callees);
	return frame == FRAME_NONE && add_exit(search, code, jump);
}

static bool follow(struct exit_search *search, const struct code *code,
		   const struct instruction *instruction)
{
	bool direct = instruction->reference == REFERENCE_CODE;

	switch (instruction->flow) {
	case FLOW_NEXT:
		return true;
	case FLOW_CALL:
		return !direct || instruction->target == search->entry ||
		       !is_inside(search, instruction->target);
	case FLOW_RETURN:
		return frame_at(search->object, instruction->address) != FRAME_OPEN &&
		       add_exit(search, code, instruction);
	case FLOW_JUMP:
		if (direct)
			return is_inside(search, instruction->target) ||
			       follow_jump(search, code, instruction);
		if (is_switch(search->object, code, instruction))
			return add_cold_part(search);
		/*
		 * Through a global pointer, it is a tail call. Through a register, nothing tells.
		 */
		search->exposed = true;
		return instruction->reference == REFERENCE_DATA &&
		       frame_at(search->object, instruction->address) == FRAME_NONE &&
		       add_exit(search, code, instruction);
	default:
		return false;
	}
}

/* A call that comes last does not return. */
static bool runs_off_its_end(const struct code *code)
{
	const struct instruction *last =
		&g_array_index(code->instructions, struct instruction, code->instructions->len - 1);

	return last->flow != FLOW_CALL &&
	       probe_arch_falls_through(bytes_of(code, last), last->size);
}

/* Whether another function jumps into this one, so that its returns end that one's calls too. */
static bool shares_its_body(const struct exit_search *search)
{
	const GArray *functions = search->object->functions;

	for (size_t i = 0; i < functions->len; i++) {
		uint64_t address = g_array_index(functions, struct object_function, i).address;
		g_autoptr(owned_code) other = NULL;

		if (address == search->entry ||
		    address - search->entry + NEIGHBOURHOOD > 2 * NEIGHBOURHOOD)
			continue;
		if (code_has(search->parts->pdata[0], address))
			return true;
		other = is_inside(search, address) ? NULL : code_read(search->object, address);
		if (other && jumps_into_body(search, other))
			return true;
	}
	return false;
}

static bool find_exits(struct exit_search *search)
{
	if (!add_part(search, code_read(search->object, search->entry)))
		return false;
	for (size_t i = 0; i < search->parts->len; i++) {
		const struct code *code = search->parts->pdata[i];

		for_each_instruction(each, code)
			if (!follow(search, code, each))
				return false;
		if (runs_off_its_end(code))
			return false;
	}
	return search->exits->len && !shares_its_body(search);
}

GArray *flow_find_returns(const struct probed_object *object, uint64_t entry, bool *exposed)
{
	g_autoptr(GPtrArray) parts = g_ptr_array_new_with_free_func((GDestroyNotify)code_free);
	g_autoptr(GHashTable) callees = g_hash_table_new(NULL, NULL);
	GArray *exits = g_array_new(false, false, sizeof(entry));
	struct exit_search search = { object, entry, parts, exits, callees, false };
	bool native = !object->is_kernel && object->file->header.e_machine == probe_arch.machine;

	if (native && find_exits(&search)) {
		*exposed = search.exposed;
		return exits;
	}
	g_hash_table_remove_all(callees);
	*exposed = !native || !is_contained(object, entry, entry, callees);
	return g_array_append_val(g_array_set_size(exits, 0), entry);
}
