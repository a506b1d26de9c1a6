#include "config/base/clock.h"

#include <glib.h>
#include <stdio.h>
#include <string.h>

struct shifts {
	int64_t monotonic;
	int64_t boottime;
};

/* A line is a clock's name, seconds and nanoseconds. */
static int64_t find_shift(const char *text, const char *name)
{
	char *next = strstr(text, name);
	int64_t seconds;

	if (!next)
		return 0;
	seconds = strtoll(next + strlen(name), &next, 10);
	return seconds * (int64_t)NSEC_PER_SEC + strtoll(next, NULL, 10);
}

static void *read_shifts(void *argument)
{
	struct shifts *shifts = argument;
	g_autofree char *text = NULL;

	if (g_file_get_contents("/proc/self/timens_offsets", &text, NULL, NULL))
		*shifts = (struct shifts){ find_shift(text, "monotonic"),
					   find_shift(text, "boottime") };
	return shifts;
}

int64_t clock_namespace_offset(clockid_t clock)
{
	static GOnce once = G_ONCE_INIT;
	static struct shifts room;
	const struct shifts *shifts = g_once(&once, read_shifts, &room);

	return clock == CLOCK_BOOTTIME ? shifts->boottime : shifts->monotonic;
}
