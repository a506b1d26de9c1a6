/* The source files that the header of a unit's line program lists. One thread at a time. */
#pragma once

#include "symbols/dwarf/dwarf_file.h"

struct listed_file {
	struct value name;
	struct value folder;
	const char *path; /* for the caller to remember */
};

/* Returns an array of struct listed_file, by the numbers that DIEs and rows use. */
GArray *file_list_read(const struct dwarf_unit *unit);

/* The name, which may have folders in it; or NULL. It lives with the DWARF. */
const char *listed_file_name(const struct dwarf_unit *unit, const struct listed_file *file);

/* The name in its folder, which may be relative; or NULL. The caller frees it. */
char *listed_file_path(const struct dwarf_unit *unit, const struct listed_file *file);
