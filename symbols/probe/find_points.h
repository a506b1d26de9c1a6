/* Finds the points of a probe: a function's symbols, clones and inlined copies, or its lines. */
#pragma once

#include "symbols/probe/probe_point.h"

/* An array of struct probe_point, never empty, with each address once. */
GArray *probe_points_find(const struct probed_object *object, const struct probe_spec *spec,
			  unsigned int limit, GError **error);
