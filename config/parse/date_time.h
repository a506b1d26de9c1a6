/* Parses the dates and times of --since and --until. Main thread, at start-up. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* Times are nanoseconds since 1970. */
struct date_time_context {
	GTimeZone *zone; /* of a time without an offset */
	uint64_t now;
	uint64_t after; /* a bare time of day is the first after this; if 0, the last up to now */
};

/* The timestamp is never 0. The error says what is wrong; the caller adds the text and the flag. */
bool date_time_parse(const char *text, const struct date_time_context *context, uint64_t *timestamp,
		     GError **error);

/* As 2026-12-24 03:10:00. The caller frees it. */
char *date_time_format(uint64_t timestamp, GTimeZone *zone);
