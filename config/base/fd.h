/* Helpers for file descriptors and small files. Any thread. */
#pragma once

#include <errno.h>
#include <fcntl.h>
#include <glib.h>
#include <poll.h>
#include <stdbool.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

/* For an int: closes it at the end of its scope, unless fd_steal() has taken it. */
#define SCOPED_FD __attribute__((cleanup(fd_close)))

static inline void fd_close(const int *fd)
{
	int code = errno;

	if (*fd >= 0)
		close(*fd);
	errno = code;
}

static inline int fd_steal(int *fd)
{
	int stolen = *fd;

	*fd = -1;
	return stolen;
}

/* The text of a file, such as one in /proc, or NULL. The caller frees it. */
G_GNUC_PRINTF(1, 2) static inline char *file_read_text(const char *path_format, ...)
{
	g_autofree char *path = NULL;
	va_list arguments;
	char *text;

	va_start(arguments, path_format);
	path = g_strdup_vprintf(path_format, arguments);
	va_end(arguments);
	return g_file_get_contents(path, &text, NULL, NULL) ? text : NULL;
}

static inline bool is_same_file(const struct stat *one, const struct stat *other)
{
	return one->st_dev == other->st_dev && one->st_ino == other->st_ino;
}

static inline bool fd_is_file(int fd, const struct stat *file)
{
	struct stat status;

	return !fstat(fd, &status) && is_same_file(&status, file);
}

/* Whether a message can be written without blocking: standard error may be a stalled pipe. */
static inline bool stderr_has_room(void)
{
	struct pollfd errors = { .fd = STDERR_FILENO, .events = POLLOUT };

	return poll(&errors, 1, 0) > 0;
}

/* False if the soft limit on descriptors is at the hard one already. */
static inline bool fds_raise_limit(void)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_NOFILE, &limit) || limit.rlim_cur == limit.rlim_max)
		return false;
	limit.rlim_cur = limit.rlim_max;
	return !setrlimit(RLIMIT_NOFILE, &limit);
}

/* The kernel hands out the lowest number first, so free ones are found just below the limit. */
#define FDS_SEARCHED 1024

/*
 * Whether `count` more descriptors can be opened, for work that should wait rather than fail. It
 * opens none, as that could take the last one from another thread.
 */
static inline bool fds_available(unsigned int count)
{
	struct rlimit limit;

	getrlimit(RLIMIT_NOFILE, &limit);
	for (rlim_t i = 1; count && i <= limit.rlim_cur && i <= FDS_SEARCHED; i++)
		count -= fcntl((int)(limit.rlim_cur - i), F_GETFD) < 0;
	return !count;
}
