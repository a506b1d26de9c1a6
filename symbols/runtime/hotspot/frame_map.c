/*
 * One pass over the instructions, in order. The state before an instruction comes from an entry
 * point, else from a jump that was passed, else from the instruction before it.
 */
#include <string.h>

#include "symbols/runtime/hotspot/frame_arch.h"
#include "symbols/runtime/hotspot/jvm.h"

#define WORD 8
#define LOST INT32_MIN
#define DEPTH_MAX (1 << 20)
#define ROWS_MAX (1 << 16)

struct row {
	uint32_t start;
	struct frame_rule rule;
};

struct frame_map {
	uint64_t address;
	uint64_t size;
	uint64_t first_exit;
	uint32_t row_count;
	uint32_t call_count;
	struct row rows[]; /* then the offsets that follow calls */
};

struct builder {
	struct scanned_code code;
	GArray *rows;
	GArray *calls;
	uint64_t first_exit;
};

/* Each is a depth below the caller's SP, or LOST. A slot is 0 while a register has its value. */
struct depths {
	int32_t sp, fp;
	int32_t fp_slot, return_slot;
	int32_t return_register;
};

struct sweep {
	const struct frame_layout *layout;
	struct depths now;
	uint8_t *jumped_to; /* by offset: an index into `states`, or 0 */
	struct depths states[UINT8_MAX + 1];
	unsigned int state_count;
};

static const struct depths lost = { LOST, LOST, LOST, LOST, 0 };
static const struct frame_rule unknown_rule = { .state = FRAME_UNKNOWN };

static bool place_equal(struct frame_place a, struct frame_place b)
{
	return a.base == b.base && a.loaded == b.loaded && a.offset == b.offset;
}

static struct builder builder_new(struct scanned_code code)
{
	return (struct builder){ code, g_array_new(false, false, sizeof(struct row)),
				 g_array_new(false, false, sizeof(uint32_t)), 0 };
}

static void builder_add(struct builder *builder, uint32_t offset, const struct frame_rule *rule)
{
	GArray *rows = builder->rows;
	const struct frame_rule *last =
		rows->len ? &g_array_index(rows, struct row, rows->len - 1).rule : &unknown_rule;

	if (rows->len >= ROWS_MAX)
		rule = &unknown_rule;
	if (last->state != rule->state || !place_equal(last->sp, rule->sp) ||
	    !place_equal(last->pc, rule->pc) || !place_equal(last->fp, rule->fp))
		g_array_append_vals(rows, &(struct row){ offset, *rule }, 1);
}

/* What cannot be decoded before `end` is a SCAN_STOP of one byte or word. */
static struct scan_instruction builder_read(struct builder *builder, uint32_t offset, uint32_t end)
{
	struct scanned_code rest = { builder->code.address + offset, end - offset,
				     builder->code.bytes + offset };
	struct scan_instruction instruction = {};
	uint32_t next;

	frame_arch.instructions->read(rest, &instruction);
	instruction.size = CLAMP(instruction.size, 1, rest.size);
	next = offset + instruction.size;
	if (instruction.flow == SCAN_CALL)
		g_array_append_val(builder->calls, next);
	if (instruction.flow == SCAN_JUMP_INDIRECT && !builder->first_exit)
		builder->first_exit = builder->code.address + next;
	return instruction;
}

static struct frame_map *builder_finish(struct builder *builder)
{
	size_t rows = builder->rows->len * sizeof(struct row);
	size_t calls = builder->calls->len * sizeof(uint32_t);
	struct frame_map *map = g_malloc(sizeof(*map) + rows + calls);

	*map = (struct frame_map){ builder->code.address, builder->code.size, builder->first_exit,
				   builder->rows->len, builder->calls->len };
	if (rows)
		memcpy(map->rows, builder->rows->data, rows);
	if (calls)
		memcpy(map->rows + map->row_count, builder->calls->data, calls);
	g_array_unref(builder->rows);
	g_array_unref(builder->calls);
	return map;
}

static bool falls_through(enum scan_flow flow)
{
	return flow == SCAN_NEXT || flow == SCAN_CALL || flow == SCAN_BRANCH;
}

static struct depths depths_at_entry(void)
{
	int32_t pushed = ARCH_HAS_LINK_REGISTER ? 0 : WORD;

	return (struct depths){ pushed, LOST, 0, pushed, ARCH_RETURN };
}

static struct depths depths_in_body(const struct frame_layout *layout)
{
	if (!layout->size)
		return depths_at_entry();
	return (struct depths){ (int32_t)layout->size, layout->keeps_fp ? 2 * WORD : LOST, 2 * WORD,
				WORD, ARCH_RETURN };
}

static int32_t depth_of(const struct depths *now, const struct scan_effect *effect)
{
	int32_t base = effect->base == SCAN_SP ? now->sp : effect->base == SCAN_FP ? now->fp : LOST;

	if (base == LOST || effect->offset > base || effect->offset < base - DEPTH_MAX)
		return LOST;
	return (int32_t)(base - effect->offset);
}

