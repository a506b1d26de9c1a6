/*
 * The name of a recorded file, as in web1-20261224T031000Z-000042.pb.gz: the host, the second in
 * which the file begins, in UTC, and a serial number. The number counts a host's files in their
 * folder, so names stay unique and in order whatever the wall clock does. Any thread.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* All that a file holds lies within this many seconds after the time in its name. */
#define FILE_NAME_SPAN 600

#define FILE_NAME_HOST_SIZE 65

struct file_name {
	char host[FILE_NAME_HOST_SIZE];
	int64_t start; /* seconds since 1970 */
	uint64_t serial;
};

/* Keeps letters, digits, and any dots and dashes that do not lead. The rest become '_'. */
void file_name_set_host(struct file_name *name, const char *host);

/* The caller frees it. */
char *file_name_format(const struct file_name *name);

/* Accepts exactly what file_name_format() makes. */
bool file_name_parse(const char *text, struct file_name *name);
