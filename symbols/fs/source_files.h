/*
 * Finds and reads the source files of one binary. A file is read only if both the process's owner
 * and the owner of the DWARF may read it. Worker threads.
 */
#pragma once

#include <sys/stat.h>

#include "symbols/fs/credentials.h"

#define SOURCE_FILE_BYTES_MAX (16 << 20)

enum source_fault {
	SOURCE_OK,
	SOURCE_NEWER, /* than the binary; it was read all the same */
	SOURCE_MISSING,
	SOURCE_DENIED,
	SOURCE_NOT_PUBLIC, /* denied, with no process left whose credentials could be used */
	SOURCE_UNSUITABLE, /* too large, or no ordinary file */
	SOURCE_FAULT_COUNT,
};

struct source_files {
	int root; /* -1 if the process's root is not known */
	const char *symfs;
	struct creds process_creds;
	bool process_known;
	struct stat binary;
	struct stat dwarf;
};

/* At first only --symfs is searched, for what anyone may read. */
struct source_files source_files_make(const char *symfs, const struct stat *binary,
				      const struct stat *dwarf);
void source_files_clear(struct source_files *files);

/* Uses the root and the credentials of a process, if it maps the binary (at `path`). */
bool source_files_use_process(struct source_files *files, pid_t pid, const char *path);

/* Uses ktop's own root, and with `trusted` its credentials too. */
void source_files_use_own_root(struct source_files *files, bool trusted);

/* NULL unless `fault` is SOURCE_OK or SOURCE_NEWER. */
GBytes *source_files_read(const struct source_files *files, const char *path,
			  enum source_fault *fault);
