#include "display/export/private_file.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "config/base/cancel.h"

int private_file_create(int folder, const char *name)
{
	int fd = openat(folder, name, O_WRONLY | O_APPEND | O_CREAT | O_EXCL | O_CLOEXEC,
			PRIVATE_FILE_MODE);

	/* Undoes the umask. */
	if (fd >= 0)
		fchmod(fd, PRIVATE_FILE_MODE);
	return fd;
}

int private_file_fill(int fd, const void *bytes, size_t length)
{
	for (size_t done = 0; done < length;) {
		ssize_t taken = write(fd, (const char *)bytes + done, length - done);

		if (taken >= 0)
			done += taken;
		else if (errno != EINTR)
			return errno;
	}
	/* EINVAL: the file system has no such call. */
	return length && fsync(fd) && errno != EINVAL ? errno : 0;
}

static void unlink_partial(void *data)
{
	const struct partial_file *file = data;

	unlinkat(file->folder, file->name, 0);
}

int partial_file_create(struct partial_file *file)
{
	int fd, code;

	cancel_hold();
	fd = private_file_create(file->folder, file->name);
	code = errno;
	if (fd >= 0)
		cancel_add_undo(unlink_partial, file);
	cancel_release();
	errno = code;
	return fd;
}

void partial_file_keep(struct partial_file *file)
{
	cancel_remove_undo(unlink_partial, file);
}

void partial_file_remove(struct partial_file *file)
{
	unlink_partial(file);
	partial_file_keep(file);
}
