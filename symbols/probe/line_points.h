/* Probe points at source lines, which are given by number or by a pattern of their text. */
#pragma once

#include "symbols/probe/probe_point.h"

/* `functions` are the points of the spec's function. It stops once it has more than `limit`. */
bool points_add_lines(GArray *points, const struct probed_object *object,
		      const struct probe_spec *spec, const GArray *functions, unsigned int limit,
		      GError **error);
