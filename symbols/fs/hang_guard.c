#include "symbols/fs/hang_guard.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

/* Above the number of threads that read files. */
#define FILE_SYSTEMS_MAX 256

struct file_system {
	uint64_t id;
	unsigned int threads;
};

/* The counts are global, since a thread that hangs outlives its session. */
static unsigned int add_threads(uint64_t id, int change)
{
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
	static struct file_system file_systems[FILE_SYSTEMS_MAX];
	static size_t count;
	unsigned int threads = 0;
	size_t i = 0;

	pthread_mutex_lock(&lock);
	while (i < count && file_systems[i].id != id)
		i++;
	if (i == count && change > 0 && count < FILE_SYSTEMS_MAX)
		file_systems[count++] = (struct file_system){ id, 0 };
	if (i < count && !(threads = file_systems[i].threads += change))
		file_systems[i] = file_systems[--count];
	pthread_mutex_unlock(&lock);
	return threads;
}

fs_hang_guard fs_hang_guard_enter(uint64_t fs)
{
	return fs && add_threads(fs, 1) ? fs : 0;
}

void fs_hang_guard_leave(fs_hang_guard fs)
{
	add_threads(fs, -1);
}

bool fs_is_hung(uint64_t fs)
{
	if (add_threads(fs, 0) < FS_THREADS_MAX)
		return false;
	errno = ETIMEDOUT;
	return true;
}

uint64_t fs_device_of(int fd)
{
	struct statx status;

	if (statx(fd, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, 0, &status))
		return 0;
	return makedev(status.stx_dev_major, status.stx_dev_minor);
}
