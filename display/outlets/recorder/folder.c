#include "display/outlets/recorder/folder.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

/* There is one writer, so one name will do, and each use sweeps what a crash has left. */
#define PARTIAL ".ktop-partial"
#define MAX_LINKS 40
#define SCOPED_FD __attribute__((cleanup(close_fd)))

struct walk {
	int at;
	GQueue rest; /* the components still to go */
	unsigned int links;
	bool made;
};

static void close_fd(const int *fd)
{
	if (*fd >= 0)
		close(*fd);
}

static bool refuse(GError **error, int number, const char *reason)
{
	g_set_error_literal(error, G_FILE_ERROR, g_file_error_from_errno(number),
			    reason ?: g_strerror(number));
	return false;
}

static void walk_prepend(struct walk *walk, const char *path)
{
	g_auto(GStrv) parts = g_strsplit(path, "/", -1);

	for (guint i = g_strv_length(parts); i--;)
		if (*parts[i])
			g_queue_push_head(&walk->rest, g_strdup(parts[i]));
	if (*path == '/')
		g_queue_push_head(&walk->rest, g_strdup("/"));
}

static bool walk_follow(struct walk *walk, int link, uid_t owner, GError **error)
{
	char target[PATH_MAX] = {};

	if (owner && owner != geteuid())
		return refuse(error, EPERM, "the path has a symbolic link of another user");
	if (++walk->links > MAX_LINKS)
		return refuse(error, ELOOP, NULL);
	if (readlinkat(link, "", target, sizeof(target) - 1) < 0)
		return refuse(error, errno, NULL);
	walk_prepend(walk, target);
	return true;
}

static bool walk_step(struct walk *walk, GError **error)
{
	g_autofree char *name = g_queue_pop_head(&walk->rest);
	SCOPED_FD int next = -1;
	struct stat status;

	if (g_queue_is_empty(&walk->rest)) {
		walk->made = !mkdirat(walk->at, name, 0700);
		if (!walk->made && errno != EEXIST)
			return refuse(error, errno, NULL);
	}
	next = openat(walk->at, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
	if (next < 0 || fstat(next, &status))
		return refuse(error, errno, NULL);
	if (S_ISLNK(status.st_mode))
		return walk_follow(walk, next, status.st_uid, error);
	close_fd(&walk->at);
	walk->at = g_steal_fd(&next);
	return true;
}

/* Undoes the umask, and has the new name reach the disk. */
static void settle_new(int folder)
{
	SCOPED_FD int parent = openat(folder, "..", O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	fchmod(folder, 0700);
	if (parent >= 0)
		fsync(parent);
}

/* The kernel would follow anybody's link, and so let them choose where root writes and deletes. */
static int reach(const char *path, GError **error)
{
	struct walk walk = { .at = AT_FDCWD };
	bool going = true;
	int folder = -1;

	walk_prepend(&walk, path);
	while (going && !g_queue_is_empty(&walk.rest))
		going = walk_step(&walk, error);
	if (going)
		folder = openat(walk.at, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (going && folder < 0)
		refuse(error, errno, NULL);
	if (folder >= 0 && walk.made)
		settle_new(folder);
	close_fd(&walk.at);
	g_queue_clear_full(&walk.rest, g_free);
	return folder;
}

static int create_partial(int folder)
{
	unlinkat(folder, PARTIAL, 0);
	return openat(folder, PARTIAL, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
}

static bool claim(int folder, GError **error)
{
	SCOPED_FD int probe = -1;

	if (flock(folder, LOCK_EX | LOCK_NB))
		return refuse(error, errno,
			      errno == EWOULDBLOCK ? "another ktop is recording there" : NULL);
	probe = create_partial(folder);
	/* A full disk may have room later. */
	if (probe < 0 && errno != ENOSPC && errno != EDQUOT)
		return refuse(error, errno, NULL);
	unlinkat(folder, PARTIAL, 0);
	return true;
}

int folder_open(const char *path, GError **error)
{
	SCOPED_FD int folder = reach(path, error);

	return folder >= 0 && claim(folder, error) ? g_steal_fd(&folder) : -1;
}

bool folder_is_deleted(int folder)
{
	struct stat status;

	return fstat(folder, &status) ? errno == ESTALE : !status.st_nlink;
}

static int write_partial(int folder, GBytes *content)
{
	SCOPED_FD int file = create_partial(folder);
	size_t left;
	const char *next = g_bytes_get_data(content, &left);

	if (file < 0)
		return errno;
	fchmod(file, 0600);
	while (left) {
		ssize_t written = write(file, next, left);

		if (written < 0)
			return errno;
		next += written;
		left -= written;
	}
	return fsync(file) ? errno : 0;
}

int folder_put(int folder, const char *name, GBytes *content, bool *exists)
{
	int failure = write_partial(folder, content);

	/* A link never replaces, and NFS has it, unlike RENAME_NOREPLACE. */
	if (!failure && (*exists ? renameat(folder, PARTIAL, folder, name)
				 : linkat(folder, PARTIAL, folder, name, 0)))
		failure = errno;
	unlinkat(folder, PARTIAL, 0);
	if (failure)
		return failure;
	*exists = true;
	return fsync(folder) ? errno : 0;
}
