#include "symbols/fs/open_in_root.h"

#include <errno.h>
#include <fcntl.h>
#include <glib.h>
#include <linux/openat2.h>
#include <pthread.h>
#include <sched.h>
#include <stdint.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "config/base/fd.h"
#include "symbols/fs/credentials.h"
#include "symbols/fs/hang_guard.h"

#define RESOLVE_TRIES 8
#define ANSWER_SECONDS 2

/* An open() in another mount namespace, on a thread of its own so that setns() ends with it. */
struct namespace_open {
	int from;
	const char *path;
	int fd;
	int error;
};

int root_of_path(const char *directory)
{
	return open(directory, O_PATH | O_DIRECTORY | O_CLOEXEC);
}

int root_of_task(pid_t tid)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/root", tid);

	return root_of_path(path);
}

static void *enter_namespace(void *argument)
{
	struct namespace_open *request = argument;

	if (!unshare(CLONE_FS) && !setns(request->from, CLONE_NEWNS))
		request->fd = root_of_path(request->path);
	request->error = errno;
	return NULL;
}

int root_of_namespace(int namespace, const char *directory)
{
	struct namespace_open request = { .from = namespace, .path = directory, .fd = -1 };
	pthread_t thread;

	if (!pthread_create(&thread, NULL, enter_namespace, &request))
		pthread_join(thread, NULL);
	errno = request.error;
	return request.fd;
}

static void *ask_file_system(void *argument)
{
	int fd = GPOINTER_TO_INT(argument);
	FS_HANG_GUARD(fs_device_of(fd));

	fstatfs(fd, &(struct statfs){});
	close(fd);
	return NULL;
}

bool root_is_responsive(int root)
{
	uint64_t fs = fs_device_of(root);
	struct timespec deadline;
	pthread_t thread;
	int copy;

	/* For a block device the kernel answers statfs() from memory, which proves nothing. */
	if (major(fs))
		return true;
	if (fs_is_hung(fs) || (copy = fcntl(root, F_DUPFD_CLOEXEC, 0)) < 0)
		return false;
	if (pthread_create(&thread, NULL, ask_file_system, GINT_TO_POINTER(copy))) {
		close(copy);
		return true;
	}
	clock_gettime(CLOCK_REALTIME, &deadline);
	deadline.tv_sec += ANSWER_SECONDS;
	if (!pthread_timedjoin_np(thread, NULL, &deadline))
		return true;
	pthread_detach(thread);
	return false;
}

/* Opening a device or a FIFO has side effects, so the file is first checked through O_PATH. */
static int reopen_if_regular(int handle)
{
	g_autofree char *path = NULL;
	struct stat status;
	uint64_t fs;
	int fd = -1;

	if (handle < 0)
		return -1;
	path = g_strdup_printf("/proc/self/fd/%d", handle);
	fs = fs_device_of(handle);
	if (!fs_is_hung(fs)) {
		FS_HANG_GUARD(fs);

		errno = EINVAL;
		if (!fstat(handle, &status) && S_ISREG(status.st_mode))
			fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	}
	close(handle);
	return fd;
}

static int resolve_at(uint64_t fs, int root, const char *path, uint64_t limits)
{
	struct open_how how = { .flags = O_PATH | O_CLOEXEC, .resolve = RESOLVE_IN_ROOT | limits };
	int handle, tries = RESOLVE_TRIES;
	bool hung = fs_is_hung(fs);
	FS_HANG_GUARD(hung ? 0 : fs);

	if (hung)
		return -1;
	/* A rename or a mount anywhere on the machine makes openat2() fail on ".." with EAGAIN. */
	do
		handle = syscall(__NR_openat2, root, path, &how, sizeof(how));
	while (handle < 0 && errno == EAGAIN && --tries);
	return handle;
}

/* The mount in which a lookup hangs is unknown, so the path's first two parts identify it. */
static uint64_t submount_id(uint64_t device, const char *path)
{
	uint64_t fs = device;

	for (int slashes = 0; *path && (slashes += *path == '/') < 3; path++)
		fs = fs * 33 + *path;
	return fs | UINT64_C(1) << 63;
}

static int resolve(int root, const char *path, uint64_t limits)
{
	uint64_t device = fs_device_of(root);
	int handle = resolve_at(device, root, path, limits | RESOLVE_NO_XDEV);

	if (handle >= 0 || errno != EXDEV)
		return handle;
	return resolve_at(submount_id(device, path), root, path, limits);
}

int root_open(int root, const char *path)
{
	int handle = resolve(root, path, 0);

	/* Before Linux 5.6 a symlink can lead out of the root; every caller checks what it got. */
	if (handle < 0 && errno == ENOSYS)
		handle = openat(root, path + strspn(path, "/"), O_PATH | O_CLOEXEC);
	return reopen_if_regular(handle);
}

int root_open_as(int root, const char *path, pid_t tid)
{
	g_autofree char *status = file_read_text("/proc/%d/status", tid);
	struct creds creds = creds_of_status(status ?: "");
	int fd = creds_open(&creds, root, path), code = errno;

	creds_clear(&creds);
	errno = code;
	if (fd >= 0 || code != EACCES || !geteuid())
		return fd;
	/* A service may be unable to switch ids, but then its own are an ordinary user's. */
	creds = creds_unprivileged();
	return creds_open(&creds, root, path);
}

static bool has_several_names(int fd)
{
	struct statx status;

	return statx(fd, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_NLINK, &status) ||
	       status.stx_nlink > 1;
}

int root_open_for(int root, const char *path, pid_t tid)
{
	int handle = resolve(root, path, RESOLVE_NO_SYMLINKS);

	if (handle < 0 ? errno != ELOOP && errno != ENOSYS : !has_several_names(handle))
		return reopen_if_regular(handle);
	fd_close(&handle);
	return root_open_as(root, path, tid);
}

int root_open_direct(const char *path)
{
	return reopen_if_regular(open(path, O_PATH | O_CLOEXEC));
}

const char *root_inner_path(int root, const char *path)
{
	g_autofree char *link = g_strdup_printf("/proc/self/fd/%d", root);
	g_autofree char *outer = g_file_read_link(link, NULL);

	if (outer && g_str_has_prefix(path, outer) && path[strlen(outer)] == '/')
		return path + strlen(outer);
	return path;
}
