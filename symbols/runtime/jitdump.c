/* jit-PID.dump is a header, then records that each begin with their kind, size and time. */
#include <fcntl.h>
#include <glib.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "symbols/fs/open_in_root.h"
#include "symbols/runtime/jit_format.h"

#define MAGIC 0x4a695444
#define HEADER_SIZE 40
#define FLAG_ARCH_CLOCK 1
#define PREFIX_SIZE 16
#define LOAD_FIELDS_SIZE 40
#define MACHINE_OFFSET 12
#define UNWINDING_FIELDS_SIZE 24

/* An unwind table's addresses count as if it lay after its function, at this alignment. */
#define EH_FRAME_ALIGNMENT 8

/* The table is of one function, so its FDE is among the first entries. */
#define EH_FRAME_ENTRIES_MAX 8

/* All that is read of a record. A load's machine code follows its name, and stays in the file. */
#define RECORD_HEAD_MAX (PREFIX_SIZE + LOAD_FIELDS_SIZE + JIT_NAME_MAX)

enum {
	CODE_LOAD,
	CODE_MOVE,
	CODE_UNWINDING_INFO = 4,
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

/* The checksum includes the prefix, which has the time and lies just before the record. */
static uint32_t fingerprint_of(const struct cursor *record)
{
	return crc32(0, record->bytes - PREFIX_SIZE, PREFIX_SIZE + record->size);
}

/*
 * It describes the next function to be loaded. Its .eh_frame_hdr, which comes last, is not needed.
 */
static void parse_unwinding_info(struct jit_parse *parse, struct cursor *record)
{
	uint64_t size = cursor_unsigned(record, 8);
	uint64_t index_size = cursor_unsigned(record, 8);
	const uint8_t *bytes;

	g_clear_pointer(&parse->eh_frame, g_bytes_unref);
	cursor_take(record, 8); /* mapped size */
	bytes = cursor_take(record, size - index_size);
	if (record->failed || size <= index_size)
		return;
	parse->eh_frame = g_bytes_new(bytes, size - index_size);
	parse->has_cfi = true;
}

static void parse_load(struct jit_parse *parse, struct cursor *record, struct time_span born)
{
	g_autoptr(GBytes) eh_frame = g_steal_pointer(&parse->eh_frame);
	struct jit_code code = { .born = born, .eh_frame = eh_frame };
	struct jit_body body;

	cursor_take(record, 16); /* pid, tid, vma */
	code.start = cursor_unsigned(record, 8);
	code.size = cursor_unsigned(record, 8);
	cursor_take(record, 8); /* index */
	if (record->failed)
		return;
	code.name = (const char *)record->bytes + record->at;
	code.name_length = strnlen(code.name, record->size - record->at);
	body = (struct jit_body){ parse->offset, code.start, code.start, MIN(code.size, UINT32_MAX),
				  fingerprint_of(record) };
	jit_table_add_with_body(parse->table, &code, &body);
}

static void parse_move(struct jit_table *table, struct cursor *record, struct time_span born)
{
	const struct time_span latest = { UINT64_MAX / 2, UINT64_MAX / 2 };
	struct jit_code code = { .born = born };
	g_autoptr(GBytes) eh_frame = NULL;
	g_autofree char *name = NULL;
	struct jit_body body = {};
	struct jit_match old;
	uint64_t destination;
	bool whole;

	cursor_take(record, 16); /* pid, tid, vma */
	code.start = cursor_unsigned(record, 8);
	destination = cursor_unsigned(record, 8);
	code.size = cursor_unsigned(record, 8);
	if (record->failed)
		return;
	old = jit_table_find(table, code.start, latest);
	name = g_strdup(old.name ?: "");
	whole = old.body && old.body->start == code.start && old.body->size == code.size;
	if (whole)
		body = *old.body;
	if (whole && old.eh_frame)
		eh_frame = g_bytes_ref(old.eh_frame);
	body.start = destination;
	jit_table_add(table, &code);
	code = (struct jit_code){ destination, code.size, born, name, strlen(name), eh_frame };
	jit_table_add_with_body(table, &code, whole ? &body : NULL);
}

/* The format does not name its clock. A time outside the process's life is on another clock. */
static struct time_span birth_of(const struct jit_parse *parse, uint64_t time)
{
	if (parse->foreign_clock || time < parse->lifetime.first || time > parse->lifetime.last)
		return parse->written;
	return (struct time_span){ time, time };
}

static uint64_t bytes_wanted(uint64_t kind)
{
	return kind == CODE_UNWINDING_INFO ? PREFIX_SIZE + UNWINDING_FIELDS_SIZE + JIT_EH_FRAME_MAX
					   : RECORD_HEAD_MAX;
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
		record.size = MIN(size, bytes_wanted(kind)) - PREFIX_SIZE;
		record.bytes = cursor_take(&chunk, record.size);
		if (chunk.failed)
			return true;
		if (kind == CODE_LOAD)
			parse_load(parse, &record, birth_of(parse, time));
		else if (kind == CODE_MOVE)
			parse_move(parse->table, &record, birth_of(parse, time));
		else if (kind == CODE_UNWINDING_INFO)
			parse_unwinding_info(parse, &record);
		chunk.at = start + size;
		parse->offset += size;
	}
}

