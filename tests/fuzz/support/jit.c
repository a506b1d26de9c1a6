#include <unistd.h>

#include "symbols/runtime/jit_format.h"
#include "symbols/unwind/unwind_rule.h"
#include "tests/fuzz/support/fuzz.h"

#define POLLS 4
#define POLL_TIME (3 * NSEC_PER_SEC)

/* In chunks, as jit_file.c reads them. */
static bool parse_news(struct jit_parse *parse, bool is_dump, const uint8_t *bytes)
{
	uint64_t before = UINT64_MAX;

	while (parse->offset != before && parse->offset < parse->file_size) {
		size_t size = MIN(parse->file_size - parse->offset, JIT_CHUNK_SIZE);
		g_autofree uint8_t *chunk = g_memdup2(bytes + parse->offset, size);

		before = parse->offset;
		if (!(is_dump ? jitdump_parse : perf_map_parse)(
			    parse, (struct cursor){ .bytes = chunk, .size = size }))
			return false;
		g_assert(parse->offset >= before && parse->offset <= parse->file_size);
	}
	return true;
}

static void look_up(const struct jit_parse *parse, int fd, uint64_t address)
{
	struct jit_match answer = jit_table_find(parse->table, address, parse->written);
	struct cfi_entry entry;
	uint8_t code[256];

	if (jitdump_find_cfi(&answer, address, &entry))
		rule_compile(&entry, address);
	g_assert(!answer.name || strlen(answer.name) <= JIT_NAME_MAX);
	if (answer.body && answer.body->size <= sizeof(code) && jitdump_copy(fd, answer.body, code))
		g_assert(jitdump_end_of(fd, answer.body) <= parse->file_size);
	answer = jit_table_find(parse->table, address, (struct time_span){ POLL_TIME, POLL_TIME });
	fuzz_touch_text(answer.name);
}

void fuzz_jit(bool is_dump, const uint8_t *bytes, size_t size)
{
	struct jit_parse parse = { .table = jit_table_new() };
	int fd = is_dump ? fuzz_open(bytes, size) : -1;

	if (size % 2)
		jit_table_limit(parse.table, 1024);
	for (uint64_t poll = 1; poll <= POLLS; poll++) {
		uint64_t now = poll * POLL_TIME;

		parse.file_size = size * poll / POLLS;
		parse.written = parse.last_write = (struct time_span){ now - POLL_TIME, now };
		parse.lifetime.last = now;
		if (!parse_news(&parse, is_dump, bytes))
			break;
		for (uint64_t address = 0x1000; address < 0x1100; address += 0x20)
			look_up(&parse, fd, address);
		look_up(&parse, fd, 0);
		look_up(&parse, fd, UINT64_MAX);
		jit_table_age(parse.table, now);
	}
	if (is_dump)
		close(fd);
	jit_parse_rewind(&parse);
	jit_table_free(parse.table);
}
