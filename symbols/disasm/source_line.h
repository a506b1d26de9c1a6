/* One line of an excerpt. Any thread. */
#pragma once

#include <stddef.h>

/* Its strings live with the excerpt. */
struct source_line {
	size_t instruction; /* the first of those that came from it */
	const char *path;   /* NULL: DWARF knows no line for these */
	unsigned int number;
	const char *inlined; /* the function that it is in, if that is not the excerpt's */
	const char *text;    /* NULL if it could not be read */
};
