/* perf-PID.map has a line for each function: start and size in hex, then the name. */
#include <glib.h>

#include "symbols/runtime/jit_format.h"

/* 0 at the end. */
static char peek(const struct cursor *line, uint64_t ahead)
{
	return line->at + ahead < line->size ? (char)line->bytes[line->at + ahead] : '\0';
}

static bool skip_blanks(struct cursor *line)
{
	uint64_t start = line->at;

	while (peek(line, 0) == ' ' || peek(line, 0) == '\t')
		line->at++;
	return line->at > start;
}

static uint64_t take_number(struct cursor *line)
{
	uint64_t value = 0;

	if (peek(line, 0) == '0' && g_ascii_tolower(peek(line, 1)) == 'x')
		line->at += 2;
	line->failed |= !g_ascii_isxdigit(peek(line, 0));
	for (; g_ascii_isxdigit(peek(line, 0)); line->at++) {
		line->failed |= value > UINT64_MAX >> 4;
		value = value << 4 | g_ascii_xdigit_value(peek(line, 0));
	}
	line->failed |= !skip_blanks(line);
	return value;
}

static void parse_line(struct jit_table *table, struct cursor line, struct time_span written)
{
	struct jit_code code = { .born = written };

	if (line.size && line.bytes[line.size - 1] == '\r')
		line.size--;
	skip_blanks(&line);
	code.start = take_number(&line);
	code.size = take_number(&line);
	code.name = (const char *)line.bytes + line.at;
	code.name_length = line.size - line.at;
	if (!line.failed)
		jit_table_add(table, &code);
}

bool perf_map_parse(struct jit_parse *parse, struct cursor chunk)
{
	const uint8_t *newline;

	while ((newline = memchr(chunk.bytes + chunk.at, '\n', chunk.size - chunk.at))) {
		uint64_t length = newline - (chunk.bytes + chunk.at);
		struct cursor line = { .bytes = newline - length, .size = length };
		bool is_last = parse->offset + chunk.at + length + 1 == parse->file_size;

		chunk.at += length + 1;
		if (!parse->in_long_line)
			parse_line(parse->table, line,
				   is_last ? parse->last_write : parse->written);
		parse->in_long_line = false;
	}
	if (!chunk.at && chunk.size == JIT_CHUNK_SIZE) {
		if (!parse->in_long_line)
			parse_line(parse->table, chunk, parse->written);
		parse->in_long_line = true;
		chunk.at = chunk.size;
	}
	parse->offset += chunk.at;
	return true;
}
