/*
 * A source tree is where the source files of one binary are looked for, and with whose rights. A
 * file is read only if both the process's owner and the owner of the DWARF may. Loader threads.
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
	SOURCE_NOT_PUBLIC, /* denied, with no process left to lend its rights */
	SOURCE_UNSUITABLE, /* too large, or no ordinary file */
	SOURCE_FAULT_COUNT,
};

struct source_files {
	int root; /* -1 if that of the process is not known */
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

/* Takes the root and the rights of a process, if that runs the binary, which it knows by `path`. */
bool source_files_use_process(struct source_files *files, pid_t pid, const char *path);

/* Takes ktop's own root, and with `trusted` its rights too. */
void source_files_use_own_root(struct source_files *files, bool trusted);

/* NULL if the fault is one that leaves no text. */
GBytes *source_files_read(const struct source_files *files, const char *path,
			  enum source_fault *fault);
