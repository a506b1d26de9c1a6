/* jit-PID.dump is a header, then records that each begin with their kind, size and time. */
#include <glib.h>

#include "symbols/jit/jit_format.h"

#define MAGIC 0x4a695444
#define HEADER_SIZE 40
#define FLAG_ARCH_CLOCK 1
#define PREFIX_SIZE 16

/* All that is read of a record. A load's machine code follows its name, and stays in the file. */
#define RECORD_HEAD_MAX (PREFIX_SIZE + 40 + JIT_NAME_MAX)

enum {
	CODE_LOAD,
	CODE_MOVE
};

static bool parse_header(struct jit_parse *parse, struct cursor *chunk)
{
	uint64_t magic, size, flags;

	magic = cursor_unsigned(chunk, 4);
	cursor_take(chunk, 4); /* version */
	size = cursor_unsigned(chunk, 4);
	cursor_take(chunk, 20); /* machine, padding, pid, time */
	flags = cursor_unsigned(chunk, 8);
	if (chunk->failed)
		return true;
	if (magic != MAGIC || size < HEADER_SIZE)
		return false;
	parse->foreign_clock = flags & FLAG_ARCH_CLOCK;
	if (size <= parse->file_size)
		parse->offset = size;
	return true;
}

static void parse_load(struct jit_table *table, struct cursor *record, struct time_span born)
{
	struct jit_code code = { .born = born };

	cursor_take(record, 16); /* pid, tid, vma */
	code.start = cursor_unsigned(record, 8);
	code.size = cursor_unsigned(record, 8);
	cursor_take(record, 8); /* index */
	if (record->failed)
		return;
	code.name = (const char *)record->bytes + record->at;
	code.name_length = strnlen(code.name, record->size - record->at);
	jit_table_add(table, &code);
}

static void parse_move(struct jit_table *table, struct cursor *record, struct time_span born)
{
	const struct time_span latest = { UINT64_MAX / 2, UINT64_MAX / 2 };
	struct jit_code code = { .born = born };
	g_autofree char *name = NULL;
	uint64_t destination;

	cursor_take(record, 16); /* pid, tid, vma */
	code.start = cursor_unsigned(record, 8);
	destination = cursor_unsigned(record, 8);
	code.size = cursor_unsigned(record, 8);
	if (record->failed)
		return;
	name = g_strdup(jit_table_find(table, code.start, latest).name ?: "");
	jit_table_add(table, &code);
	jit_table_add(table,
		      &(struct jit_code){ destination, code.size, born, name, strlen(name) });
}

/* The format does not name its clock. A time outside the process's life is not of ours. */
static struct time_span birth_of(const struct jit_parse *parse, uint64_t time)
{
	if (parse->foreign_clock || time < parse->lifetime.first || time > parse->lifetime.last)
		return parse->written;
	return (struct time_span){ time, time };
}

bool jitdump_parse(struct jit_parse *parse, struct cursor chunk)
{
	if (!parse->offset)
		return parse_header(parse, &chunk);
	for (;;) {
		uint64_t start = chunk.at;
		uint64_t kind = cursor_unsigned(&chunk, 4);
		uint64_t size = cursor_unsigned(&chunk, 4);
		uint64_t time = cursor_unsigned(&chunk, 8);
		struct cursor record = {};

		if (chunk.failed || size > parse->file_size - parse->offset)
			return true;
		if (size < PREFIX_SIZE)
			return false;
		record.size = MIN(size, RECORD_HEAD_MAX) - PREFIX_SIZE;
		record.bytes = cursor_take(&chunk, record.size);
		if (chunk.failed)
			return true;
		if (kind == CODE_LOAD)
			parse_load(parse->table, &record, birth_of(parse, time));
		else if (kind == CODE_MOVE)
			parse_move(parse->table, &record, birth_of(parse, time));
		chunk.at = start + size;
		parse->offset += size;
	}
}
