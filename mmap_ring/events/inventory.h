/* The inventory is what this kernel lets this user open, found by trying. Main thread. */
#pragma once

#include "mmap_ring/system/kernel.h"

enum offer_use {
	OFFER_REFUSED,
	OFFER_SAMPLES,
	OFFER_SAMPLES_USER, /* only with the kernel left out */
	OFFER_SILENT,	    /* likewise, but it fires nowhere else */
	OFFER_COUNTS,	    /* but it cannot sample */
};

struct offer {
	const char *name;
	const char *alias; /* or NULL */
	const char *kind;
	enum offer_use use; /* never OFFER_REFUSED */
};

typedef void offer_visitor(const struct offer *offer, void *context);

/*
 * Visits those whose name, alias or kind fits `pattern`: a glob or else a substring, in any case.
 * If tracepoints are out of reach, it visits the others and returns false with the reason.
 */
bool inventory_visit(const struct kernel *kernel, const char *pattern, offer_visitor *visit,
		     void *context, GError **error);
