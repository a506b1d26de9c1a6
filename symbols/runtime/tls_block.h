/*
 * Where each thread has a binary's thread-local variables. The linker decides that for a program.
 * For a library the dynamic loader does, and leaves the answer in the GOT. Worker threads.
 */
#pragma once

#include "symbols/elf/elf_file.h"
#include "symbols/runtime/process_memory.h"
#include "symbols/runtime/walker/tls.h"

enum tls_model {
	TLS_LOCAL_EXEC,	  /* `offset` is from the thread pointer */
	TLS_INITIAL_EXEC, /* the slot has a variable's offset from the thread pointer */
	TLS_DYNAMIC,	  /* the slot has the module's index in the dynamic thread vector (DTV) */
	TLS_DESCRIPTOR,	  /* the next slot has an offset, or the address of an index */
};

struct tls_block {
	enum tls_model model;
	uint64_t size;
	uint64_t slot;	/* in the GOT */
	int64_t offset; /* in the block, of the slot's variable */
	bool is_glibc;	/* else musl, whose DTV differs */
};

/* False if the binary has no such variables. */
bool tls_block_find(const struct elf_file *file, struct tls_block *block);

/* False until the dynamic loader has relocated the binary. */
bool tls_block_locate(const struct tls_block *block, struct process_memory *memory, uint64_t bias,
		      struct tls_location *location);
