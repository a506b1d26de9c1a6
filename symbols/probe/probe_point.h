/* A probe point is the instruction that a probe is put on, with its DWARF scopes. One thread. */
#pragma once

#include "symbols/dwarf/debug_info.h"
#include "symbols/dwarf/die_search.h"
#include "symbols/probe/probe_spec.h"
#include "symbols/probe/probed_object.h"

#define POINT_DEPTH_MAX DIE_SEARCH_DEPTH_MAX

struct probe_point {
	uint64_t address;
	int line;	       /* if a line was asked for */
	bool in_statement;     /* no statement starts here, so the frame may be half made */
	bool function_missing; /* the line's own function is not among the scopes */
	bool has_copies;       /* the line seems to have further copies, which are not probed */
	unsigned int depth;    /* 0 where there is no DWARF */
	Dwarf_Die scopes[POINT_DEPTH_MAX]; /* the unit first */
};

/* Leaves out an address that is there already. */
void points_add(GArray *points, const struct probe_point *point);

/* Fills in the scopes of its address. `unit` may be NULL, and then `info` too. */
void point_locate(struct probe_point *point, const struct debug_info *info,
		  struct dwarf_unit *unit);

bool point_is_function(Dwarf_Die *scope);

/* The innermost function, inlined or not; or NULL. */
Dwarf_Die *point_function(struct probe_point *point);

/* The function that has the frame; or NULL. */
Dwarf_Die *point_frame(struct probe_point *point);

/* Where a call of the function begins. */
bool point_entry_of(Dwarf_Die *function, uint64_t *address);

/* The file that declares the function, or NULL. */
const char *point_file_of(const struct debug_info *info, Dwarf_Die *function);

/* Whether `path`, which may be NULL, is `wanted` or ends with it after a slash. */
bool point_is_file(const char *path, const char *wanted);
