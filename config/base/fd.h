/* Small helpers for open files. Any thread. */
#pragma once

#include <poll.h>
#include <stdbool.h>
#include <sys/stat.h>
#include <unistd.h>

/* For an int: closes it at the end of its scope, unless g_steal_fd() has taken it. */
#define SCOPED_FD __attribute__((cleanup(fd_close)))

static inline void fd_close(const int *fd)
{
	if (*fd >= 0)
		close(*fd);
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
