#include "symbols/jit/dump_handle.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "symbols/files/root.h"

void dump_handle_lend(struct dump_handle *dump, const int *fd, const char *path)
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

void dump_handle_recall(struct dump_handle *dump)
{
	g_mutex_lock(&dump->lock);
	dump->fd = NULL;
	g_mutex_unlock(&dump->lock);
}

void dump_handle_clear(struct dump_handle *dump)
{
	g_mutex_clear(&dump->lock);
	g_free(dump->path);
}

int dump_handle_open(struct dump_handle *dump)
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
