#include "symbols/runtime/python/lines.h"

/* The bytecode from the end of the range before it. */
struct line_range {
	uint32_t end, line;
};

struct decoder {
	struct cursor table;
	GArray *ranges;
	uint32_t offset, line;
};

/* The kinds of entry in the table of 3.11 and later. Those below the first stay on the line. */
enum location_kind {
	LOCATION_ONE_LINE = 10, /* and the next two: 0, 1 or 2 lines on */
	LOCATION_NO_COLUMNS = 13,
	LOCATION_LONG,
	LOCATION_NONE,
};

static void add_range(struct decoder *decoder, uint32_t size, uint32_t line)
{
	GArray *ranges = decoder->ranges;
	struct line_range range = { decoder->offset + size, (int32_t)line < 0 ? 0 : line };

	if (!size || decoder->table.failed)
		return;
	if (ranges->len &&
	    g_array_index(ranges, struct line_range, ranges->len - 1).line == range.line)
		g_array_set_size(ranges, ranges->len - 1);
	g_array_append_val(ranges, range);
	decoder->offset = range.end;
}

/* Up to 3.9, the line changes after the bytes. */
static void decode_lnotab_entry(struct decoder *decoder)
{
	add_range(decoder, cursor_unsigned(&decoder->table, 1), decoder->line);
	decoder->line += cursor_signed(&decoder->table, 1);
}

/* In 3.10, it changes before them. */
static void decode_linetable_entry(struct decoder *decoder)
{
	uint32_t size = cursor_unsigned(&decoder->table, 1);
	int64_t change = cursor_signed(&decoder->table, 1);

	if (change != INT8_MIN)
		decoder->line += change;
	add_range(decoder, size, change == INT8_MIN ? 0 : decoder->line);
}

/* Groups of six bits, the lowest first. The lowest bit of all is the sign. */
static uint32_t read_signed_varint(struct cursor *table)
{
	uint32_t value = 0, byte = 0x40;

	for (unsigned int shift = 0; byte & 0x40 && shift < 32; shift += 6) {
		byte = cursor_unsigned(table, 1);
		value |= (byte & 0x3f) << shift;
	}
	return value & 1 ? -(value >> 1) : value >> 1;
}

/* Only the first byte of an entry has its top bit set, so the columns can be skipped unread. */
static void decode_location_entry(struct decoder *decoder)
{
	struct cursor *table = &decoder->table;
	uint32_t first = cursor_unsigned(table, 1), kind = first >> 3 & 15;

	table->failed |= !(first & 0x80);
	if (kind == LOCATION_NO_COLUMNS || kind == LOCATION_LONG)
		decoder->line += read_signed_varint(table);
	else if (kind >= LOCATION_ONE_LINE && kind != LOCATION_NONE)
		decoder->line += kind - LOCATION_ONE_LINE;
	add_range(decoder, 2 * ((first & 7) + 1), kind == LOCATION_NONE ? 0 : decoder->line);
	while (table->at < table->size && !(table->bytes[table->at] & 0x80))
		table->at++;
}

GBytes *python_lines_decode(unsigned int minor, struct cursor table, uint32_t first_line)
{
	struct decoder decoder = { table, g_array_new(false, false, sizeof(struct line_range)), 0,
				   first_line };
	GBytes *lines;

	while (decoder.table.at < table.size && !decoder.table.failed) {
		if (minor >= 11)
			decode_location_entry(&decoder);
		else if (minor == 10)
			decode_linetable_entry(&decoder);
		else
			decode_lnotab_entry(&decoder);
	}
	if (minor < 10)
		add_range(&decoder, UINT32_MAX - decoder.offset, decoder.line);
	lines = g_bytes_new(decoder.ranges->data, decoder.ranges->len * sizeof(struct line_range));
	g_array_unref(decoder.ranges);
	return lines;
}

uint32_t python_lines_find(GBytes *lines, uint64_t offset)
{
	size_t size;
	const struct line_range *ranges = g_bytes_get_data(lines, &size);
	size_t count = size / sizeof(*ranges), low = 0, high = count;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (ranges[middle].end <= offset)
			low = middle + 1;
		else
			high = middle;
	}
	return low < count ? ranges[low].line : 0;
}
