/* The tracepoints are those that tracefs offers, each named `subsystem:name`. Main thread. */
#pragma once

#include <string.h>

#include "mmap_ring/sys/kernel_ops.h"

struct tracepoints;

struct tracepoints *tracepoints_open(const struct kernel *kernel, GError **error);
void tracepoints_close(struct tracepoints *tracepoints);

/* All of them, sorted. The array is borrowed. */
const GPtrArray *tracepoints_names(struct tracepoints *tracepoints);

/* The names that a name or a glob stands for: in its own case, or failing that in any. */
GStrv tracepoints_match(struct tracepoints *tracepoints, const char *pattern);

/* What a name, with or without its subsystem, may have been meant as; to be freed. Or NULL. */
char *tracepoints_nearest(struct tracepoints *tracepoints, const char *name);

/* The text of its format, to be freed, and its id. NULL with errno set. */
char *tracepoints_read_format(const struct tracepoints *tracepoints, const char *name,
			      uint64_t *id);

static inline bool tracepoints_is_glob(const char *pattern)
{
	return strpbrk(pattern, "*?[");
}
