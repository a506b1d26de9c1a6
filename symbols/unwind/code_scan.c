#include "symbols/unwind/code_scan.h"

#include <glib.h>

#define WORD 8

/* These bound the work for one address. */
#define INSTRUCTIONS_MAX 4096
#define PATHS_MAX 192
#define STORES_MAX 8
#define VISITED_SLOTS (2 * INSTRUCTIONS_MAX)
#define OFFSET_MAX (1 << 24)

/* What a register held when the scan began, plus an offset; or the word at that sum. */
struct value {
	enum scan_register origin : 8; /* SCAN_OTHER: unknown */
	bool loaded;
	int32_t offset;
};

struct store {
	struct value address;
	struct value value;
};

struct path {
	uint64_t pc;
	struct value registers[SCAN_OTHER + 1];
	struct store stores[STORES_MAX];
	unsigned int store_count;
	struct value first_fp; /* what replaced the frame pointer first */
	int32_t highest_sp;
	int32_t sp_at_call; /* the highest, or INT32_MIN before any call */
	bool after_call;
	bool passed_padding; /* right after a call */
};

struct scan {
	const struct instruction_set *set;
	const struct scanned_code *ranges;
	size_t range_count;
	unsigned int budget;
	bool exhaustive; /* no path was dropped for lack of room */
	bool uses_fp;
	bool ambiguous; /* two paths gave different likely frames */
	struct scanned_frame likely;
	unsigned int path_count;
	struct path paths[PATHS_MAX];
	uint32_t visited[VISITED_SLOTS];
};

static const struct value unknown = { .origin = SCAN_OTHER };
static const struct scanned_frame frame_record = { SCAN_PROVED, true, 2 * WORD, -2 * WORD, -WORD };

struct scanned_code scanned_code_find(const struct scanned_code *ranges, size_t count,
				      uint64_t address)
{
	uint64_t skipped;

	if (!count)
		return (struct scanned_code){};
	for (; count > 1; count -= count / 2)
		if (ranges[count / 2].address <= address)
			ranges += count / 2;
	skipped = address - ranges->address;
	if (skipped >= ranges->size)
		return (struct scanned_code){};
	return (struct scanned_code){ address, ranges->size - skipped, ranges->bytes + skipped };
}

static struct scanned_code code_at(const struct scan *scan, uint64_t address)
{
	return scanned_code_find(scan->ranges, scan->range_count, address);
}

static bool value_equal(struct value a, struct value b)
{
	return a.origin != SCAN_OTHER && a.origin == b.origin && a.loaded == b.loaded &&
	       a.offset == b.offset;
}

static bool value_is_untouched(struct value value, enum scan_register origin)
{
	return value_equal(value, (struct value){ .origin = origin });
}

static struct value value_add(struct value value, int64_t offset)
{
	if (!offset)
		return value;
	if (value.loaded || offset < -OFFSET_MAX || offset > OFFSET_MAX ||
	    ABS(value.offset + offset) > OFFSET_MAX)
		return unknown;
	value.offset += offset;
	return value;
}

static struct value load(const struct path *path, struct value address)
{
	for (unsigned int i = 0; i < path->store_count; i++)
		if (value_equal(path->stores[i].address, address))
			return path->stores[i].value;
	/* No dump holds what lies below the stack pointer. */
	if (address.loaded || address.origin > SCAN_FP ||
	    (address.origin == SCAN_SP && address.offset < 0))
		return unknown;
	address.loaded = true;
	return address;
}

/*
 * When there is no room, a store of an unknown value is forgotten. Those are a function's locals.
 */
static void store(struct path *path, struct value address, struct value value)
{
	unsigned int chosen = path->store_count;

	if (address.loaded || address.origin > SCAN_FP)
		return;
	for (unsigned int i = 0; i < path->store_count; i++) {
		if (value_equal(path->stores[i].address, address)) {
			chosen = i;
			break;
		}
		if (chosen == STORES_MAX && path->stores[i].value.origin == SCAN_OTHER)
			chosen = i;
	}
	if (chosen < STORES_MAX)
		path->stores[chosen] = (struct store){ address, value };
	path->store_count += chosen == path->store_count && chosen < STORES_MAX;
}

static void apply(struct path *path, const struct scan_effect *effect)
{
	struct value sum = value_add(path->registers[effect->base], effect->offset);

	if (effect->action == SCAN_ADD && effect->target == SCAN_FP &&
	    value_is_untouched(path->registers[SCAN_FP], SCAN_FP))
		path->first_fp = sum;
	if (effect->action == SCAN_STORE)
		store(path, sum, path->registers[effect->target]);
	else if (effect->target != SCAN_OTHER)
		path->registers[effect->target] =
			effect->action == SCAN_LOAD ? load(path, sum) : sum;
	if (path->registers[SCAN_SP].origin == SCAN_SP && !path->registers[SCAN_SP].loaded)
		path->highest_sp = MAX(path->highest_sp, path->registers[SCAN_SP].offset);
}

