/* A probe point is the instruction that a probe is put on, with its DWARF scopes. One thread. */
#pragma once

#include "symbols/dwarf/debug_info.h"
#include "symbols/probe/probe_spec.h"
#include "symbols/probe/probed_object.h"

/* DWARF that is nested deeper is skipped. */
#define POINT_DEPTH_MAX 128

struct probe_point {
	uint64_t address;
	int line;	       /* if a line was asked for */
	bool in_statement;     /* no statement starts here, so the frame may be half made */
	bool function_missing; /* the line's own function is not among the scopes */
	bool has_copies;       /* the line seems to have further copies, which are not probed */
	unsigned int depth;    /* 0 where there is no DWARF */
	Dwarf_Die scopes[POINT_DEPTH_MAX]; /* the unit first */
};

/* An array of struct probe_point, never empty, with each address once. */
GArray *probe_points_find(const struct probed_object *object, const struct probe_spec *spec,
			  unsigned int limit, GError **error);

/* The innermost function, inlined or not; or NULL. */
Dwarf_Die *point_function(struct probe_point *point);

/* The function that has the frame; or NULL. */
Dwarf_Die *point_frame(struct probe_point *point);

/* Where a call of the function begins. */
bool point_entry_of(Dwarf_Die *function, uint64_t *address);
