/*
 * A resolver makes modules and frames for code whose names came with the input. A frame's offset
 * leads to its names, which never change and live with its module, so the display reads them
 * without a lock. The resolver itself is the collector thread's.
 */
#pragma once

#include "symbols/module.h"
#include "symbols/source/dwarf_index.h"

struct resolved_object {
	enum module_kind kind;
	const char *path;
	const char *dso;      /* NULL: the end of the path */
	const char *build_id; /* in hex, or NULL */
	enum name_gap gap;    /* of all its frames */
	enum line_gap line_gap;
};

struct resolver;

struct resolver *resolver_new(void);
void resolver_free(struct resolver *resolver);

uint64_t resolver_bytes(const struct resolver *resolver);

/* It lives at least as long as the resolver. */
struct module *resolver_module(struct resolver *resolver, const struct resolved_object *object);

/* `lines` are innermost first, and the last has a name too. Without any, the frame has no name. */
struct frame resolver_frame(struct resolver *resolver, struct module *module,
			    const struct source_frame *lines, size_t count);
