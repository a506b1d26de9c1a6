#include "display/batch/output_file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "config/base/cancel.h"
#include "config/base/fd.h"
#include "config/base/progress.h"
#include "display/ending.h"
#include "display/export/private_file.h"

#define WRITE_FLAGS (O_WRONLY | O_APPEND | O_CLOEXEC | O_NOCTTY)
#define UNTRUSTED "another user owns it or may have linked it there"

/* The leading dot hides it from a ktop that reads the folder as a recording. */
static char *temporary_name(void)
{
	return g_strdup_printf(".ktop-%08x%08x", g_random_int(), g_random_int());
}

/* Unlike O_TMPFILE, this works on every file system. */
static int create_unlinked(int folder)
{
	g_autofree char *name = temporary_name();
	int fd;

	cancel_hold();
	fd = openat(folder, name, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, PRIVATE_FILE_MODE);
	if (fd >= 0)
		unlinkat(folder, name, 0);
	cancel_release();
	return fd;
}

static bool can_create(const struct output_file *file, GError **error)
{
	SCOPED_FD int probe = create_unlinked(file->place.folder);

	return probe >= 0 || path_refuse(error, errno, NULL);
}

int output_file_open_spool(const struct output_file *file)
{
	int fd = create_unlinked(file->place.folder);

	return fd >= 0 ? fd : memfd_create("spool", MFD_CLOEXEC);
}