/* Follows the caller's value of a register into its slot and back. */
static void follow_saved(int32_t *slot, enum scan_action action, int32_t depth)
{
	if (!*slot)
		*slot = action != SCAN_STORE ? LOST : depth == LOST ? 0 : depth;
	else if (action == SCAN_LOAD && depth != LOST && depth == *slot)
		*slot = 0;
}

static void depths_follow(struct depths *now, const uint8_t *bytes,
			  const struct scan_instruction *instruction)
{
	if (now->return_slot > 0 && now->return_slot == now->sp &&
	    frame_arch_popped(bytes, instruction) >= 0) {
		now->return_slot = 0;
		now->return_register = frame_arch_popped(bytes, instruction);
	}
	for (unsigned int i = 0; i < instruction->effect_count; i++) {
		const struct scan_effect *effect = &instruction->effects[i];
		int32_t depth = depth_of(now, effect);
		int32_t value = effect->action == SCAN_ADD ? depth : LOST;

		if (effect->target == SCAN_FP)
			follow_saved(&now->fp_slot, effect->action, depth);
		if (effect->target == SCAN_LINK && ARCH_HAS_LINK_REGISTER)
			follow_saved(&now->return_slot, effect->action, depth);
		if (effect->action != SCAN_STORE && effect->target == SCAN_SP)
			now->sp = value;
		if (effect->action != SCAN_STORE && effect->target == SCAN_FP)
			now->fp = value;
	}
	if (!now->return_slot && instruction->flow == SCAN_CALL)
		now->return_slot = LOST;
	if (!now->return_slot && frame_arch_pushed(bytes, instruction) == now->return_register)
		now->return_slot = now->sp;
}

static struct frame_rule depths_rule(const struct depths *now, bool prefer_fp)
{
	bool by_fp = now->fp != LOST && (prefer_fp || now->sp == LOST);
	int32_t depth = by_fp ? now->fp : now->sp;
	uint8_t base = by_fp ? ARCH_FP : ARCH_SP;

	if (depth == LOST || now->return_slot == LOST || now->fp_slot == LOST)
		return unknown_rule;
	return (struct frame_rule){
		FRAME_PLAIN,
		PLACE_IN(base, depth),
		now->return_slot ? PLACE_AT(base, depth - now->return_slot)
				 : PLACE_IN(now->return_register, 0),
		now->fp_slot ? PLACE_AT(base, depth - now->fp_slot) : PLACE_IN(ARCH_FP, 0),
	};
}

static void sweep_note_jump(struct sweep *sweep, uint64_t target)
{
	unsigned int index = 1;

	if (sweep->jumped_to[target] || depths_rule(&sweep->now, false).state == FRAME_UNKNOWN)
		return;
	while (index <= sweep->state_count &&
	       memcmp(&sweep->states[index], &sweep->now, sizeof(sweep->now)) != 0)
		index++;
	if (index > UINT8_MAX)
		return;
	sweep->states[index] = sweep->now;
	sweep->state_count = MAX(sweep->state_count, index);
	sweep->jumped_to[target] = index;
}

/*
 * The JVM overwrites an entry with a shorter jump, so decoding starts afresh at each known place.
 */
static uint32_t next_known_place(const struct frame_layout *layout, uint32_t offset, uint32_t end)
{
	const int64_t places[] = { layout->entries[0], layout->entries[1], layout->complete };

	for (size_t i = 0; i < G_N_ELEMENTS(places); i++)
		if (places[i] > offset && places[i] < end)
			end = places[i];
	return end;
}

static void sweep_arrive(struct sweep *sweep, uint32_t offset)
{
	const struct frame_layout *layout = sweep->layout;

	if (!offset || offset == layout->entries[0] || offset == layout->entries[1])
		sweep->now = depths_at_entry();
	else if (offset == layout->complete && layout->is_method)
		sweep->now = depths_in_body(layout);
	else if (sweep->jumped_to[offset])
		sweep->now = sweep->states[sweep->jumped_to[offset]];
}

struct frame_map *frame_map_of_code(struct scanned_code code, const struct frame_layout *layout)
{
	struct sweep sweep = { .layout = layout, .jumped_to = g_malloc0(code.size + 1) };
	struct builder builder = builder_new(code);

	for (uint32_t at = 0; at < code.size && layout->size < DEPTH_MAX;) {
		struct scan_instruction instruction =
			builder_read(&builder, at, next_known_place(layout, at, code.size));
		struct frame_rule rule;

		sweep_arrive(&sweep, at);
		rule = depths_rule(&sweep.now, layout->keeps_fp);
		builder_add(&builder, at, &rule);
		depths_follow(&sweep.now, code.bytes + at, &instruction);
		if ((instruction.flow == SCAN_JUMP || instruction.flow == SCAN_BRANCH) &&
		    instruction.target - code.address < code.size)
			sweep_note_jump(&sweep, instruction.target - code.address);
		at += instruction.size;
		if (!falls_through(instruction.flow))
			sweep.now = layout->is_method && at >= layout->complete
					    ? depths_in_body(layout)
					    : lost;
	}
	g_free(sweep.jumped_to);
	return builder_finish(&builder);
}

