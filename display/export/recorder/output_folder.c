#include "display/export/recorder/output_folder.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "config/base/fd.h"
#include "display/export/private_file.h"
#include "display/export/safe_path.h"

/* There is one writer, so one name is enough, and each use removes what a crash has left. */
#define PARTIAL ".ktop-partial"

/* Undoes the umask, and syncs the new directory entry. */
static void settle_new(int folder)
{
	SCOPED_FD int parent = openat(folder, "..", O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	fchmod(folder, 0700);
	if (parent >= 0)
		fsync(parent);
}

static int reach(const char *path, GError **error)
{
	struct resolved_path place;
	int folder = -1;
	bool made;

	if (!path_resolve(path, &place, error))
		return -1;
	made = !mkdirat(place.folder, place.name, 0700);
	if (made || errno == EEXIST)
		folder = openat(place.folder, place.name,
				O_RDONLY | O_DIRECTORY | O_CLOEXEC |
					(place.is_proc_link ? 0 : O_NOFOLLOW));
	if (folder < 0)
		path_refuse(error, errno, NULL);
	else if (made)
		settle_new(folder);
	close(place.folder);
	return folder;
}

static int create_partial(struct partial_file *partial)
{
	unlinkat(partial->folder, partial->name, 0);
	return partial_file_create(partial);
}

static bool claim(int folder, GError **error)
{
	struct partial_file partial = { folder, PARTIAL };
	SCOPED_FD int probe = -1;

	if (flock(folder, LOCK_EX | LOCK_NB))
		return path_refuse(error, errno,
				   errno == EWOULDBLOCK ? "another ktop is recording there" : NULL);
	probe = create_partial(&partial);
	/* A full disk may have room later. */
	if (probe < 0 && errno != ENOSPC && errno != EDQUOT)
		return path_refuse(error, errno, NULL);
	partial_file_remove(&partial);
	return true;
}

int folder_open(const char *path, GError **error)
{
	SCOPED_FD int folder = reach(path, error);

	return folder >= 0 && claim(folder, error) ? fd_steal(&folder) : -1;
}

bool folder_is_deleted(int folder)
{
	struct stat status;

	return fstat(folder, &status) ? errno == ESTALE : !status.st_nlink;
}

static int write_partial(struct partial_file *partial, GBytes *content)
{
	SCOPED_FD int file = create_partial(partial);
	size_t length;
	const void *bytes = g_bytes_get_data(content, &length);

	return file < 0 ? errno : private_file_fill(file, bytes, length);
}

int folder_put(int folder, const char *name, GBytes *content, bool *exists)
{
	struct partial_file partial = { folder, PARTIAL };
	int failure = write_partial(&partial, content);

	/* linkat() never replaces a file, and works on NFS, unlike RENAME_NOREPLACE. */
	if (!failure && (*exists ? renameat(folder, PARTIAL, folder, name)
				 : linkat(folder, PARTIAL, folder, name, 0)))
		failure = errno;
	partial_file_remove(&partial);
	if (failure)
		return failure;
	*exists = true;
	return fsync(folder) ? errno : 0;
}
