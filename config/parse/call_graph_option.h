/*
 * The value of --call-graph is perf's list of words and numbers in almost any order. It stands for
 * several options at once. Main thread.
 */
#pragma once

#include "config/parse/settings_builder.h"

#define CALL_GRAPH_BY_FUNCTION "a frame is a function; --sort srcline splits the rows by line"

/* Each is in the order of its enum, then NULL. */
extern const char *const call_graph_methods[];
extern const char *const call_graph_styles[];
extern const char *const call_graph_orders[];
extern const char *const call_graph_values[];

/* As a flag it also turns stacks on or off; in a config file it never does. */
bool call_graph_expand(struct settings_builder *builder, const char *text,
		       const struct origin *origin, GError **error);
