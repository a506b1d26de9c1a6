/* Comparison functions for sorting and searching arrays by address. Any thread. */
#pragma once

#include <stdint.h>

/* For elements whose first member is a uint64_t address. */
static inline int compare_by_address(const void *left, const void *right)
{
	const uint64_t *a = left, *b = right;

	return (*a > *b) - (*a < *b);
}

/* For bsearch() among elements that begin with a uint64_t start and a uint64_t end. */
static inline int compare_address_with_range(const void *key, const void *element)
{
	const uint64_t *address = key, *range = element;

	return *address < range[0] ? -1 : *address >= range[1];
}
