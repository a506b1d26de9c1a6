/* What /sys and /proc say about the running kernel. Worker threads. */
#pragma once

#include "config/settings.h"
#include "symbols/elf/elf_file.h"

char *running_release(void);

/* In hex, or NULL. */
char *running_build_id(void);

char *running_module_build_id(const char *module);

/* 0 if the module is not loaded. Each load gets a new id, even at the same address. */
uint64_t running_module_id(const char *module);

/* False if `id` is NULL. */
bool running_is_build(const struct elf_file *file, const char *id);

/* Opens the root under which the kernel's files are looked for: --symfs, or "/". */
int running_root(const struct symbol_settings *settings);
