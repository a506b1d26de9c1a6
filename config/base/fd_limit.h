/* Whether there are descriptors to spare, for work that had better wait than fail. Any thread. */
#pragma once

#include <fcntl.h>
#include <stdbool.h>
#include <sys/resource.h>

/* The kernel hands out the lowest number first, so free ones are found just below the limit. */
#define FDS_SEARCHED 1024

/* It opens none, as that could take the last one from another thread. */
static inline bool fds_available(unsigned int count)
{
	struct rlimit limit;

	getrlimit(RLIMIT_NOFILE, &limit);
	for (rlim_t i = 1; count && i <= limit.rlim_cur && i <= FDS_SEARCHED; i++)
		count -= fcntl((int)(limit.rlim_cur - i), F_GETFD) < 0;
	return !count;
}
