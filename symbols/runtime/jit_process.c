#include "symbols/runtime/jit_process.h"

#include <errno.h>
#include <fcntl.h>
#include <glib.h>
#include <inttypes.h>
#include <unistd.h>

#include "config/base/clock.h"
#include "symbols/fs/hang_guard.h"
#include "symbols/fs/open_in_root.h"

/* File times advance with the kernel's tick, which is this long at most. */
#define TICK_MAX (NSEC_PER_SEC / 100)

/* In /proc/PID/stat, counted from the field after the name. */
#define START_TIME_FIELD 19

static uint64_t nanoseconds(struct timespec time)
{
	return time.tv_sec * NSEC_PER_SEC + time.tv_nsec;
}

/* 0 for a time before boot. */
static uint64_t to_monotonic(clockid_t clock, uint64_t time)
{
	uint64_t ahead = clock_read(clock) - clock_now();

	return MAX((int64_t)(time - ahead), 0);
}

uint64_t jit_mtime(const struct stat *status)
{
	return to_monotonic(CLOCK_REALTIME, nanoseconds(status->st_mtim));
}

uint64_t jit_mtime_slack(const struct stat *status)
{
	/* Some file systems keep whole seconds. */
	return status->st_mtim.tv_nsec ? TICK_MAX : NSEC_PER_SEC + TICK_MAX;
}

bool jit_process_is_newer_than(const struct jit_process *process, const struct stat *status)
{
	return jit_mtime(status) + jit_mtime_slack(status) < process->started_at;
}

static char *read_proc(pid_t pid, const char *name)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/%s", pid, name);
	char *text = NULL;

	g_file_get_contents(path, &text, NULL, NULL);
	return text;
}

/* The number in a given field of `text`, or in its last field if it has fewer. */
static uint64_t field_of(const char *text, const char *separator, unsigned int index)
{
	g_auto(GStrv) fields = g_strsplit(text, separator, 0);
	unsigned int count = g_strv_length(fields);

	return count ? g_ascii_strtoull(fields[MIN(index, count - 1)], NULL, 10) : 0;
}

static uint64_t status_field(const char *status, const char *key, unsigned int index)
{
	const char *found = strstr(status, key);
	g_autofree char *line = NULL;

	if (!found)
		return 0;
	found += strlen(key);
	line = g_strndup(found, strcspn(found, "\n"));
	return field_of(line, "\t", index);
}

static int open_tmp(pid_t tid)
{
	int root = root_of_task(tid), tmp;

	if (root < 0)
		return -1;
	tmp = openat(root, "tmp", O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	close(root);
	return tmp;
}

void jit_process_init(struct jit_process *process, pid_t pid, pid_t tid, uint64_t time)
{
	g_autofree char *status = read_proc(pid, "status");
	g_autofree char *stat = NULL;
	const char *name_end;
	uint64_t ticks;

	/* A leader that has exited has no root. */
	*process = (struct jit_process){ .pid = pid, .tmp = open_tmp(pid) };
	if (process->tmp < 0)
		process->tmp = open_tmp(tid);

	/* Read last, its start shows that all the rest was of the same process. */
	stat = read_proc(pid, "stat");
	name_end = stat ? strrchr(stat, ')') : NULL;
	if (!status || !name_end)
		return;
	ticks = field_of(name_end + strlen(") "), " ", START_TIME_FIELD);
	process->started_at =
		to_monotonic(CLOCK_BOOTTIME, ticks * (NSEC_PER_SEC / sysconf(_SC_CLK_TCK)));
	if (process->started_at > time)
		return;
	process->real_uid = status_field(status, "\nUid:\t", 0);
	process->file_uid = status_field(status, "\nUid:\t", 3);
	process->inner_pid = (pid_t)status_field(status, "\nNStgid:\t", UINT_MAX) ?: pid;
}

void jit_process_clear(struct jit_process *process)
{
	if (process->tmp >= 0)
		close(process->tmp);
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

int jit_process_open_map(const struct jit_process *process, const struct stat *current)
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

int jit_process_open_dump(const struct jit_process *process, pid_t tid,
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
	if (root >= 0)
		close(root);
	return fd;
}