bool jitdump_find_cfi(const struct jit_match *match, uint64_t address, struct cfi_entry *entry)
{
	const struct jit_body *body = match->body;
	struct elf_section section = {};
	struct cursor entries;
	size_t size;

	if (!body || !match->eh_frame)
		return false;
	section.data.bytes = g_bytes_get_data(match->eh_frame, &size);
	section.data.size = size;
	section.address = body->start + body->size + -body->size % EH_FRAME_ALIGNMENT;
	entries = section.data;
	for (int i = 0; i < EH_FRAME_ENTRIES_MAX && !entries.failed; i++) {
		if (cfi_entry_read(&section, CFI_EH_FRAME, entries.at, entry) &&
		    address - entry->start < entry->size)
			return true;
		cursor_take(&entries, cursor_unsigned(&entries, 4));
	}
	return false;
}

static bool read_at(int fd, void *bytes, size_t size, uint64_t offset)
{
	return pread(fd, bytes, size, (off_t)offset) == (ssize_t)size;
}

/* Where the code lies in its record, which may be padded. 0 if the record has changed. */
static uint64_t find_code(int fd, const struct jit_body *body)
{
	g_autofree uint8_t *bytes = g_malloc(JIT_CHUNK_SIZE);
	ssize_t length = pread(fd, bytes, JIT_CHUNK_SIZE, (off_t)body->record);
	struct cursor record = { .bytes = bytes, .size = MAX(length, 0) };
	uint64_t size;

	cursor_take(&record, 4); /* kind */
	size = cursor_unsigned(&record, 4);
	record.size = MIN(record.size, size);
	cursor_take(&record, 8 + LOAD_FIELDS_SIZE);
	cursor_string(&record);
	if (record.failed ||
	    crc32(0, bytes, MIN(record.size, RECORD_HEAD_MAX)) != body->fingerprint)
		return 0;
	return body->size <= size - record.at ? record.at : 0;
}

unsigned int jitdump_copy(int fd, const struct jit_body *body, uint8_t *bytes)
{
	uint64_t skip = find_code(fd, body);
	uint32_t machine;

	/* The second find_code() proves that the file was not rewritten meanwhile. */
	if (skip && read_at(fd, &machine, sizeof(machine), MACHINE_OFFSET) &&
	    read_at(fd, bytes, body->size, body->record + skip) && find_code(fd, body))
		return machine;
	return 0;
}

uint64_t jitdump_end_of(int fd, const struct jit_body *body)
{
	uint32_t size;

	return body->record + (read_at(fd, &size, sizeof(size), body->record + 4) ? size : 0);
}

void jitdump_handle_lend(struct jitdump_handle *dump, const int *fd, const char *path)
{
	struct stat status;

	if (dump->path || fstat(*fd, &status))
		return;
	g_mutex_lock(&dump->lock);
	dump->fd = fd;
	dump->device = status.st_dev;
	dump->inode = status.st_ino;
	dump->path = g_strdup(path);
	g_mutex_unlock(&dump->lock);
}

void jitdump_handle_recall(struct jitdump_handle *dump)
{
	g_mutex_lock(&dump->lock);
	dump->fd = NULL;
	g_mutex_unlock(&dump->lock);
}

void jitdump_handle_clear(struct jitdump_handle *dump)
{
	g_mutex_clear(&dump->lock);
	g_free(dump->path);
}

int jitdump_handle_open(struct jitdump_handle *dump)
{
	struct stat status;
	int fd;

	g_mutex_lock(&dump->lock);
	fd = dump->fd ? fcntl(*dump->fd, F_DUPFD_CLOEXEC, 0) : -1;
	g_mutex_unlock(&dump->lock);
	if (fd < 0 && (fd = root_open_direct(dump->path)) < 0)
		return -1;
	if (!fstat(fd, &status) && status.st_dev == dump->device && status.st_ino == dump->inode)
		return fd;
	close(fd);
	return -1;
}
