/*
 * The callers of a row, as the text report prints them. A share holds for every name up to the
 * next share, so a chain of calls takes one line, and only a fork indents. Any thread.
 *
 *      30.00%  +- lookup <- get <- dispatch
 *      20.00%     +- serve <- main
 *      10.00%     +- replay (x3) <- main
 *      11.28%  +- expire <- main
 */
#pragma once

#include "live/query.h"

/* Shares are of `whole`. Branches below `threshold` percent are left out. */
void callers_print(GString *out, const struct tree *root, uint64_t whole, double threshold);
