#include "symbols/files/root.h"

#include <errno.h>
#include <fcntl.h>
#include <glib.h>
#include <linux/openat2.h>
#include <pthread.h>
#include <sched.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "symbols/files/rights.h"
#include "symbols/files/visit.h"

#define RESOLVE_TRIES 8
#define ANSWER_SECONDS 2

/* An open() in another mount namespace, on a thread that takes the change with it. */
struct errand {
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
	struct errand *errand = argument;

	if (!unshare(CLONE_FS) && !setns(errand->from, CLONE_NEWNS))
		errand->fd = root_of_path(errand->path);
	errand->error = errno;
	return NULL;
}

int root_of_namespace(int namespace, const char *directory)
{
	struct errand errand = { .from = namespace, .path = directory, .fd = -1 };
	pthread_t thread;

	if (!pthread_create(&thread, NULL, enter_namespace, &errand))
		pthread_join(thread, NULL);
	errno = errand.error;
	return errand.fd;
}

static void *ask_file_system(void *argument)
{
	int fd = GPOINTER_TO_INT(argument);
	VISIT(visit_place_of(fd));

	fstatfs(fd, &(struct statfs){});
	close(fd);
	return NULL;
}

bool root_answers(int root)
{
	uint64_t place = visit_place_of(root);
	struct timespec deadline;
	pthread_t thread;
	int copy;

	/* On a disk, the kernel would answer by itself. */
	if (major(place))
		return true;
	if (visit_is_futile(place) || (copy = fcntl(root, F_DUPFD_CLOEXEC, 0)) < 0)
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

/* Opening a device or a FIFO has effects, so the file is first held by a bare handle. */
static int reopen_if_regular(int handle)
{
	g_autofree char *path = NULL;
	struct stat status;
	uint64_t place;
	int fd = -1;

	if (handle < 0)
		return -1;
	path = g_strdup_printf("/proc/self/fd/%d", handle);
	place = visit_place_of(handle);
	if (!visit_is_futile(place)) {
		VISIT(place);

		errno = EINVAL;
		if (!fstat(handle, &status) && S_ISREG(status.st_mode))
			fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	}
	close(handle);
	return fd;
}

static int resolve_at(uint64_t place, int root, const char *path, uint64_t limits)
{
	struct open_how how = { .flags = O_PATH | O_CLOEXEC, .resolve = RESOLVE_IN_ROOT | limits };
	int handle, tries = RESOLVE_TRIES;
	bool futile = visit_is_futile(place);
	VISIT(futile ? 0 : place);

	if (futile)
		return -1;
	/* A rename or a mount anywhere on the machine makes the kernel doubt a "..". */
	do
		handle = syscall(SYS_openat2, root, path, &how, sizeof(how));
	while (handle < 0 && errno == EAGAIN && --tries);
	return handle;
}

/* Which mount a lookup hangs in cannot be known, so the path's first two parts stand for it. */
static uint64_t place_beyond(uint64_t device, const char *path)
{
	uint64_t place = device;

	for (int slashes = 0; *path && (slashes += *path == '/') < 3; path++)
		place = place * 33 + *path;
	return place | UINT64_C(1) << 63;
}

static int resolve(int root, const char *path, uint64_t limits)
{
	uint64_t device = visit_place_of(root);
	int handle = resolve_at(device, root, path, limits | RESOLVE_NO_XDEV);

	if (handle >= 0 || errno != EXDEV)
		return handle;
	return resolve_at(place_beyond(device, path), root, path, limits);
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
	g_autofree char *status_path = g_strdup_printf("/proc/%d/status", tid);
	g_autofree char *status = NULL;
	struct rights rights;
	int fd, code;

	g_file_get_contents(status_path, &status, NULL, NULL);
	rights = rights_of_status(status ?: "");
	fd = rights_open(&rights, root, path);
	code = errno;
	rights_clear(&rights);
	errno = code;
	if (fd >= 0 || code != EACCES || !geteuid())
		return fd;
	/* A service may not change its identity, and its own is a plain user's. */
	rights = rights_of_anyone();
	return rights_open(&rights, root, path);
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
	if (handle >= 0)
		close(handle);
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
