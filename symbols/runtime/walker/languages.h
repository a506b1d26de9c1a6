/* The walkers. Each is a header, and a row with its enum walker_language and its prefix. */
#pragma once

#include "symbols/runtime/walker/walk.h"

/* clang-format off */
#define FOR_EACH_WALKER(X) \
	/* end */
/* clang-format on */
