#include "symbols/runtime/jit_file.h"

#include <errno.h>
#include <fcntl.h>
#include <glib.h>
#include <inttypes.h>
#include <unistd.h>

#include "config/base/clock.h"
#include "config/base/fd.h"
#include "config/base/proc_text.h"
#include "symbols/fs/hang_guard.h"
#include "symbols/fs/open_in_root.h"

/* File times advance with the kernel's tick, which is this long at most. */
#define TICK_MAX (NSEC_PER_SEC / 100)

static uint64_t nanoseconds(struct timespec time)
{
	return time.tv_sec * NSEC_PER_SEC + time.tv_nsec;
}

/* When a file was last written, on CLOCK_MONOTONIC. It may be up to jit_mtime_slack() early. */
static uint64_t jit_mtime(const struct stat *status)
{
	return clock_from(CLOCK_REALTIME, nanoseconds(status->st_mtim));
}

static uint64_t jit_mtime_slack(const struct stat *status)
{
	/* Some file systems keep whole seconds. */
	return status->st_mtim.tv_nsec ? TICK_MAX : NSEC_PER_SEC + TICK_MAX;
}

/* Whether an earlier process with the same pid left the file. */
static bool jit_process_is_newer_than(const struct jit_process *process, const struct stat *status)
{
	return jit_mtime(status) + jit_mtime_slack(status) < process->started_at;
}

/* The number in a given column of a line of the status, or in its last if it has fewer. */
static uint64_t status_field(const char *status, const char *key, unsigned int index)
{
	char *at = proc_status_value(status, key);
	uint64_t number = 0;

	for (unsigned int i = 0; at && *at == '\t' && i <= index; i++)
		number = g_ascii_strtoull(at, &at, 10);
	return number;
}

