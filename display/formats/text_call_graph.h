/*
 * The call graph of a row, as the text report prints it. A figure holds for every name up to the
 * next figure, so a chain of calls takes one line, and only a fork indents. Any thread.
 *
 *      30.00%  +- lookup <- get <- dispatch
 *      20.00%     +- serve <- main
 *      10.00%     +- replay (x3) <- main
 *      11.28%  +- expire <- main
 *
 * The styles flat and folded print whole stacks instead.
 */
#pragma once

#include "config/report_options.h"
#include "live/query/row_trees.h"

/* The tree that the settings want under each row. */
enum tree_direction call_graph_direction(const struct report_options *options);

/* The percentage below which nothing of a row's tree is printed. */
double call_graph_row_threshold(const struct report_options *options);

/* `symbol` is the row's, or NULL if it has none. Shares are of `whole`. */
void call_graph_print(GString *out, const struct report_options *options, const char *symbol,
		      const struct call_tree *tree, uint32_t top, uint64_t whole);
