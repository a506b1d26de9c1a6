/* Comparison functions for sorting and searching arrays. Any thread. */
#pragma once

#include <glib.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

/* For arrays of char *. */
static inline int compare_strings(const void *left, const void *right)
{
	return strcmp(*(char *const *)left, *(char *const *)right);
}

/* For elements that are, or begin with, a uint64_t such as an address or a time. */
static inline int compare_u64(const void *left, const void *right)
{
	const uint64_t *a = left, *b = right;

	return (*a > *b) - (*a < *b);
}

static inline int compare_u64_descending(const void *left, const void *right)
{
	return compare_u64(right, left);
}

/* For bsearch() among elements that begin with a uint64_t start and a uint64_t end. */
static inline int compare_u64_with_range(const void *key, const void *element)
{
	const uint64_t *value = key, *range = element;

	return *value < range[0] ? -1 : *value >= range[1];
}

/* The one of such elements that holds `value`, or NULL. They are sorted and do not overlap. */
static inline void *ranges_find(const GArray *ranges, uint64_t value)
{
	if (!ranges->len)
		return NULL;
	return bsearch(&value, ranges->data, ranges->len,
		       g_array_get_element_size((GArray *)ranges), compare_u64_with_range);
}