static void note_call(struct path *path)
{
	path->registers[SCAN_LINK] = unknown;
	path->after_call = true;
	if (path->registers[SCAN_SP].origin == SCAN_SP)
		path->sp_at_call = MAX(path->sp_at_call, path->registers[SCAN_SP].offset);
}

/* Where the caller's value of a register is, as an offset from the CFA; 0 if in the register. */
static bool find_saved(struct value value, enum scan_register number, struct value cfa,
		       int32_t *offset)
{
	*offset = value.loaded ? value.offset - cfa.offset : 0;
	return value.loaded ? value.origin == cfa.origin && *offset < 0
			    : value_is_untouched(value, number);
}

/* The frame, if the path's registers are those with which the function was entered. */
static struct scanned_frame frame_at_exit(const struct scan *scan, const struct path *path)
{
	bool pushed = !scan->set->has_link_register;
	struct value sp = path->registers[SCAN_SP], cfa = sp;
	struct value return_address = pushed ? load(path, sp) : path->registers[SCAN_LINK];
	struct scanned_frame frame = { .result = SCAN_PROVED };

	/*
	 * The return address may have been copied down, to make room for a tail call's arguments.
	 */
	if (pushed && return_address.loaded)
		cfa = (struct value){ return_address.origin, false, return_address.offset + WORD };
	/* A push and a return make a jump. */
	if (cfa.origin > SCAN_FP || cfa.loaded || cfa.offset < (pushed ? WORD : 0) ||
	    (cfa.origin == SCAN_SP && cfa.offset - (pushed ? WORD : 0) < path->highest_sp) ||
	    !find_saved(path->registers[SCAN_FP], SCAN_FP, cfa, &frame.fp_offset) ||
	    !find_saved(return_address, SCAN_LINK, cfa, &frame.return_offset))
		return (struct scanned_frame){};
	frame.from_fp = cfa.origin == SCAN_FP;
	frame.cfa_offset = cfa.offset;
	/* The frame pointer is saved but not yet set, so the register is still the caller's. */
	if (!frame.from_fp && value_equal(path->first_fp, value_add(cfa, frame.fp_offset)))
		frame.fp_offset = 0;
	/*
	 * A call that never returns can be the last instruction of its function. The path has then
	 * run into the next function, and so seems to have made that call without a frame.
	 */
	if (pushed && !frame.from_fp && path->sp_at_call >= cfa.offset - WORD)
		frame.result = path->passed_padding ? SCAN_UNKNOWN : SCAN_LIKELY;
	return frame;
}

/* Whether an x86-64 path has replaced the frame pointer with the word that it pointed to. */
static bool has_left_record(const struct scan *scan, const struct path *path)
{
	return !scan->set->has_link_register &&
	       value_equal(path->registers[SCAN_FP], (struct value){ SCAN_FP, true, 0 });
}

/*
 * On x86-64 a frame record lies right below the return address, so the path need go no further than
 * where one is built or taken down. JavaScript's builtins do not end in a plain return.
 */
static struct scanned_frame frame_at_record(const struct scan *scan, const struct path *path)
{
	struct value sp = path->registers[SCAN_SP], fp = path->registers[SCAN_FP];
	struct path entry = *path;
	struct scanned_frame frame;

	if (has_left_record(scan, path) && value_equal(sp, (struct value){ SCAN_FP, false, WORD }))
		return frame_record;
	if (!value_equal(fp, sp) || !value_is_untouched(load(path, sp), SCAN_FP))
		return (struct scanned_frame){};
	entry.registers[SCAN_SP] = value_add(sp, WORD);
	entry.registers[SCAN_FP] = load(path, sp);
	frame = frame_at_exit(scan, &entry);
	return frame.result == SCAN_PROVED ? frame : (struct scanned_frame){};
}

static void note_likely(struct scan *scan, struct scanned_frame frame)
{
	/* Nothing confirms a return address in the link register: it always points into code. */
	if (!frame.result || frame.from_fp || !frame.return_offset)
		return;
	scan->ambiguous |= scan->likely.result && (scan->likely.cfa_offset != frame.cfa_offset ||
						   scan->likely.fp_offset != frame.fp_offset);
	scan->likely = frame;
	scan->likely.result = SCAN_LIKELY;
}

/* False if `pc` has been visited. All paths to an instruction give the same frame. */
static bool visit(struct scan *scan, uint64_t pc)
{
	uint32_t key = (uint32_t)pc | 1U << 31, at = key * 0x9e3779b9U >> 16;

	for (; scan->visited[at % VISITED_SLOTS]; at++)
		if (scan->visited[at % VISITED_SLOTS] == key)
			return false;
	scan->visited[at % VISITED_SLOTS] = key;
	return true;
}

static void defer(struct scan *scan, const struct path *path, uint64_t pc)
{
	if (scan->path_count == PATHS_MAX) {
		scan->exhaustive = false;
		return;
	}
	scan->paths[scan->path_count] = *path;
	scan->paths[scan->path_count++].pc = pc;
}

/* Paths that wait behind a call come last, since the call may never return. */
static struct path take_path(struct scan *scan)
{
	unsigned int chosen = scan->path_count - 1;
	struct path path;

