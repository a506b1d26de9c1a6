/* All times are nanoseconds of CLOCK_MONOTONIC, the clock of the kernel's records. Any thread. */
#pragma once

#include <time.h>

#include "config/settings.h"

static inline uint64_t clock_read(clockid_t clock)
{
	struct timespec time;

	clock_gettime(clock, &time);
	return time.tv_sec * NSEC_PER_SEC + time.tv_nsec;
}

static inline uint64_t clock_now(void)
{
	return clock_read(CLOCK_MONOTONIC);
}

static inline int64_t clock_ms(void)
{
	return clock_now() / NSEC_PER_MSEC;
}

static inline struct timespec clock_timespec(uint64_t time)
{
	return (struct timespec){ time / NSEC_PER_SEC, time % NSEC_PER_SEC };
}