/* A copy of ktop's own descriptor keeps its offset, and works for a socket too. */
static int open_proc_link(const struct resolved_path *place, int flags)
{
	struct stat target;
	guint64 own;

	if (g_ascii_string_to_unsigned(place->name, 10, 0, INT_MAX, &own, NULL) &&
	    !fstatat(place->folder, place->name, &target, 0) && fd_is_file((int)own, &target))
		return fcntl((int)own, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
	return openat(place->folder, place->name, flags);
}

static bool open_descriptor(struct output_file *file, int flags, GError **error)
{
	file->is_stream = true;
	file->fd = open_proc_link(&file->place, flags);
	if (file->fd < 0 || fstat(file->fd, &file->status))
		return path_refuse(error, errno, NULL);
	return (fcntl(file->fd, F_GETFL) & O_ACCMODE) != O_RDONLY ||
	       path_refuse(error, EBADF, "it is not open for writing");
}

/* Applies the rules of fs.protected_regular, _fifos and _hardlinks, but in any shared folder. */
static bool may_be_untrusted(const struct stat *file, const struct stat *folder)
{
	if (!S_ISREG(file->st_mode) && !S_ISFIFO(file->st_mode))
		return false;
	return (!path_owner_is_trusted(file->st_uid) || file->st_nlink > 1) &&
	       (!path_owner_is_trusted(folder->st_uid) || folder->st_mode & (S_IWGRP | S_IWOTH));
}

static bool sticky_bit_forbids_rename(const struct stat *file, const struct stat *folder)
{
	uid_t user = geteuid();

	return folder->st_mode & S_ISVTX && user && user != file->st_uid && user != folder->st_uid;
}

static bool open_entry(struct output_file *file, int flags, GError **error)
{
	const struct resolved_path *place = &file->place;
	struct stat folder;

	if (fstat(place->folder, &folder) ||
	    fstatat(place->folder, place->name, &file->status, AT_SYMLINK_NOFOLLOW))
		return errno == ENOENT ? can_create(file, error) : path_refuse(error, errno, NULL);
	file->is_stream = !S_ISREG(file->status.st_mode);
	file->is_untrusted = may_be_untrusted(&file->status, &folder);
	if (file->is_untrusted &&
	    (file->is_stream || file->append || sticky_bit_forbids_rename(&file->status, &folder)))
		return path_refuse(error, EPERM, UNTRUSTED);

	/*
	 * Even a file that will be replaced must be writable: its mode may be meant to protect it.
	 */
	file->fd = openat(place->folder, place->name, flags | O_NOFOLLOW);
	if (file->fd < 0)
		return path_refuse(error, errno, NULL);
	if (!fd_is_file(file->fd, &file->status))
		return path_refuse(error, EAGAIN, "it was replaced while it was opened");
	return !file->is_untrusted || can_create(file, error);
}

struct output_file *output_file_open(const char *path, bool append, bool wait, GError **error)
{
	struct output_file *file = g_new(struct output_file, 1);
	int flags = WRITE_FLAGS | (wait ? 0 : O_NONBLOCK);

	*file = (struct output_file){
		.path = path, .append = append, .place.folder = -1, .fd = -1
	};
	if (g_str_has_suffix(path, "/"))
		path_refuse(error, EISDIR, NULL);
	else if (path_resolve(path, &file->place, error) &&
		 (file->place.is_proc_link ? open_descriptor : open_entry)(file, flags, error))
		return file;
	output_file_close(file, NULL);
	return NULL;
}

bool output_file_close(struct output_file *file, GError **error)
{
	bool closed = file->fd < 0 || !close(file->fd) || path_refuse(error, errno, NULL);

	fd_close(&file->place.folder);
	g_free(file);
	return closed;
}

/* The file or its folder may have been recreated, for example by a command that cleans up first. */
static void open_again(struct output_file *file)
{
	struct output_file *now = output_file_open(file->path, file->append, false, NULL);
	struct output_file before = *file;

	if (!now)
		return;
	if (!now->is_stream) {
		*file = *now;
		*now = before;
	}
	output_file_close(now, NULL);
}

/* Ends the cancel_hold() in which the old content has gone. */
static int end_change(const struct output_file *file, int failure)
{
	if (!failure && file->is_final)
		ending_note_written();
	cancel_release();
	return failure;
}

/* This function and the next two return 0 or an errno. */
static int rename_over(const struct output_file *file, const char *name)
{
	const struct resolved_path *place = &file->place;

	cancel_hold();
	return end_change(file,
			  renameat(place->folder, name, place->folder, place->name) ? errno : 0);
}

static int write_by_rename(struct output_file *file, const char *bytes, size_t length)
{
	g_autofree char *name = temporary_name();
	struct partial_file partial = { file->place.folder, name };
	SCOPED_FD int fd = partial_file_create(&partial);
	int failure;

	if (fd < 0)
		return errno;
	failure = private_file_fill(fd, bytes, length) ?: rename_over(file, name);
	if (failure) {
		partial_file_remove(&partial);
		return failure;
	}
	partial_file_keep(&partial);
	fd_close(&file->fd);
	file->fd = fd_steal(&fd);
	return 0;
}

static int write_in_place(const struct output_file *file, const char *bytes, size_t length)
{
	cancel_hold();
	if (ftruncate(file->fd, 0))
		return end_change(file, errno);
	fchmod(file->fd, PRIVATE_FILE_MODE);
	return end_change(file, private_file_fill(file->fd, bytes, length));
}

/* ktop may not write to the folder, or the file is a mount point, as in a container. */
static bool rules_out_rename(int failure)
{
	return failure == EACCES || failure == EPERM || failure == EROFS || failure == EBUSY;
}

static int replace(struct output_file *file, const char *bytes, size_t length)
{
	int failure = write_by_rename(file, bytes, length);

	if (rules_out_rename(failure) && file->fd >= 0 && !file->is_untrusted)
		return write_in_place(file, bytes, length);
	return failure;
}

bool output_file_replace(struct output_file *file, const char *bytes, size_t length, GError **error)
{
	SCOPED_PROGRESS struct progress *progress = progress_begin(0, "writing %s", file->path);
	int failure;

	open_again(file);
	file->is_final = true;
	failure = replace(file, bytes, length);
	return !failure || path_refuse(error, failure, NULL);
}

/* A full disk or a crash may have cut the last line, which must not spoil the next one. */
static int end_last_line(const struct output_file *file)
{
	SCOPED_FD int reader = openat(file->place.folder, file->place.name,
				      O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	char last = '\n';

	if (reader < 0 || !file->status.st_size || !fd_is_file(reader, &file->status) ||
	    pread(reader, &last, 1, file->status.st_size - 1) != 1 || last == '\n')
		return 0;
	return private_file_fill(file->fd, "\n", 1);
}

static int begin_appending(struct output_file *file)
{
	if (file->fd >= 0)
		return end_last_line(file);
	file->fd = private_file_create(file->place.folder, file->place.name);
	if (file->fd >= 0 || errno != EEXIST)
		return file->fd >= 0 ? 0 : errno;
	/* Another writer was quicker. */
	open_again(file);
	return file->fd >= 0 ? 0 : EEXIST;
}

bool output_file_begin(struct output_file *file, GError **error)
{
	int failure;

	if (file->is_stream)
		return true;
	open_again(file);
	/* Truncate ktop's own file, for `tail -f`. Replace any other, to shut out its readers. */
	if (file->append)
		failure = begin_appending(file);
	else if (file->fd >= 0 && file->status.st_uid == geteuid() && file->status.st_nlink == 1)
		failure = write_in_place(file, "", 0);
	else
		failure = replace(file, "", 0);
	return !failure || path_refuse(error, failure, NULL);
}
