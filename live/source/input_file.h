/*
 * One open --input, of any type. Its first bytes identify the type, and are kept because a pipe
 * cannot be read twice. One thread at a time.
 */
#pragma once

#include "config/settings.h"
#include "mmap_ring/perf_data/perf_data.h"

struct input_file {
	const char *path;
	const char *name; /* for messages */
	int fd;
	bool is_folder;
	bool is_file;
	uint8_t head[PERF_DATA_MAGIC_SIZE];
	size_t head_size;
	struct parsed_profile
		*before; /* in place of a file: a profile whose earlier side is wanted */
};

/* Whether it is read for a client of --listen, and so must leave signals and the terminal alone. */
static inline bool input_is_in_background(const struct settings *settings)
{
	return settings->output.no_reports;
}

bool input_open(struct input_file *input, const char *path, GError **error);

/* Judges by the start of a regular file. Returns false for a pipe, which cannot be read twice. */
bool input_is_folded(const char *path);
