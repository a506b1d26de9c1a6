#include "symbols/runtime/v8/positions.h"

/* The check of the stack on entry to a function comes before its first bytecode. */
#define ENTRY_OFFSET (-1)

/* The first opcodes are prefixes, in pairs, that double and quadruple the size of operands. */
#define PREFIX_OPCODES 4

/* A relocation is a short one of one byte, or a long one with a mode and maybe with data. */
#define RELOCATION_TAG_BITS 2
#define RELOCATION_LONG 3
#define RELOCATION_JUMP_SHIFT 6

/* Counted from the release's `exit_relocation`. */
enum relocation_mode {
	CONSTANT_POOL = -2, /* the first with data */
	SCRIPT_OFFSET = 0,
	INLINING_ID = 1,
	REASON = 2,
};

struct v8_place v8_place_of(int32_t offset, uint64_t source_position)
{
	bool is_external = source_position & 1;

	return (struct v8_place){
		.offset = offset,
		.position =
			is_external ? V8_NONE : (int32_t)(source_position >> 1 & 0x3fffffff) - 1,
		.inlining = (int32_t)(source_position >> 31 & 0xffff) - 1,
	};
}

static struct cursor cursor_of(GBytes *bytes)
{
	if (!bytes)
		return (struct cursor){};
	return (struct cursor){ .bytes = g_bytes_get_data(bytes, NULL),
				.size = g_bytes_get_size(bytes) };
}

static uint64_t read_zigzag(struct cursor *cursor)
{
	uint64_t value = cursor_leb128(cursor, false);

	return value >> 1 ^ -(value & 1);
}

GArray *v8_source_positions(const struct v8_layout *layout, GBytes *table)
{
	GArray *places = g_array_new(false, false, sizeof(struct v8_place));
	unsigned int flag_bits = layout->release->has_breakable_positions ? 2 : 1;
	struct cursor cursor = cursor_of(table);
	int64_t offset = ENTRY_OFFSET;
	uint64_t position = 0;

	while (cursor.at < cursor.size) {
		struct v8_place place;

		offset += (int64_t)(cursor_leb128(&cursor, false) >> flag_bits & UINT32_MAX);
		position += read_zigzag(&cursor);
		if (cursor.failed || offset > INT32_MAX)
			return g_array_set_size(places, 0);
		place = v8_place_of((int32_t)offset, position);
		g_array_append_val(places, place);
	}
	return places;
}

static bool skip_bytecode(const struct v8_layout *layout, struct cursor *bytecode)
{
	unsigned int opcode = cursor_unsigned(bytecode, 1), scale = 0, size;

	if (opcode < PREFIX_OPCODES) {
		scale = 1 + opcode % 2;
		opcode = cursor_unsigned(bytecode, 1);
	}
	if (opcode >= layout->opcode_count)
		return false;
	size = layout->bytecode_sizes[scale * layout->opcode_count + opcode];
	return size && cursor_take(bytecode, size - 1) && !bytecode->failed;
}

/* The table has the size of the prologue, and then that of the code for each bytecode. */
GArray *v8_bytecode_offsets(const struct v8_layout *layout, GBytes *table, GBytes *bytecode)
{
	GArray *places = g_array_new(false, false, sizeof(struct v8_place));
	struct cursor sizes = cursor_of(table), code = cursor_of(bytecode);
	uint64_t offset = cursor_leb128(&sizes, false) & UINT32_MAX;

	while (sizes.at < sizes.size && code.at < code.size) {
		struct v8_place place = { (int32_t)offset, (int32_t)code.at, V8_NONE };

		if (offset > INT32_MAX || !skip_bytecode(layout, &code))
			return g_array_set_size(places, 0);
		g_array_append_val(places, place);
		offset += cursor_leb128(&sizes, false) & UINT32_MAX;
	}
	if (sizes.failed || sizes.at != sizes.size || code.at != code.size)
		g_array_set_size(places, 0);
	return places;
}

