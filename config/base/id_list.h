/* A list of ids is a GArray of pids, tids or CPU numbers, each of 32 bits. Any thread. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* NULL has none. */
static inline bool ids_have(const GArray *ids, int32_t id)
{
	for (size_t i = 0; ids && i < ids->len; i++)
		if (g_array_index(ids, int32_t, i) == id)
			return true;
	return false;
}
