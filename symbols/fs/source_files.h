/*
 * Finds and reads the source files of one binary, or an interpreter's scripts. A file is read only
 * if both the process's owner and the owner of any DWARF may read it. Worker threads.
 */
#pragma once

#include <stdint.h>
#include <sys/stat.h>

#include "symbols/fs/credentials.h"

#define SOURCE_FILE_BYTES_MAX (16 << 20)

enum source_fault {
	SOURCE_OK,
	SOURCE_NEWER,	 /* than the binary; it was read all the same */
	SOURCE_CHANGED,	 /* a script, since its program started; likewise */
	SOURCE_UNPROVEN, /* a script, with no process left to tell which file ran; likewise */
	SOURCE_OTHER,	 /* one of the last two, and the function is not at its line */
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

	/* Only with an interpreter. */
	char *folder;	     /* its working directory */
	uint64_t started_at; /* its program */
};

struct script_process {
	int32_t pid;
	uint64_t started_by; /* one that started later is another with that pid; 0: before ktop */
};

/* At first only --symfs is searched, for what anyone may read. */
struct source_files source_files_make(const char *symfs, const struct stat *binary,
				      const struct stat *dwarf);
void source_files_clear(struct source_files *files);

/* Uses the root and the credentials of a process, if it maps the binary (at `path`). */
bool source_files_use_process(struct source_files *files, pid_t pid, const char *path);

/* Uses the root of a process that lives, and its credentials if it still runs that language. */
bool source_files_use_interpreter(struct source_files *files, struct script_process process,
				  const char *language);

/* Uses ktop's own root, and with `trusted` its credentials too. */
void source_files_use_own_root(struct source_files *files, bool trusted);

/* NULL unless `fault` is SOURCE_OK, SOURCE_NEWER or SOURCE_CHANGED. */
GBytes *source_files_read(const struct source_files *files, const char *path,
			  enum source_fault *fault);
