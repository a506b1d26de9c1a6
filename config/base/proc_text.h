/* Finds values in the text of /proc/PID/stat and /proc/PID/status. Any thread. */
#pragma once

#include <string.h>

/* As proc(5) numbers them. */
enum stat_field {
	STAT_STATE = 3,
	STAT_UTIME = 14,
	STAT_STIME = 15,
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

/* What follows a key such as "\nUid:", or NULL. `text` may be NULL. */
static inline char *proc_status_value(const char *text, const char *key)
{
	char *line = text ? strstr(text, key) : NULL;

	return line ? line + strlen(key) : NULL;
}
