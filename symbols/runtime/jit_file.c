#include "symbols/runtime/jit_file.h"

#include <errno.h>
#include <glib.h>
#include <unistd.h>

#include "config/base/clock.h"

/* No process keeps a loader busy: it may have so much read at once, and so much more a second. */
#define BUDGET_MAX (256 << 20)
#define BUDGET_RATE (8 << 20)

void jit_file_init(struct jit_file *file, struct jit_table *table)
{
	*file = (struct jit_file){ .fd = -1, .parse.table = table, .budget = BUDGET_MAX };
}

void jit_file_clear(struct jit_file *file)
{
	if (file->fd >= 0)
		close(file->fd);
}

static void take_descriptor(struct jit_file *file, int fd)
{
	jit_file_clear(file);
	file->fd = fd;
	file->status = (struct stat){};
}

void jit_file_take_dump(struct jit_file *file, const struct jit_process *process, pid_t tid,
			const struct mapping *mapping)
{
	int fd = jit_process_open_dump(process, tid, mapping);

	if (fd < 0)
		return;
	take_descriptor(file, fd);
	file->is_dump = true;
	/* Its entries may be older than the polls that looked for a map. */
	file->polled_at = 0;
}

static struct jit_fingerprint take_fingerprint(const struct jit_file *file)
{
	size_t size = MIN(file->parse.offset, JIT_FINGERPRINT_SIZE);
	struct jit_fingerprint fingerprint = {};

	if (pread(file->fd, fingerprint.head, size, 0) < 0 ||
	    pread(file->fd, fingerprint.tail, size, (off_t)(file->parse.offset - size)) < 0)
		return (struct jit_fingerprint){};
	return fingerprint;
}

static bool only_grew(const struct jit_file *file, const struct stat *status)
{
	struct jit_fingerprint fingerprint = take_fingerprint(file);

	return file->status.st_ino && status->st_size > file->status.st_size &&
	       !memcmp(&fingerprint, &file->fingerprint, sizeof(fingerprint));
}

/* Lines carry no time, but the last poll and the file's own time fence them in. */
static void date_new_bytes(struct jit_file *file, const struct stat *status, uint64_t now)
{
	uint64_t first = jit_mtime(status), last = first + jit_mtime_slack(status);
	struct jit_parse *parse = &file->parse;

	parse->written = parse->last_write = (struct time_span){ file->polled_at, now };
	/* A write sets the time before the size, so a fresh time may be the next line's. */
	if (last <= file->polled_at || last >= now)
		return;
	parse->written.last = last;
	parse->last_write = (struct time_span){ MAX(first, file->polled_at), last };
}

static void start_over(struct jit_file *file)
{
	jit_table_empty(file->parse.table, file->parse.written);
	file->parse.offset = 0;
	file->parse.in_long_line = false;
}

static bool read_new_bytes(struct jit_file *file)
{
	struct jit_parse *parse = &file->parse;
	g_autofree uint8_t *bytes = g_malloc(JIT_CHUNK_SIZE);
	uint64_t before;

	if (parse->file_size - parse->offset > file->budget)
		return false;
	file->budget -= parse->file_size - parse->offset;
	do {
		size_t wanted = MIN(parse->file_size - parse->offset, JIT_CHUNK_SIZE);
		ssize_t size = pread(file->fd, bytes, wanted, (off_t)parse->offset);
		struct cursor chunk = { .bytes = bytes, .size = size };

		before = parse->offset;
		if (size < 0 || !(file->is_dump ? jitdump_parse : perf_map_parse)(parse, chunk))
			return false;
	} while (before < parse->offset && parse->offset < parse->file_size);
	return true;
}

static void catch_up(struct jit_file *file, const struct jit_process *process,
		     const struct stat *status, uint64_t now)
{
	struct jit_parse *parse = &file->parse;

	parse->file_size = status->st_size;
	parse->lifetime = (struct time_span){ process->started_at, now };
	date_new_bytes(file, status, now);
	if (!only_grew(file, status))
		start_over(file);
	file->status = *status;
	file->refused = false;

	/* Its new owner may append to a stale map, so the place is kept. */
	if (jit_process_is_newer_than(process, status)) {
		parse->offset = parse->file_size;
	} else if (!read_new_bytes(file)) {
		/* What is known may have been replaced in the part that was not read. */
		file->refused = true;
		start_over(file);
	}
	file->in_use = jit_table_progress(parse->table)->serial;
	file->fingerprint = take_fingerprint(file);
}

/* Returns false if it is too early to tell what has happened to the file. */
static bool check(struct jit_file *file, const struct jit_process *process, uint64_t ended_at)
{
	struct stat status;
	uint64_t now;

	if (fstat(file->fd, &status) || jit_mtime(&status) > ended_at)
		return true;
	now = clock_now();
	if (file->status.st_ino && status.st_size == file->status.st_size) {
		if (!memcmp(&status.st_mtim, &file->status.st_mtim, sizeof(status.st_mtim)))
			return true;
		/* It was written anew, or an append has set the time and not yet the size. */
		if (now - jit_mtime(&status) < jit_mtime_slack(&status))
			return false;
	}
	catch_up(file, process, &status, now);
	return true;
}

static void look_for_map(struct jit_file *file, const struct jit_process *process,
			 uint64_t ended_at)
{
	int fd = jit_process_open_map(process, &file->status);

	if (fd >= 0) {
		/* The old map's last lines may have covered others. */
		if (file->in_use)
			check(file, process, ended_at);
		take_descriptor(file, fd);
	} else if (!file->in_use && errno != EEXIST) {
		file->refused = errno == EPERM;
	}
}

void jit_file_poll(struct jit_file *file, const struct jit_process *process, uint64_t ended_at)
{
	uint64_t now = clock_now();
	uint64_t earned = (now - file->budget_at) / (NSEC_PER_SEC / BUDGET_RATE);

	file->budget = MIN(file->budget + earned, BUDGET_MAX);
	file->budget_at = now;
	if (process->inner_pid && !file->is_dump)
		look_for_map(file, process, ended_at);
	if (file->fd < 0 || check(file, process, ended_at))
		file->polled_at = now;
}

enum name_status jit_file_reason(const struct jit_file *file)
{
	if (file->refused)
		return NAME_JIT_MAP_REFUSED;
	return file->in_use || file->is_dump ? NAME_NOT_IN_JIT_MAP : NAME_NO_JIT_MAP;
}
