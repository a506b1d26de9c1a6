/*
 * All times are nanoseconds on the clock of the kernel's records: CLOCK_MONOTONIC as it reads
 * outside any time namespace. Any thread.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>
#include <time.h>

#define NSEC_PER_SEC UINT64_C(1000000000)
#define NSEC_PER_MSEC UINT64_C(1000000)
#define NSEC_PER_USEC UINT64_C(1000)

/* What ktop's time namespace adds to readings of CLOCK_MONOTONIC or CLOCK_BOOTTIME. */
int64_t clock_namespace_offset(clockid_t clock);

static inline uint64_t clock_read(clockid_t clock)
{
	struct timespec time;

	clock_gettime(clock, &time);
	return time.tv_sec * NSEC_PER_SEC + time.tv_nsec;
}

/* The kernel's CPUCLOCK_PROF, CPUCLOCK_VIRT and CPUCLOCK_SCHED. The first two count timer ticks. */
enum process_clock {
	PROCESS_CLOCK_USER_AND_SYSTEM,
	PROCESS_CLOCK_USER,
	PROCESS_CLOCK_RUNTIME,
};

/* False if the process has gone. clock_getcpuclockid() would take a second system call. */
static inline bool clock_read_process(pid_t pid, enum process_clock clock, uint64_t *reading)
{
	struct timespec time;

	if (clock_gettime((clockid_t)(~(unsigned int)pid << 3 | clock), &time))
		return false;
	*reading = time.tv_sec * NSEC_PER_SEC + time.tv_nsec;
	return true;
}

static inline uint64_t clock_now(void)
{
	return clock_read(CLOCK_MONOTONIC) - clock_namespace_offset(CLOCK_MONOTONIC);
}

/* Converts a reading of another clock. 0 for a time before boot. */
static inline uint64_t clock_from(clockid_t clock, uint64_t time)
{
	int64_t converted = (int64_t)(time - (clock_read(clock) - clock_now()));

	return converted > 0 ? converted : 0;
}

static inline int64_t clock_ms(void)
{
	return clock_now() / NSEC_PER_MSEC;
}

static inline struct timespec clock_timespec(uint64_t time)
{
	return (struct timespec){ time / NSEC_PER_SEC, time % NSEC_PER_SEC };
}

/* For a call that waits until a time of CLOCK_MONOTONIC. */
static inline struct timespec clock_deadline(uint64_t time)
{
	return clock_timespec(time + clock_namespace_offset(CLOCK_MONOTONIC));
}
