/*
 * A library to preload. The wall clock is off by as many seconds as the symbolic link "step" in the
 * working directory says, and fsync() hangs while a file "hang" is there.
 */
#include <stdlib.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

static long step(void)
{
	char text[32] = {};

	return readlink("step", text, sizeof(text) - 1) > 0 ? strtol(text, NULL, 10) : 0;
}

int clock_gettime(clockid_t clock, struct timespec *time)
{
	int result = syscall(SYS_clock_gettime, clock, time);

	if (clock == CLOCK_REALTIME)
		time->tv_sec += step();
	return result;
}

int gettimeofday(struct timeval *time, void *zone)
{
	int result = syscall(SYS_gettimeofday, time, zone);

	time->tv_sec += step();
	return result;
}

int fsync(int fd)
{
	while (!access("hang", F_OK))
		usleep(10000);
	return syscall(SYS_fsync, fd);
}
