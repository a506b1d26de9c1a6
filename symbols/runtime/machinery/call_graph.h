/*
 * Which functions of a binary use which: by a call, by a jump, such as that to a `.cold` part, or
 * by taking an address. Functions are numbered as in the symtab. Worker threads.
 */
#pragma once

#include "symbols/core/symtab.h"
#include "symbols/runtime/machinery/loaded_binary.h"

#define NO_FUNCTION UINT32_MAX

struct call_edge {
	uint32_t from;
	uint32_t to;
};

struct call_graph {
	const struct loaded_binary *binary;
	const struct symtab *symtab;
	uint32_t count;
	GArray *edges;	       /* by `from`; none twice, and none from a function to itself */
	GArray *cold_parts;    /* the edges from a function to its cold part, with repeats */
	uint32_t *first_edges; /* of each function, and then the end */
	uint32_t *user_counts; /* of each function */
};

void call_graph_init(struct call_graph *graph, const struct loaded_binary *binary,
		     const struct symtab *symtab);
void call_graph_clear(struct call_graph *graph);

/* The function that starts at `address`, or NO_FUNCTION. */
uint32_t call_graph_function(const struct call_graph *graph, uint64_t address);

/* The last function without a symbol that `function` calls or jumps to, or NO_FUNCTION. */
uint32_t call_graph_last_callee(const struct call_graph *graph, uint32_t function);

/* "" if it has no symbol. */
static inline const char *call_graph_name(const struct call_graph *graph, uint32_t function)
{
	return symtab_raw_name(graph->symtab, &symtab_symbols(graph->symtab)[function]);
}

static inline uint32_t call_graph_target(const struct call_graph *graph, uint32_t edge)
{
	return g_array_index(graph->edges, struct call_edge, edge).to;
}
