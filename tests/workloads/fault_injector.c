/*
 * A library to preload. The wall clock is off by as many seconds as the symbolic link "step" in the
 * working directory says, and CLOCK_BOOTTIME by as many as "uptime" says. The clock is synchronised
 * while "synchronised" is there. fsync() of a file hangs while "hang" is, or else does nothing.
 */
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/timex.h>
#include <time.h>
#include <unistd.h>

static long offset(const char *link)
{
	char text[32] = {};

	return readlink(link, text, sizeof(text) - 1) > 0 ? strtol(text, NULL, 10) : 0;
}

int clock_gettime(clockid_t clock_id, struct timespec *tp)
{
	int result = syscall(SYS_clock_gettime, clock_id, tp);

	if (clock_id == CLOCK_REALTIME)
		tp->tv_sec += offset("step");
	if (clock_id == CLOCK_BOOTTIME)
		tp->tv_sec += offset("uptime");
	return result;
}

int gettimeofday(struct timeval *tv, void *tz)
{
	int result = syscall(SYS_gettimeofday, tv, tz);

	tv->tv_sec += offset("step");
	return result;
}

int adjtimex(struct timex *ntx)
{
	ntx->status = access("synchronised", F_OK) ? STA_UNSYNC : 0;
	return ntx->status ? TIME_ERROR : TIME_OK;
}

int fsync(int fd)
{
	struct stat status;

	while (!fstat(fd, &status) && S_ISREG(status.st_mode) && !access("hang", F_OK))
		usleep(10000);
	return 0;
}
