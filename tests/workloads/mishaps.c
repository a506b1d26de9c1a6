/*
 * A library to preload. The wall clock is off by as many seconds as the symbolic link "step" in the
 * working directory says, and fsync() of a file hangs while "hang" is there, or else does nothing.
 */
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

static long step(void)
{
	char text[32] = {};

	return readlink("step", text, sizeof(text) - 1) > 0 ? strtol(text, NULL, 10) : 0;
}

int clock_gettime(clockid_t clock_id, struct timespec *tp)
{
	int result = syscall(SYS_clock_gettime, clock_id, tp);

	if (clock_id == CLOCK_REALTIME)
		tp->tv_sec += step();
	return result;
}

int gettimeofday(struct timeval *tv, void *tz)
{
	int result = syscall(SYS_gettimeofday, tv, tz);

	tv->tv_sec += step();
	return result;
}

int fsync(int fd)
{
	struct stat status;

	while (!fstat(fd, &status) && S_ISREG(status.st_mode) && !access("hang", F_OK))
		usleep(10000);
	return 0;
}
