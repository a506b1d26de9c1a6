#include "config/base/clock.h"

#include <glib.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

struct offsets {
	int64_t monotonic;
	int64_t boottime;
};

/* A line is a clock's name, seconds and nanoseconds. */
static int64_t find_offset(const char *text, const char *name)
{
	char *next = strstr(text, name);
	int64_t seconds;

	if (!next)
		return 0;
	seconds = strtoll(next + strlen(name), &next, 10);
	return seconds * (int64_t)NSEC_PER_SEC + strtoll(next, NULL, 10);
}

static struct offsets offsets;

static void read_offsets(void)
{
	g_autofree char *text = NULL;

	if (g_file_get_contents("/proc/self/timens_offsets", &text, NULL, NULL))
		offsets = (struct offsets){ find_offset(text, "monotonic"),
					    find_offset(text, "boottime") };
}

int64_t clock_namespace_offset(clockid_t clock)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	/* Unlike g_once(), it gives an order that ThreadSanitizer can see. */
	pthread_once(&once, read_offsets);
	return clock == CLOCK_BOOTTIME ? offsets.boottime : offsets.monotonic;
}
