/*
 * V8's builtins: the interpreter, the inline caches and much of the standard library. They are one
 * block of generated code in node's binary, and have no CFI. A worker reads them; any thread may
 * then use them.
 */
#pragma once

#include "symbols/elf/elf_file.h"
#include "symbols/unwind/code_scan.h"

#define BUILTIN_PREFIX "Builtins_"
#define FIRST_BUILTIN "DeoptimizationEntry_Eager"

/* These are some ten times what node has. */
#define BUILTINS_MAX 30000
#define BUILTIN_BYTES_MAX (24 << 20)

/* With --runtimes=script, all but BUILTIN_OWN count as the function that they work for. */
enum builtin_role {
	BUILTIN_OWN,	     /* the standard library, and the ways in from C++ */
	BUILTIN_MACHINERY,   /* calls, inline caches and operators */
	BUILTIN_INTERPRETER, /* its frame is that of an interpreted function */
	BUILTIN_HANDLER,     /* runs one bytecode, in that frame or in a stub frame below it */
	BUILTIN_ARGUMENTS,   /* the same, but it overwrites the interpreter's registers */
	BUILTIN_GUEST,	     /* runs in a compiled function's frame, with no pc to tell of that */
};

struct builtins {
	struct scanned_code code;
	GArray *labels; /* struct function_label, sorted, each up to the next one's start */
	uint8_t *roles; /* enum builtin_role, for each label */
	_Atomic uint8_t *places; /* for return_place.c, one for each byte of code */
};

/* False if the file has none that can be found. Always clear `builtins`. */
bool builtins_read(struct builtins *builtins, const struct elf_file *file);
void builtins_clear(struct builtins *builtins);

/* The index of the builtin at an address of the file, or -1. */
int builtins_find(const struct builtins *builtins, uint64_t address);

/* Appends a struct function_label, from V8's own tables, for each builtin of a stripped file. */
void builtin_tables_read(GArray *labels, const struct elf_file *file);
