/* CPython's line tables, of which it has had three formats. Any thread. */
#pragma once

#include <glib.h>
#include <stdint.h>

#include "config/base/cursor.h"

/* Decodes the table of a code object of Python 3.`minor`, as far as it is whole. */
GBytes *python_lines_decode(unsigned int minor, struct cursor table, uint32_t first_line);

/* The line of the instruction at this byte offset, or 0 if it has none. */
uint32_t python_lines_find(GBytes *lines, uint64_t offset);
