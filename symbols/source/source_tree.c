#include "symbols/source/source_tree.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <sys/statfs.h>
#include <unistd.h>

#include "symbols/files/maps.h"
#include "symbols/files/root.h"

/* Their files only look regular, and reading one can have effects. */
static const unsigned long kernel_file_systems[] = {
	PROC_SUPER_MAGIC,   SYSFS_MAGIC,	 DEBUGFS_MAGIC,	 TRACEFS_MAGIC,	 SECURITYFS_MAGIC,
	CGROUP_SUPER_MAGIC, CGROUP2_SUPER_MAGIC, EFIVARFS_MAGIC, PSTOREFS_MAGIC, BPF_FS_MAGIC,
};

struct source_tree source_tree_make(const char *symfs, const struct stat *binary,
				    const struct stat *dwarf)
{
	return (struct source_tree){ -1, symfs, rights_of_anyone(), false, *binary, *dwarf };
}

void source_tree_clear(struct source_tree *tree)
{
	if (tree->root >= 0)
		close(tree->root);
	rights_clear(&tree->runner);
}

/* A pid may have passed to a process with more rights. */
static bool runs(const char *folder, const struct stat *binary, const char *path)
{
	struct maps *maps = maps_open_in(folder, MAPS_CODE);
	bool found = false;

	for (struct maps_line line; !found && maps_next(maps, &line);)
		found = line.inode == binary->st_ino || !strcmp(line.path, path);
	maps_close(maps);
	return found;
}

bool source_tree_follow(struct source_tree *tree, pid_t pid, const char *path)
{
	g_autofree char *by_pid = g_strdup_printf("/proc/%d", pid);
	/* Through one handle, all three answers are of one process. */
	int process = root_of_path(by_pid);
	g_autofree char *folder = g_strdup_printf("/proc/self/fd/%d", process);
	g_autofree char *status_path = g_build_filename(folder, "status", NULL);
	g_autofree char *status = NULL;

	if (process < 0)
		return false;
	if (g_file_get_contents(status_path, &status, NULL, NULL) &&
	    runs(folder, &tree->binary, path))
		tree->root = openat(process, "root", O_PATH | O_DIRECTORY | O_CLOEXEC);
	close(process);
	tree->runner_known = tree->root >= 0;
	if (tree->runner_known)
		tree->runner = rights_of_status(status);
	return tree->runner_known;
}

void source_tree_stay(struct source_tree *tree, bool trusted)
{
	tree->root = root_of_path("/");
	tree->runner.overrides = tree->runner_known = trusted;
}

static bool is_same_file(int a, int b)
{
	struct stat left, right;

	return !fstat(a, &left) && !fstat(b, &right) && left.st_dev == right.st_dev &&
	       left.st_ino == right.st_ino;
}

static int open_for_both(const struct source_tree *tree, int root, const char *path)
{
	const struct rights author = { .user = tree->dwarf.st_uid, .group = tree->dwarf.st_gid };
	int fd = rights_open(&tree->runner, root, path), again;
	bool same;

	if (fd < 0 || !author.user || author.user == tree->runner.user)
		return fd;
	again = rights_open(&author, root, path);
	same = again >= 0 && is_same_file(fd, again);
	if (again >= 0)
		close(again);
	if (same)
		return fd;
	close(fd);
	errno = EACCES;
	return -1;
}

static enum source_fault fault_of(const struct source_tree *tree, int error)
{
	if (error == EACCES || error == EPERM)
		return tree->runner_known || geteuid() ? SOURCE_DENIED : SOURCE_NOT_PUBLIC;
	return error == EINVAL ? SOURCE_UNFIT : SOURCE_MISSING;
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

static GBytes *read_whole(const struct source_tree *tree, int fd, enum source_fault *fault)
{
	g_autofree char *text = NULL;
	struct stat status;

	*fault = SOURCE_UNFIT;
	if (fstat(fd, &status) || status.st_size > SOURCE_FILE_BYTES_MAX || !is_stored(fd))
		return NULL;
	text = g_malloc(status.st_size + 1);
	if (read(fd, text, status.st_size) != status.st_size)
		return NULL;
	*fault = is_later(&status.st_mtim, &tree->binary.st_mtim) ? SOURCE_NEWER : SOURCE_SOUND;
	return g_bytes_new_take(g_steal_pointer(&text), status.st_size);
}

static GBytes *read_in(const struct source_tree *tree, int root, const char *path,
		       enum source_fault *fault)
{
	GBytes *text;
	int fd;

	if (root < 0)
		return NULL;
	fd = open_for_both(tree, root, path);
	if (fd < 0) {
		*fault = MAX(*fault, fault_of(tree, errno));
		return NULL;
	}
	text = read_whole(tree, fd, fault);
	close(fd);
	return text;
}

GBytes *source_tree_read(const struct source_tree *tree, const char *path, enum source_fault *fault)
{
	int symfs = tree->symfs ? root_of_path(tree->symfs) : -1;
	GBytes *text;

	*fault = SOURCE_MISSING;
	text = read_in(tree, symfs, path, fault);
	/* Distributions strip the build's directory off, so only the user can tell where it is. */
	if (!text && g_path_is_absolute(path))
		text = read_in(tree, tree->root, path, fault);
	if (symfs >= 0)
		close(symfs);
	return text;
}
