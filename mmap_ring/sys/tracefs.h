/*
 * Tracefs is the kernel's directory of tracepoints and probes. Where it is not mounted, it is
 * reached through a mount that no other process sees and that ends with its last descriptor.
 * Any thread.
 */
#pragma once

#include "config/base/fd.h"
#include "mmap_ring/sys/kernel_ops.h"

/* A descriptor of its top directory, for openat(). The caller closes it. -1 with an error. */
int tracefs_open(const struct kernel *kernel, GError **error);

/* The text of a file under `tracefs`, or NULL with errno set. */
char *tracefs_read_file(int tracefs, const char *format, ...) G_GNUC_PRINTF(2, 3);
