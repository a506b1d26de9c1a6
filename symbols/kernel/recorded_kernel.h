/*
 * The kernel as a recording tells of it: where its text, its modules and its BPF programs lay.
 * Names are read at the first sample that needs them, from a kallsyms or vmlinux of the same build,
 * and moved by the distance between the recording's reference symbol and theirs. The replay's
 * thread.
 */
#pragma once

#include "config/settings.h"
#include "symbols/module_set.h"
#include "symbols/space.h"

struct recorded_kernel;

struct recorded_kernel *recorded_kernel_new(const struct symbol_settings *settings);
void recorded_kernel_free(struct recorded_kernel *kernel);

/* The core is `[kernel.kallsyms]SYMBOL`, with that symbol's address as its offset. */
void recorded_kernel_map(struct recorded_kernel *kernel, const struct mapped_file *file,
			 uint64_t size, uint64_t offset);

/* One function that was made at run time; without a name, it has gone. */
void recorded_kernel_add(struct recorded_kernel *kernel, uint64_t start, uint64_t size,
			 const char *owner, const char *name);

struct module *recorded_kernel_find(struct recorded_kernel *kernel, uint64_t address);
