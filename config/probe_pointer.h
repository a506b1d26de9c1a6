/* How a probe's record shows that a value could not be read. */
#pragma once

/* The fields of this name that come just before a value are the pointers that lead to it. */
#define PROBE_POINTER_PREFIX "__pointer"

/* A pointer this close to 0, on either side, is NULL or an error number. */
#define PROBE_POINTER_GUARD 4096
