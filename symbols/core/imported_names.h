/*
 * Makes modules and frames for code whose names came with the input, as in a pprof file. A frame's
 * offset numbers its names. Those never change and live as long as the module, so the display
 * thread reads them without a lock. The collector thread owns struct imported_names.
 */
#pragma once

#include "symbols/core/line_status.h"
#include "symbols/core/module.h"
#include "symbols/core/srcline_cache.h"

struct imported_object {
	enum module_kind kind;
	const char *path;
	const char *dso;	 /* NULL: the end of the path */
	const char *build_id;	 /* in hex, or NULL */
	enum name_status reason; /* of all its frames */
	enum line_status line_status;
};

struct imported_names;

struct imported_names *imported_names_new(void);
void imported_names_free(struct imported_names *imported);

uint64_t imported_names_bytes(const struct imported_names *imported);

/* The module lives at least as long as `imported`. */
struct module *imported_names_module(struct imported_names *imported,
				     const struct imported_object *object);

struct imported_frame {
	struct module *module;
	const struct source_frame *lines; /* innermost first; the last needs a name too */
	size_t line_count;		  /* 0 for a frame without a name */
};

#define IMPORTED_FRAMES_AT_ONCE 32

/* Makes up to that many frames. It waits for memory once for them all. */
void imported_names_frames(struct imported_names *imported, const struct imported_frame *wanted,
			   size_t count, struct frame *frames);
