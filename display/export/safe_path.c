#include "display/export/safe_path.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "config/base/fd.h"

#define MAX_LINKS 40

struct walk {
	struct resolved_path at;
	GQueue rest; /* the components still to go */
	unsigned int links;
};

bool path_refuse(GError **error, int number, const char *reason)
{
	g_set_error_literal(error, G_FILE_ERROR, g_file_error_from_errno(number),
			    reason ?: g_strerror(number));
	return false;
}

bool path_owner_is_trusted(uid_t owner)
{
	struct stat top;

	/* In a user namespace root has another number, which the owner of / tells. */
	return !owner || owner == geteuid() || (!stat("/", &top) && owner == top.st_uid);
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

static bool walk_enter(struct walk *walk, int flags, GError **error)
{
	int next = openat(walk->at.folder, walk->at.name, O_PATH | O_DIRECTORY | O_CLOEXEC | flags);

	if (next < 0)
		return path_refuse(error, errno, NULL);
	fd_close(&walk->at.folder);
	walk->at.folder = next;
	return true;
}

static bool walk_follow(struct walk *walk, int link, uid_t owner, GError **error)
{
	char target[PATH_MAX] = {};
	struct statfs system;
	bool in_proc = !fstatfs(link, &system) && system.f_type == PROC_SUPER_MAGIC;

	/* In a rootless container, /proc/self seems to be nobody's. */
	if (!path_owner_is_trusted(owner) && !(in_proc && g_str_equal(walk->at.name, "self")))
		return path_refuse(error, EPERM, "the path has a symbolic link of another user");
	if (++walk->links > MAX_LINKS)
		return path_refuse(error, ELOOP, NULL);
	if (in_proc) {
		walk->at.is_proc_link = g_queue_is_empty(&walk->rest);
		return walk->at.is_proc_link || walk_enter(walk, 0, error);
	}
	if (readlinkat(link, "", target, sizeof(target) - 1) < 0)
		return path_refuse(error, errno, NULL);
	walk_prepend(walk, target);
	return true;
}

static bool walk_step(struct walk *walk, GError **error)
{
	g_autofree char *name = g_queue_pop_head(&walk->rest);
	bool last = g_queue_is_empty(&walk->rest);
	SCOPED_FD int next = -1;
	struct stat status;

	if (g_strlcpy(walk->at.name, name, sizeof(walk->at.name)) > NAME_MAX)
		return path_refuse(error, ENAMETOOLONG, NULL);
	next = openat(walk->at.folder, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
	if (next < 0 || fstat(next, &status))
		return (last && errno == ENOENT) || path_refuse(error, errno, NULL);
	if (S_ISLNK(status.st_mode))
		return walk_follow(walk, next, status.st_uid, error);
	return last || walk_enter(walk, O_NOFOLLOW, error);
}

bool path_resolve(const char *path, struct resolved_path *resolved, GError **error)
{
	struct walk walk = { .at = { .folder = AT_FDCWD, .name = "." } };
	bool going = *path == '/' || walk_enter(&walk, 0, error);

	walk_prepend(&walk, path);
	while (going && !g_queue_is_empty(&walk.rest))
		going = walk_step(&walk, error);
	g_queue_clear_full(&walk.rest, g_free);
	if (going)
		*resolved = walk.at;
	else
		fd_close(&walk.at.folder);
	return going;
}
