/* The order of the rows that have a Total and next to no Self. Any thread. */
#pragma once

#include "live/query/query.h"

/*
 * `rows` points to rows in the order of Self. Those whose Self reads as zero then go by Total, and
 * the application's callers come before the kernel's, the C library's and the runtime's, which are
 * the same in every program.
 */
void own_callers_raise(GPtrArray *rows, const struct totals *totals, int decimals);
