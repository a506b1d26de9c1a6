#include "symbols/fs/source_files.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <sys/statfs.h>
#include <unistd.h>

#include "config/base/fd.h"
#include "config/base/proc_text.h"
#include "symbols/fs/open_in_root.h"
#include "symbols/fs/proc_maps.h"

#define PF_FORKNOEXEC 0x40
#define ANCESTORS_MAX 16

/* /proc tells a start in ticks of 10 ms. */
#define START_SLACK (20 * NSEC_PER_MSEC)

/* Files on these only look regular, and reading one can have side effects. */
static const unsigned long kernel_file_systems[] = {
	PROC_SUPER_MAGIC,   SYSFS_MAGIC,	 DEBUGFS_MAGIC,	 TRACEFS_MAGIC,	 SECURITYFS_MAGIC,
	CGROUP_SUPER_MAGIC, CGROUP2_SUPER_MAGIC, EFIVARFS_MAGIC, PSTOREFS_MAGIC, BPF_FS_MAGIC,
};

struct source_files source_files_make(const char *symfs, const struct stat *binary,
				      const struct stat *dwarf)
{
	return (struct source_files){ -1, symfs, creds_unprivileged(), .binary = *binary,
				      .dwarf = *dwarf };
}

void source_files_clear(struct source_files *files)
{
	fd_close(&files->root);
	creds_clear(&files->process_creds);
	g_free(files->folder);
}

/* The pid may have been reused by a process with more privileges. */
static bool runs(const char *folder, const struct stat *binary, const char *path)
{
	struct maps *maps = maps_open_in(folder, MAPS_CODE);
	bool found = false;

	for (struct maps_line line; !found && maps_next(maps, &line);)
		found = line.inode == binary->st_ino || !strcmp(line.path, path);
	maps_close(maps);
	return found;
}

bool source_files_use_process(struct source_files *files, pid_t pid, const char *path)
{
	g_autofree char *by_pid = g_strdup_printf("/proc/%d", pid);
	/* With one handle, status, maps and root all belong to the same process. */
	SCOPED_FD int process = root_of_path(by_pid);
	g_autofree char *folder = g_strdup_printf("/proc/self/fd/%d", process);
	g_autofree char *status = process >= 0 ? file_read_text("%s/status", folder) : NULL;

	if (process < 0)
		return false;
	if (status && runs(folder, &files->binary, path))
		files->root = openat(process, "root", O_PATH | O_DIRECTORY | O_CLOEXEC);
	files->process_known = files->root >= 0;
	if (files->process_known)
		files->process_creds = creds_of_status(status);
	return files->process_known;
}

/* After an exec, the process may have more privileges than the script that named a file. */
static bool runs_language(const char *folder, const char *language)
{
	struct maps *maps = maps_open_in(folder, MAPS_CODE);
	bool found = false;

	for (struct maps_line line; !found && maps_next(maps, &line);)
		found = strstr(strrchr(line.path, '/') ?: "", language);
	maps_close(maps);
	return found;
}

static long stat_number(const char *stat, enum stat_field field)
{
	return strtol(proc_stat_field(stat, field) ?: "", NULL, 10);
}

/* A forked worker runs the scripts that its parent has read. */
static uint64_t program_start(const char *own_stat)
{
	g_autofree char *stat = g_strdup(own_stat);
	uint64_t start = proc_stat_started_at(stat);

	for (int i = 0; i < ANCESTORS_MAX && stat_number(stat, STAT_FLAGS) & PF_FORKNOEXEC; i++) {
		g_autofree char *child = stat;

		stat = file_read_text("/proc/%ld/stat", stat_number(child, STAT_PARENT));
		start = MIN(start, proc_stat_started_at(stat));
	}
	return start;
}

bool source_files_use_interpreter(struct source_files *files, struct script_process process,
				  const char *language)
{
	g_autofree char *by_pid = g_strdup_printf("/proc/%d", process.pid);
	SCOPED_FD int handle = root_of_path(by_pid);
	g_autofree char *folder = g_strdup_printf("/proc/self/fd/%d", handle);
	g_autofree char *status = file_read_text("%s/status", folder);
	g_autofree char *stat = file_read_text("%s/stat", folder);
	g_autofree char *own_stat = file_read_text("/proc/self/stat");
	g_autofree char *link = g_strconcat(folder, "/cwd", NULL);
	g_autofree char *cwd = g_file_read_link(link, NULL);
	g_autofree char *within = g_strconcat(cwd, "/", NULL);

	if (handle < 0 || !status || !cwd ||
	    proc_stat_started_at(stat) >
		    (process.started_by ?: proc_stat_started_at(own_stat)) + START_SLACK)
		return false;
	files->root = openat(handle, "root", O_PATH | O_DIRECTORY | O_CLOEXEC);
	if (files->root < 0)
		return false;
	files->folder = g_strdup(root_inner_path(files->root, within));
	files->started_at = program_start(stat) + START_SLACK;
	files->process_known = runs_language(folder, language);
	if (files->process_known)
		files->process_creds = creds_of_status(status);
	return true;
}

