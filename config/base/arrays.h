/* For a GArray that is a table by some index, and that clears its new elements. */
#pragma once

#include <glib.h>
#include <stdint.h>

/* The address of an element. The array grows if it ends before that. */
#define ARRAY_REACH(array, type, index) ((type *)array_reach(array, sizeof(type), index))

static inline void *array_reach(GArray *array, size_t size, uint32_t index)
{
	if (G_UNLIKELY(index >= array->len))
		g_array_set_size(array, 2 * index + 1);
	return array->data + index * size;
}