static bool outlasts_call(const struct frame_rule *rule)
{
	return rule->state != FRAME_LEFT || (rule->pc.loaded && rule->sp.base == ARCH_SP);
}

static void add_codelet(struct builder *builder, const struct hotspot_codelet *codelet)
{
	uint32_t start = codelet->start - builder->code.address;
	uint32_t end = codelet->end - builder->code.address;
	struct scanned_code code = { codelet->start, end - start, builder->code.bytes + start };
	struct codelet_state state = { .rule = frame_rule_interpreted() };
	struct frame_rule entering = frame_rule_none(), branched = unknown_rule;
	uint64_t branched_to = 0; /* the last branch without a frame, as around an aligned call */

	if (codelet->is_method_entry || codelet->is_native_entry) {
		entering.state = FRAME_ENTERING;
		entering.sp = PLACE_IN(frame_arch_sender_register(code), 0);
		state.rule = entering;
	}
	for (uint32_t at = start; at < end;) {
		struct scan_instruction instruction = builder_read(builder, at, end);

		if (builder->code.address + at == branched_to && state.rule.state != FRAME_LEFT)
			state.rule = branched;
		builder_add(builder, at, &state.rule);
		if (instruction.flow == SCAN_BRANCH && state.rule.state == FRAME_LEFT) {
			branched = state.rule;
			branched_to = instruction.target;
		}
		if (instruction.flow == SCAN_NEXT && state.rule.state != FRAME_UNKNOWN)
			frame_arch_interpret(&state, builder->code.bytes + at, &instruction);
		else if (!falls_through(instruction.flow))
			state.rule = state.rule.state == FRAME_ENTERING ? entering
									: frame_rule_interpreted();
		else if (instruction.flow == SCAN_CALL && !outlasts_call(&state.rule))
			state.rule = unknown_rule;
		at += instruction.size;
	}
	builder_add(builder, end, &unknown_rule);
}

struct frame_map *frame_map_of_interpreter(struct scanned_code code,
					   const struct hotspot_codelet *codelets, size_t count)
{
	struct builder builder = builder_new(code);
	uint64_t done = code.address;

	for (const struct hotspot_codelet *codelet = codelets; count--; codelet++) {
		if (codelet->start < done || codelet->end <= codelet->start ||
		    codelet->end - code.address > code.size)
			continue;
		add_codelet(&builder, codelet);
		done = codelet->end;
	}
	return builder_finish(&builder);
}

size_t frame_map_bytes(const struct frame_map *map)
{
	return sizeof(*map) + map->row_count * sizeof(struct row) +
	       map->call_count * sizeof(uint32_t);
}

/* How many of the sorted items, which each begin with an offset, are at `offset` or before. */
static uint32_t count_up_to(const void *items, size_t size, uint32_t count, uint64_t offset)
{
	uint32_t low = 0;

	while (low < count) {
		uint32_t middle = low + (count - low) / 2;

		if (*(const uint32_t *)(items + middle * size) <= offset)
			low = middle + 1;
		else
			count = middle;
	}
	return low;
}

const struct frame_rule *frame_map_rule(const struct frame_map *map, uint64_t pc)
{
	uint64_t offset = pc - map->address;
	uint32_t count = count_up_to(map->rows, sizeof(struct row), map->row_count, offset);

	return count && offset < map->size ? &map->rows[count - 1].rule : &unknown_rule;
}

bool frame_map_follows_call(const struct frame_map *map, uint64_t pc)
{
	const uint32_t *calls = (const uint32_t *)(map->rows + map->row_count);
	uint32_t count = count_up_to(calls, sizeof(*calls), map->call_count, pc - map->address);

	return count && calls[count - 1] == pc - map->address;
}

uint64_t frame_map_first_exit(const struct frame_map *map)
{
	return map->first_exit;
}

struct frame_rule frame_rule_scan(struct scanned_code code, uint64_t pc, bool after_call)
{
	struct scanned_frame frame = code_scan(frame_arch.instructions, &code, 1, pc, after_call);
	uint8_t base = frame.from_fp ? ARCH_FP : ARCH_SP;

	if (frame.result != SCAN_PROVED && frame.result != SCAN_LIKELY)
		return unknown_rule;
	return (struct frame_rule){
		FRAME_PLAIN,
		PLACE_IN(base, frame.cfa_offset),
		frame.return_offset ? PLACE_AT(base, frame.cfa_offset + frame.return_offset)
				    : PLACE_IN(ARCH_RETURN, 0),
		frame.fp_offset ? PLACE_AT(base, frame.cfa_offset + frame.fp_offset)
				: PLACE_IN(ARCH_FP, 0),
	};
}
