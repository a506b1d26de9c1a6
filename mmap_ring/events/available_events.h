/* Lists the events that this user can open on this kernel, by trying them. Main thread. */
#pragma once

#include "mmap_ring/sys/kernel_ops.h"

enum event_support {
	SUPPORT_NONE,
	SUPPORT_SAMPLING,
	SUPPORT_USER_SAMPLING, /* only with the kernel left out */
	SUPPORT_NEVER_FIRES,   /* likewise, but it fires only in the kernel */
	SUPPORT_COUNTING,      /* but it cannot sample */
};

struct available_event {
	const char *name;
	const char *alias; /* or NULL */
	const char *kind;
	enum event_support use; /* never SUPPORT_NONE */
};

typedef void available_event_visitor(const struct available_event *available, void *context);

/*
 * Visits those whose name, alias or kind fits `pattern`: a glob or else a substring, in any case.
 * If tracepoints are out of reach, it visits the others and returns false with the reason.
 */
bool available_events_visit(const struct kernel *kernel, const char *pattern,
			    available_event_visitor *visit, void *context, GError **error);
