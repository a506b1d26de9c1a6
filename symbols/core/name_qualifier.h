/*
 * A function's name gets a qualifier where it would mislead alone: `parse (a/util.c)` or `t_show
 * #2` if other functions have that name, and `min | max` if two functions share their code. Any
 * thread.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <string.h>

#define FOLDED_SEPARATOR " | "

/* Where the first name of several folded functions ends, or NULL if the symbol is of one. */
static inline const char *folded_name_first_end(const char *symbol)
{
	return strstr(symbol, FOLDED_SEPARATOR);
}

/* Whether `wanted` is the shown name, or a name in it without its qualifier. */
bool qualifier_matches(const char *shown, const char *wanted);

/* The same for any of a list that ends with NULL. */
bool qualifier_matches_any(const char *shown, char *const *wanted);

/* Returns the name without its qualifier. The caller frees it. */
char *qualifier_strip(const char *shown);

/* The last `depth` components of a path. */
const char *qualifier_path_end(const char *path, unsigned int depth);

/* The fewest components that tell different paths apart. */
unsigned int qualifier_path_depth(const GPtrArray *paths);
