/*
 * The kernel as a perf.data file describes it: where its text, its modules and its BPF programs
 * lay. Names are read at the first sample that needs them, from a kallsyms or vmlinux of the same
 * build, and shifted by the distance between the two addresses of the reference symbol. Collector
 * thread.
 */
#pragma once

#include "config/base/worker_pool.h"
#include "config/settings.h"
#include "symbols/core/address_space.h"
#include "symbols/core/module_set.h"

struct perf_data_kernel;

struct perf_data_kernel *perf_data_kernel_new(const struct settings *settings);
void perf_data_kernel_free(struct perf_data_kernel *kernel);

/* At most once. It takes NULL. */
void perf_data_kernel_set_release(struct perf_data_kernel *kernel, const char *release);

/* The core is `[kernel.kallsyms]SYMBOL`, with that symbol's address as its offset. */
void perf_data_kernel_map(struct perf_data_kernel *kernel, const struct mapped_file *file,
			  uint64_t size, uint64_t offset);

/* Adds one function that was made at run time. A NULL name means that it has gone. */
void perf_data_kernel_add(struct perf_data_kernel *kernel, uint64_t start, uint64_t size,
			  const char *owner, const char *name);

/* Its names are read by `name_reader`, which is always the same; or here, if that is NULL. */
struct module *perf_data_kernel_find(struct perf_data_kernel *kernel, uint64_t address,
				     struct worker_pool *name_reader);
