#include "display/export/private_file.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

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
