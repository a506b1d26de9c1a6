/*
 * Sorts the functions of an interpreter's binary. Its machinery is the evaluation loop, the code
 * that makes calls, and the basic operations on objects: --runtimes=script counts these as the
 * function that they work for. Built-in extensions, the garbage collector and the compiler are not
 * machinery, and keep their frames.
 *
 * A worker reads it. It then never changes, so any thread may search it.
 */
#pragma once

#include "symbols/elf/elf_file.h"

enum native_role {
	NATIVE_OWN,
	NATIVE_MACHINERY,
	NATIVE_LOOP,	/* machinery that has one frame for each entry from C into scripts */
	NATIVE_REENTRY, /* machinery that calls the loop anew, to go on with the same entry */
};

struct machinery;

/* `language` is the name in an interpreter_ops. In a file that cannot be read, nothing is found. */
struct machinery *machinery_read(const struct elf_file *file, const char *language);
void machinery_free(struct machinery *machinery);

/* `address` is an ELF virtual address. */
enum native_role machinery_role(const struct machinery *machinery, uint64_t address);

/* What the interpreter tells of its functions that have no symbol: see runtime_binary.labels. */
const GArray *machinery_labels(const struct machinery *machinery);