static GArray *read_exits(const struct v8_release *release, GBytes *relocations)
{
	GArray *exits = g_array_new(false, false, sizeof(struct v8_place));
	struct cursor cursor = cursor_of(relocations);
	g_autofree uint8_t *reversed = g_malloc(cursor.size);
	struct v8_place exit = {};
	uint32_t offset = 0;

	/* V8 writes them from the end to the start. */
	for (size_t i = 0; i < cursor.size; i++)
		reversed[i] = cursor.bytes[cursor.size - 1 - i];
	cursor.bytes = reversed;
	while (cursor.at < cursor.size && !cursor.failed) {
		unsigned int byte = cursor_unsigned(&cursor, 1),
			     value = byte >> RELOCATION_TAG_BITS;
		int mode = (int)value - release->exit_relocation;
		int32_t data = 0;

		if ((byte & RELOCATION_LONG) != RELOCATION_LONG) {
			offset += value;
			continue;
		}
		if (value == release->jump_relocation) {
			offset += cursor_leb128(&cursor, false) << RELOCATION_JUMP_SHIFT;
			continue;
		}
		offset += cursor_unsigned(&cursor, 1);
		if (mode >= CONSTANT_POOL)
			data = (int32_t)cursor_signed(&cursor, mode == REASON ? 1 : sizeof(data));
		if (mode == SCRIPT_OFFSET)
			exit = (struct v8_place){ (int32_t)offset, data, V8_NONE };
		exit.inlining = data;
		if (mode == INLINING_ID && data >= V8_NONE && data < UINT16_MAX && !cursor.failed)
			g_array_append_val(exits, exit);
	}
	return exits;
}

static int place_compare(const void *left, const void *right)
{
	const struct v8_place *a = left, *b = right;

	return (a->offset > b->offset) - (a->offset < b->offset);
}

static void add_place(GArray *places, uint64_t offset, const struct v8_place *like)
{
	if (like && offset <= INT32_MAX)
		g_array_append_vals(
			places,
			&(struct v8_place){ (int32_t)offset, like->position, like->inlining }, 1);
}

/* Maglev's table has one more field in its header, and one more byte in each row. */
static GArray *read_calls(const GArray *exits, const struct v8_calls *calls)
{
	GArray *places = g_array_new(false, false, sizeof(struct v8_place));
	struct cursor table = cursor_of(calls->safepoints);
	uint32_t count = cursor_unsigned(&table, 8) >> 32;
	uint32_t format = cursor_unsigned(&table, calls->is_maglev ? 8 : 4);
	unsigned int pc_size = format >> 4 & 7, index_size = format >> 7 & 7;
	unsigned int register_size = format >> 1 & 7;
	bool has_exits = format & 1 && pc_size;

	for (uint32_t i = 0; has_exits && i < count; i++) {
		int64_t pc = (int64_t)cursor_unsigned(&table, pc_size), exit_offset;
		const struct v8_place *exit;

		cursor_take(&table, index_size);
		exit_offset = (int64_t)cursor_unsigned(&table, pc_size) - 1;
		cursor_take(&table, calls->is_maglev + register_size);
		if (table.failed)
			return g_array_set_size(places, 0);
		exit = v8_place_at(exits, exit_offset);
		if (!exit)
			add_place(places, exit_offset, v8_place_find(calls->positions, pc - 1));
		else if (!calls->positions->len)
			add_place(places, pc, exit);
	}
	return places;
}

GArray *v8_return_positions(const struct v8_layout *layout, GBytes *relocations,
			    const struct v8_calls *calls)
{
	GArray *places =
		read_exits(layout->release, layout->release->has_late_exits ? NULL : relocations);
	g_autoptr(GArray) more = read_calls(places, calls);

	g_array_append_vals(places, more->data, more->len);
	g_array_sort(places, place_compare);
	return places;
}

const struct v8_place *v8_place_find(const GArray *places, int64_t offset)
{
	unsigned int low = 0, high = places->len;

	while (low < high) {
		unsigned int middle = low + (high - low) / 2;

		if (g_array_index(places, struct v8_place, middle).offset <= offset)
			low = middle + 1;
		else
			high = middle;
	}
	return low ? &g_array_index(places, struct v8_place, low - 1) : NULL;
}

const struct v8_place *v8_place_at(const GArray *places, int64_t offset)
{
	const struct v8_place *place = v8_place_find(places, offset);

	return place && place->offset == offset ? place : NULL;
}
