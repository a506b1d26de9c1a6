/* Code that only a living process's memory can tell of. Loader threads. */
#pragma once

#include "symbols/load/find_binary.h"

/* A program's code that lies in anonymous memory, where a huge-page loader has copied it. */
struct moved_code {
	struct elf_file *program;
	char *path;
	GArray *segments; /* their offsets are addresses in the process */
};

/* Finds only what is at its own address and has the file's bytes. Clear `moved` in either case. */
bool memory_find_moved_code(pid_t tid, struct moved_code *moved);
void memory_clear_moved_code(struct moved_code *moved);

/* The vDSO of a process whose ABI is not ours. */
struct elf_file *memory_read_vdso(const struct mapping_hint *hint);
