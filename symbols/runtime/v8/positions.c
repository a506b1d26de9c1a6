#include "symbols/runtime/v8/positions.h"

/* The check of the stack on entry to a function comes before its first bytecode. */
#define ENTRY_OFFSET (-1)

/* The first opcodes are prefixes, in pairs, that double and quadruple the size of operands. */
#define PREFIX_OPCODES 4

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
