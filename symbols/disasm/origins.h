/* The places that machine code is read from, one for each kind of module. Loader threads. */
#pragma once

#include "symbols/disasm/machine_code.h"
#include "symbols/load/load_module.h"

/* Each fills in `code`, which has its range and room for the bytes. */
bool file_code_read(const struct load_context *context, struct machine_code *code,
		    const GArray *pids, GError **error);

bool jit_code_read(struct machine_code *code, GError **error);
bool kernel_code_read(const struct load_context *context, struct machine_code *code,
		      GError **error);

/* Reads a module's function from its .ko, and lists the blanks. */
bool ko_code_copy(const struct elf_file *file, struct machine_code *code);

/* Reads what a linked file has at `address`. It must not be a debug file. */
bool file_code_copy(const struct elf_file *file, uint64_t address, struct machine_code *code);

/* Sets the error and returns false. Any thread. */
G_GNUC_PRINTF(2, 3) bool machine_code_fail(GError **error, const char *format, ...);
