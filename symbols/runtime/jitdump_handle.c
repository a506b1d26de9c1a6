#include "symbols/runtime/jitdump_handle.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "symbols/fs/open_in_root.h"

void jitdump_handle_lend(struct jitdump_handle *dump, const int *fd, const char *path)
{
	struct stat status;

	if (dump->path || fstat(*fd, &status))
		return;
	g_mutex_lock(&dump->lock);
	dump->fd = fd;
	dump->device = status.st_dev;
	dump->inode = status.st_ino;
	dump->path = g_strdup(path);
	g_mutex_unlock(&dump->lock);
}

void jitdump_handle_recall(struct jitdump_handle *dump)
{
	g_mutex_lock(&dump->lock);
	dump->fd = NULL;
	g_mutex_unlock(&dump->lock);
}

void jitdump_handle_clear(struct jitdump_handle *dump)
{
	g_mutex_clear(&dump->lock);
	g_free(dump->path);
}

int jitdump_handle_open(struct jitdump_handle *dump)
{
	struct stat status;
	int fd;

	g_mutex_lock(&dump->lock);
	fd = dump->fd ? fcntl(*dump->fd, F_DUPFD_CLOEXEC, 0) : -1;
	g_mutex_unlock(&dump->lock);
	if (fd < 0 && (fd = root_open_direct(dump->path)) < 0)
		return -1;
	if (!fstat(fd, &status) && status.st_dev == dump->device && status.st_ino == dump->inode)
		return fd;
	close(fd);
	return -1;
}
