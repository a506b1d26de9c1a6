#include "symbols/files/root.h"

#include <errno.h>
#include <fcntl.h>
#include <glib.h>
#include <linux/openat2.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

int root_of_path(const char *directory)
{
	return open(directory, O_PATH | O_DIRECTORY | O_CLOEXEC);
}

int root_of_task(pid_t tid)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/root", tid);

	return root_of_path(path);
}

/* Opening a device or a FIFO has effects, so the file is first held by a bare handle. */
static int reopen_if_regular(int handle)
{
	g_autofree char *path = NULL;
	struct stat status;
	int fd = -1;

	if (handle < 0)
		return -1;
	path = g_strdup_printf("/proc/self/fd/%d", handle);
	errno = EINVAL;
	if (!fstat(handle, &status) && S_ISREG(status.st_mode))
		fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	close(handle);
	return fd;
}

int root_open(int root, const char *path)
{
	struct open_how how = { .flags = O_PATH | O_CLOEXEC, .resolve = RESOLVE_IN_ROOT };
	int handle = syscall(SYS_openat2, root, path, &how, sizeof(how));

	/* Before Linux 5.6 a symlink can lead out of the root; every caller checks what it got. */
	if (handle < 0 && errno == ENOSYS)
		handle = openat(root, path + strspn(path, "/"), O_PATH | O_CLOEXEC);
	return reopen_if_regular(handle);
}

int root_open_direct(const char *path)
{
	return reopen_if_regular(open(path, O_PATH | O_CLOEXEC));
}
