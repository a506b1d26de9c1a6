/* Generated code as its jitdump has it, and the other generated functions that it leads to. */
#include <sys/stat.h>
#include <unistd.h>

#include "symbols/disasm/decoder.h"
#include "symbols/disasm/origins.h"
#include "symbols/runtime/jit_address_log.h"
#include "symbols/runtime/jit_format.h"

/* Past these, targets go unnamed. */
#define DUMP_BYTES_MAX (256 << 20)
#define TABLE_BYTES_MAX (64 << 20)
#define TARGETS_MAX 4096

#define LATEST (UINT64_MAX / 2)

struct target {
	uint64_t address;
	struct jit_body body;
};

/* Reads on, as if the file ended at `end`. The records' order counts, and not their times. */
static bool parse_until(struct jit_parse *parse, int fd, uint64_t end)
{
	g_autofree uint8_t *bytes = g_malloc(JIT_CHUNK_SIZE);
	uint64_t before;

	parse->file_size = MAX(end, parse->offset);
	do {
		ssize_t size = pread(fd, bytes, JIT_CHUNK_SIZE, (off_t)parse->offset);

		before = parse->offset;
		if (size < 0 ||
		    !jitdump_parse(parse, (struct cursor){ .bytes = bytes, .size = size }))
			return false;
		jit_table_age(parse->table, LATEST);
	} while (before < parse->offset);
	return true;
}

static const struct jit_body *body_at(const struct jit_table *table, uint64_t address)
{
	return jit_table_find(table, address, (struct time_span){ LATEST, LATEST }).body;
}

static GArray *list_targets(const struct machine_code *code, const struct jit_table *table)
{
	struct decoder_input input = { code->machine, code->bytes, code->range.size,
				       .address = code->range.address };
	GArray *targets = g_array_new(false, false, sizeof(struct target));

	while (input.size && targets->len < TARGETS_MAX) {
		struct instruction instruction = decoder_read(&input);
		bool within = instruction.target - code->range.address < code->range.size;
		const struct jit_body *body;

		if (instruction.reference == REFERENCE_CODE &&
		    (!within || instruction.flow == FLOW_CALL) &&
		    (body = body_at(table, instruction.target)))
			g_array_append_vals(targets, &(struct target){ instruction.target, *body },
					    1);
		input.bytes += instruction.size;
		input.size -= instruction.size;
		input.address += instruction.size;
	}
	return targets;
}

static void frame_free(void *frame)
{
	module_unref(((struct frame *)frame)->module);
	g_free(frame);
}

static void enter_targets(struct machine_code *code, const struct jit_table *table,
			  const GArray *targets)
{
	struct jit_log *address_log = jit_log_new(table, jit_status_of(code->range.module));

	code->targets = g_hash_table_new_full(NULL, NULL, NULL, frame_free);
	for (size_t i = 0; i < targets->len; i++) {
		const struct target *target = &g_array_index(targets, struct target, i);
		struct frame frame;

		if (!jit_body_equal(&target->body, body_at(table, target->address)))
			continue;
		frame = jit_log_add(address_log, target->address, LATEST);
		module_ref(frame.module);
		g_hash_table_insert(code->targets, GSIZE_TO_POINTER(target->address),
				    g_memdup2(&frame, sizeof(frame)));
	}
	jit_log_free(address_log);
}

/*
 * A dump never tells that code was freed, and may tell of a callee after its caller. So a target
 * counts only if the same code held it from the function's own record to the end of the file.
 */
static void find_targets(int fd, struct machine_code *code)
{
	struct jit_parse parse = { .table = jit_table_new() };
	g_autoptr(GArray) targets = NULL;
	struct stat status;

	jit_table_limit(parse.table, TABLE_BYTES_MAX);
	if (!fstat(fd, &status) && status.st_size <= DUMP_BYTES_MAX &&
	    parse_until(&parse, fd, jitdump_end_of(fd, code->range.body))) {
		targets = list_targets(code, parse.table);
		if (targets->len && parse_until(&parse, fd, status.st_size))
			enter_targets(code, parse.table, targets);
	}
	jit_table_free(parse.table);
}

bool jit_code_read(struct machine_code *code, GError **error)
{
	struct jitdump_handle *dump = &jit_status_of(code->range.module)->dump;
	int fd = jitdump_handle_open(dump);

	code->origin = g_strdup(dump->path);
	code->caveat = "as the JIT first wrote it: it may have patched or moved the code since";
	if (fd < 0)
		return machine_code_fail(error, "%s is gone: annotate while its process runs",
					 dump->path);
	code->machine = jitdump_copy(fd, code->range.body, code->bytes);
	if (code->machine && decoder_knows(code->machine))
		find_targets(fd, code);
	close(fd);
	return code->machine ||
	       machine_code_fail(error,
				 "%s was written anew, or its record lacks the code: have the "
				 "runtime write whole records, and only append",
				 dump->path);
}