static int open_tmp(pid_t tid)
{
	SCOPED_FD int root = root_of_task(tid);

	return root < 0 ? -1 : openat(root, "tmp", O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
}

void jit_process_init(struct jit_process *process, pid_t pid, pid_t tid, uint64_t time)
{
	g_autofree char *status = file_read_text("/proc/%d/status", pid);
	g_autofree char *stat = NULL;

	/* A thread group leader that has exited has no root. */
	*process = (struct jit_process){ .pid = pid, .tmp = open_tmp(pid) };
	if (process->tmp < 0)
		process->tmp = open_tmp(tid);

	/* Read the start time last: it proves that all the rest was of the same process. */
	stat = file_read_text("/proc/%d/stat", pid);
	if (!status || !stat)
		return;
	process->started_at = proc_stat_started_at(stat);
	if (process->started_at > time)
		return;
	process->real_uid = status_field(status, "\nUid:", 0);
	process->file_uid = status_field(status, "\nUid:", 3);
	process->inner_pid = (pid_t)status_field(status, "\nNStgid:", UINT_MAX) ?: pid;
}

void jit_process_init_recorded(struct jit_process *process, pid_t pid, const char *recording)
{
	struct stat status;

	*process = (struct jit_process){
		.pid = pid,
		.inner_pid = pid,
		.real_uid = geteuid(),
		.file_uid = stat(recording, &status) ? geteuid() : status.st_uid,
		.tmp = -1,
	};
}

void jit_process_clear(struct jit_process *process)
{
	fd_close(&process->tmp);
}

static bool is_trusted(const struct jit_process *process, const struct stat *status)
{
	/* A user may have made a hard link to a secret of root's. */
	bool from_root = !status->st_uid && status->st_nlink <= 1;

	return S_ISREG(status->st_mode) && (from_root || status->st_uid == process->real_uid ||
					    status->st_uid == process->file_uid);
}

static int fail(int error)
{
	errno = error;
	return -1;
}

/* Takes over `fd`. An inode of 0 stands for any. */
static int keep_if_trusted(const struct jit_process *process, int fd, uint64_t inode)
{
	struct stat status;

	if (fd < 0)
		return fail(errno == EACCES ? EPERM : ENOENT);
	if (!fstat(fd, &status) && is_trusted(process, &status) &&
	    (!inode || inode == status.st_ino))
		return fd;
	close(fd);
	return fail(EPERM);
}

struct candidate {
	int directory;
	char path[32];
	struct stat status;
	enum {
		ABSENT,
		UNTRUSTED,
		STALE,
		GOOD
	} rank;
};

static void examine(const struct jit_process *process, struct candidate *map, const char *folder,
		    pid_t pid)
{
	uint64_t fs = map->directory >= 0 ? fs_device_of(map->directory) : 0;
	FS_HANG_GUARD(fs);

	g_snprintf(map->path, sizeof(map->path), "%sperf-%d.map", folder, pid);
	if (fs_is_hung(fs) || fstatat(map->directory, map->path, &map->status, AT_SYMLINK_NOFOLLOW))
		map->rank = ABSENT;
	else if (!is_trusted(process, &map->status))
		map->rank = UNTRUSTED;
	else
		map->rank = jit_process_is_newer_than(process, &map->status) ? STALE : GOOD;
}

/*
 * Returns a descriptor, or -1 with errno set to EPERM if there is a file that is not to be trusted.
 * With EEXIST, the map is still the `current` one.
 */
static int jit_process_open_map(const struct jit_process *process, const struct stat *current)
{
	struct candidate theirs = { .directory = process->tmp }, ours = { .directory = AT_FDCWD };
	const struct candidate *best;

	examine(process, &theirs, "", process->inner_pid);
	if (theirs.rank != GOOD)
		examine(process, &ours, "/tmp/", process->pid);
	best = ours.rank > theirs.rank ? &ours : &theirs;
	if (best->rank < STALE)
		return fail(best->rank == ABSENT ? ENOENT : EPERM);
	if (best->status.st_ino == current->st_ino && best->status.st_dev == current->st_dev)
		return fail(EEXIST);
	return keep_if_trusted(process,
			       best == &ours ? root_open_direct(ours.path)
					     : root_open(theirs.directory, theirs.path),
			       best->status.st_ino);
}

static int jit_process_open_dump(const struct jit_process *process, pid_t tid,
				 const struct mapping *mapping)
{
	g_autofree char *link = g_strdup_printf("/proc/%d/map_files/%" PRIx64 "-%" PRIx64, tid,
						mapping->start, mapping->end);
	const struct module *module = mapping->module;
	int fd = root_open_direct(link), root;

	if (fd >= 0)
		return keep_if_trusted(process, fd, 0);
	root = root_of_task(tid);
	fd = root >= 0 ? root_open(root, module->path) : root_open_direct(module->path);
	fd = keep_if_trusted(process, fd, module->identity.inode);
	fd_close(&root);
	return fd;
}

/* No process may keep a worker busy: reading has a burst limit, and a rate in bytes a second. */
#define BUDGET_MAX (256 << 20)
#define BUDGET_RATE (8 << 20)

void jit_file_init(struct jit_file *file, struct jit_table *table)
{
	*file = (struct jit_file){ .fd = -1, .parse.table = table, .budget = BUDGET_MAX };
}

void jit_file_clear(struct jit_file *file)
{
	jit_parse_rewind(&file->parse);
	fd_close(&file->fd);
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

/* Lines have no timestamps, but the last poll and the file's mtime bound them. */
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
	jit_parse_rewind(&file->parse);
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

	/* The process may append to a stale map that an earlier one left, so keep the position. */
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
		/* It was rewritten, or an append has set the mtime and not yet the size. */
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
		/* The old map's last lines may have replaced earlier entries. */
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

void jit_file_read_once(struct jit_file *file, const struct jit_process *process)
{
	struct jit_parse *parse = &file->parse;
	const struct jit_progress *progress = jit_table_progress(parse->table);

	look_for_map(file, process, UINT64_MAX);
	if (file->fd >= 0 && !fstat(file->fd, &file->status)) {
		parse->file_size = file->status.st_size;
		parse->written = parse->last_write = (struct time_span){ 0, UINT64_MAX };
		/* A line that was dropped may have had another name for an address that is left. */
		file->refused = !read_new_bytes(file) || progress->evicted_serial;
		if (file->refused)
			jit_table_empty(parse->table, (struct time_span){});
		file->in_use = progress->serial;
	}
	jit_file_clear(file);
}

enum name_status jit_file_reason(const struct jit_file *file)
{
	if (file->refused)
		return NAME_JIT_MAP_REFUSED;
	return file->in_use || file->is_dump ? NAME_NOT_IN_JIT_MAP : NAME_NO_JIT_MAP;
}