	for (unsigned int i = 0; i < scan->path_count; i++)
		if (!scan->paths[i].after_call)
			chosen = i;
	path = scan->paths[chosen];
	scan->paths[chosen] = scan->paths[--scan->path_count];
	return path;
}

static struct scanned_frame run_effects(struct scan *scan, struct path *path,
					const struct scan_instruction *instruction)
{
	bool sets_fp = false;

	path->passed_padding |= path->after_call && instruction->between_functions;
	path->after_call = false;
	scan->uses_fp |= instruction->uses_fp && !path->passed_padding &&
			 value_is_untouched(path->registers[SCAN_FP], SCAN_FP);
	for (unsigned int i = 0; i < instruction->effect_count; i++) {
		apply(path, &instruction->effects[i]);
		sets_fp |= instruction->effects[i].target == SCAN_FP &&
			   instruction->effects[i].action != SCAN_STORE;
	}
	path->pc += instruction->size;
	return sets_fp && !scan->set->has_link_register ? frame_at_record(scan, path)
							: (struct scanned_frame){};
}

/* Follows a path to its end, and leaves its branches for later. */
static struct scanned_frame follow(struct scan *scan, struct path path)
{
	struct scanned_code code;

	while (scan->budget && (code = code_at(scan, path.pc)).size && visit(scan, path.pc)) {
		struct scan_instruction instruction = {};
		struct scanned_frame frame;

		scan->budget--;
		scan->set->read(code, &instruction);
		frame = run_effects(scan, &path, &instruction);
		if (frame.result)
			return frame;
		switch (instruction.flow) {
		case SCAN_NEXT:
			break;
		case SCAN_CALL:
			note_call(&path);
			defer(scan, &path, path.pc);
			return frame;
		case SCAN_BRANCH:
			defer(scan, &path, instruction.target);
			break;
		case SCAN_JUMP:
			/* Code that is not at hand has CFI, so this is a tail call. */
			if (!code_at(scan, instruction.target).size)
				return frame_at_exit(scan, &path);
			path.pc = instruction.target;
			break;
		case SCAN_JUMP_INDIRECT:
			/* A tail call, unless it is a switch, which releases no stack. */
			if (has_left_record(scan, &path) && path.highest_sp)
				return frame_record;
			frame = frame_at_exit(scan, &path);
			if (frame.result == SCAN_PROVED)
				note_likely(scan, frame);
			return (struct scanned_frame){};
		case SCAN_RETURN:
			return frame_at_exit(scan, &path);
		case SCAN_RETURN_FROM_SIGNAL:
		case SCAN_EXIT_THREAD:
		case SCAN_STOP:
			return frame;
		}
	}
	return (struct scanned_frame){};
}

static enum scan_flow flow_at(const struct scan *scan, uint64_t pc)
{
	struct scanned_code code = code_at(scan, pc);
	struct scan_instruction instruction = {};

	if (code.size)
		scan->set->read(code, &instruction);
	return instruction.flow;
}

uint64_t code_scan_function_size(const struct instruction_set *set, struct scanned_code code)
{
	uint64_t furthest = 0;

	for (uint64_t at = 0; at < code.size;) {
		struct scan_instruction instruction = {};

		set->read(scanned_code_find(&code, 1, code.address + at), &instruction);
		if (!instruction.size)
			break;
		at += instruction.size;
		if (instruction.flow == SCAN_BRANCH || instruction.flow == SCAN_JUMP) {
			uint64_t target = instruction.target - code.address;

			furthest = MAX(furthest, target < code.size ? target : 0);
		}
		if (instruction.flow >= SCAN_JUMP && at > furthest)
			return at;
	}
	return 0;
}

struct scanned_frame code_scan(const struct instruction_set *set, const struct scanned_code *ranges,
			       size_t count, uint64_t pc, bool after_call)
{
	struct scan scan = { set, ranges, count, INSTRUCTIONS_MAX, .exhaustive = true };
	struct path start = { .first_fp = unknown, .sp_at_call = INT32_MIN };
	enum scan_flow first = flow_at(&scan, pc);

	if (first == SCAN_RETURN_FROM_SIGNAL)
		return (struct scanned_frame){ .result = SCAN_SIGRETURN };
	if (first == SCAN_EXIT_THREAD && after_call)
		return (struct scanned_frame){ .result = SCAN_OUTERMOST };
	for (enum scan_register number = 0; number <= SCAN_OTHER; number++)
		start.registers[number].origin = number;
	if (after_call)
		note_call(&start);
	defer(&scan, &start, pc);
	while (scan.path_count && scan.budget) {
		struct scanned_frame frame = follow(&scan, take_path(&scan));

		if (frame.result == SCAN_PROVED)
			return frame;
		note_likely(&scan, frame);
	}
	if (scan.likely.result && !scan.ambiguous && scan.exhaustive && scan.budget)
		return scan.likely;
	return (struct scanned_frame){ .result = scan.uses_fp ? SCAN_UNKNOWN : SCAN_FP_UNUSED };
}
