/* Finds values in the text of files such as /proc/PID/stat and /proc/PID/status. Any thread. */
#pragma once

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "config/base/clock.h"

/* As proc(5) numbers them. */
enum stat_field {
	STAT_STATE = 3,
	STAT_PARENT = 4,
	STAT_FLAGS = 9,
	STAT_MINOR_FAULTS = 10,
	STAT_MAJOR_FAULTS = 12,
	STAT_UTIME = 14,
	STAT_STIME = 15,
	STAT_THREADS = 20,
	STAT_START_TIME = 22,
	STAT_CPU = 39,
	STAT_GUEST_TIME = 43,
};

/* Where a field starts, or NULL. `text` may be NULL. The task's name may hold any character. */
static inline const char *proc_stat_field(const char *text, enum stat_field field)
{
	const char *at = text ? strrchr(text, ')') : NULL;

	for (unsigned int passed = 2; at && passed < field; passed++)
		at = strchr(at + 1, ' ');
	return at ? at + 1 : NULL;
}

/* When the task started, up to a tick early. UINT64_MAX if the text does not tell. */
static inline uint64_t proc_stat_started_at(const char *text)
{
	const char *ticks = proc_stat_field(text, STAT_START_TIME);

	if (!ticks)
		return UINT64_MAX;
	return clock_from(CLOCK_BOOTTIME,
			  strtoull(ticks, NULL, 10) * (NSEC_PER_SEC / sysconf(_SC_CLK_TCK)));
}

/* What follows a key such as "\nUid:", or NULL. `text` may be NULL. */
static inline char *proc_status_value(const char *text, const char *key)
{
	char *line = text ? strstr(text, key) : NULL;

	return line ? line + strlen(key) : NULL;
}

/* The number in the line "KEY NUMBER", as in /proc/vmstat, or 0. `text` may be NULL. */
static inline uint64_t proc_keyed_number(const char *text, const char *key)
{
	size_t length = strlen(key);

	for (const char *at = text; at && (at = strstr(at, key)); at += length)
		if ((at == text || at[-1] == '\n') && at[length] == ' ')
			return strtoull(at + length, NULL, 10);
	return 0;
}