void source_files_use_own_root(struct source_files *files, bool trusted)
{
	files->root = root_of_path("/");
	files->process_creds.overrides = files->process_known = trusted;
}

static int open_for_both(const struct source_files *files, int root, const char *path)
{
	const struct creds author = { .user = files->dwarf.st_uid, .group = files->dwarf.st_gid };
	SCOPED_FD int fd = creds_open(&files->process_creds, root, path);
	SCOPED_FD int again = -1;
	struct stat status;

	if (fd < 0 || !author.user || author.user == files->process_creds.user)
		return fd_steal(&fd);
	again = creds_open(&author, root, path);
	if (again >= 0 && !fstat(fd, &status) && fd_is_file(again, &status))
		return fd_steal(&fd);
	errno = EACCES;
	return -1;
}

static enum source_fault fault_of(const struct source_files *files, int error)
{
	if (error == EACCES || error == EPERM)
		return files->process_known || geteuid() ? SOURCE_DENIED : SOURCE_NOT_PUBLIC;
	return error == EINVAL ? SOURCE_UNSUITABLE : SOURCE_MISSING;
}

static bool is_stored(int fd)
{
	struct statfs system;

	if (fstatfs(fd, &system))
		return false;
	for (size_t i = 0; i < G_N_ELEMENTS(kernel_file_systems); i++)
		if ((unsigned long)system.f_type == kernel_file_systems[i])
			return false;
	return true;
}

static bool is_later(const struct timespec *a, const struct timespec *b)
{
	return a->tv_sec > b->tv_sec || (a->tv_sec == b->tv_sec && a->tv_nsec > b->tv_nsec);
}

/* Tools that deploy scripts often keep their modification times. */
static enum source_fault fault_of_age(const struct source_files *files, const struct stat *status)
{
	uint64_t changed = status->st_ctim.tv_sec * NSEC_PER_SEC + status->st_ctim.tv_nsec;

	if (files->started_at)
		return clock_from(CLOCK_REALTIME, changed) > files->started_at ? SOURCE_CHANGED
									       : SOURCE_OK;
	return is_later(&status->st_mtim, &files->binary.st_mtim) ? SOURCE_NEWER : SOURCE_OK;
}

static GBytes *read_whole(const struct source_files *files, int fd, enum source_fault *fault)
{
	g_autofree char *text = NULL;
	struct stat status;

	*fault = SOURCE_UNSUITABLE;
	if (fstat(fd, &status) || status.st_size > SOURCE_FILE_BYTES_MAX || !is_stored(fd))
		return NULL;
	text = g_malloc(status.st_size + 1);
	if (read(fd, text, status.st_size) != status.st_size)
		return NULL;
	*fault = fault_of_age(files, &status);
	return g_bytes_new_take(g_steal_pointer(&text), status.st_size);
}

static GBytes *read_in(const struct source_files *files, int root, const char *path,
		       enum source_fault *fault)
{
	SCOPED_FD int fd = -1;

	if (root < 0)
		return NULL;
	fd = open_for_both(files, root, path);
	if (fd < 0) {
		*fault = MAX(*fault, fault_of(files, errno));
		return NULL;
	}
	return read_whole(files, fd, fault);
}

GBytes *source_files_read(const struct source_files *files, const char *path,
			  enum source_fault *fault)
{
	SCOPED_FD int symfs = files->symfs ? root_of_path(files->symfs) : -1;
	GBytes *text;

	*fault = SOURCE_MISSING;
	text = read_in(files, symfs, path, fault);
	/*
	 * Distributions strip the build directory, so a relative path is found only under --symfs.
	 */
	if (!text && g_path_is_absolute(path))
		return read_in(files, files->root, path, fault);
	if (!text && files->folder) {
		g_autofree char *whole = g_build_filename(files->folder, path, NULL);

		return read_in(files, files->root, whole, fault);
	}
	return text;
}
