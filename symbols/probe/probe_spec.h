/*
 * The parsed text of one --probe, in the terms of the source. probe_definition.h turns it into what
 * the kernel is given. Any thread.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#include "config/base/errors.h"

/* The kernel's limits. */
#define PROBE_NAME_MAX 32
#define PROBE_VALUES_MAX 128

/* `.member`, `->member` or `[index]`. */
struct probe_step {
	char *member; /* NULL for an index */
	bool arrow;
	int64_t index;
};

struct probe_value {
	char *text; /* without its name and type */
	char *name;
	char *type;	/* NULL: as DWARF says */
	char *variable; /* or "$retval"; NULL if the text is a raw fetch argument */
	GArray *steps;	/* struct probe_step */
};

enum probe_position {
	PROBE_AT_ENTRY,
	PROBE_AT_OFFSET,
	PROBE_AT_LINE,
	PROBE_AT_PATTERN,
};

struct probe_spec {
	char *name;
	char *module;	/* of the kernel, or NULL */
	char *function; /* this, `file` or both are set */
	char *file;
	enum probe_position position;
	uint64_t number; /* the offset, or the line: with a function, counted from its first */
	char *pattern;
	bool on_return;
	GArray *values; /* struct probe_value */
};

struct probe_spec *probe_spec_parse(const char *input, GError **error);
void probe_spec_free(struct probe_spec *spec);
