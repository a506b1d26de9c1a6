#include "symbols/runtime/machinery/call_graph.h"

#include "symbols/runtime/machinery/code_references.h"

/* The largest interpreters have a tenth as many. */
#define EDGES_MAX (2 << 20)
#define OPERATIONS_MAX 8

struct graph_builder {
	struct code_scanner scanner;
	struct call_graph *graph;
	uint32_t function;
	GArray *jumps;	 /* struct call_edge, for each jump into another function */
	bool *is_called; /* or has its address taken, as no cold part does */
};

uint32_t call_graph_function(const struct call_graph *graph, uint64_t address)
{
	const struct symbol *symbol = NULL;

	if (address && loaded_binary_at(graph->binary, address, 1))
		symbol = symtab_find(graph->symtab, address);
	return symbol && symbol->start == address ? symbol - symtab_symbols(graph->symtab)
						  : NO_FUNCTION;
}

static void add_edge(GArray *edges, struct call_edge edge)
{
	if (edge.to != NO_FUNCTION && edge.to != edge.from && edges->len < EDGES_MAX)
		g_array_append_val(edges, edge);
}

/* Who takes the address of a table of operations is taken to use them. */
static void add_operations(struct call_graph *graph, uint32_t user, uint64_t table)
{
	for (int i = 0; i < OPERATIONS_MAX; i++) {
		uint32_t used =
			call_graph_function(graph, loaded_binary_word(graph->binary, table, i));

		if (used == NO_FUNCTION)
			break;
		add_edge(graph->edges, (struct call_edge){ user, used });
	}
}

static void add_reference(struct code_scanner *scanner, enum code_reference kind, uint64_t target)
{
	struct graph_builder *builder = (struct graph_builder *)scanner;
	struct call_graph *graph = builder->graph;
	const struct symbol *symbols = symtab_symbols(graph->symtab), *symbol;
	struct call_edge edge = { .from = builder->function };

	if (kind == CODE_TAKES_ADDRESS && target % POINTER_SIZE == 0)
		add_operations(graph, edge.from, target);
	if (kind == CODE_READS_POINTER)
		target = loaded_binary_word(graph->binary, target, 0);
	if (target < symbols[0].start || !loaded_binary_at(graph->binary, target, 1) ||
	    target - symbols[edge.from].start < symbols[edge.from].size ||
	    !(symbol = symtab_find(graph->symtab, target)))
		return;
	edge.to = symbol - symbols;
	if (symbol->start == target)
		add_edge(graph->edges, edge);
	if (kind == CODE_JUMPS_TO)
		add_edge(builder->jumps, edge);
	else if (symbol->start == target)
		builder->is_called[edge.to] = true;
}

static int compare_edges(const void *left, const void *right)
{
	const struct call_edge *a = left, *b = right;

	return a->from != b->from ? (int)a->from - (int)b->from : (int)a->to - (int)b->to;
}

/*
 * Bytes that only look like a jump seldom hit the start of a function, but easily its inside. A
 * function and its cold part have a second jump between them, one way or the other.
 */
static void add_cold_parts(const struct graph_builder *builder)
{
	GArray *list = builder->jumps, *cold_parts = builder->graph->cold_parts;
	const struct call_edge *jumps = (const struct call_edge *)list->data;

	g_array_sort(list, compare_edges);
	for (size_t i = 0; i < list->len; i++) {
		struct call_edge back = { jumps[i].to, jumps[i].from };

		if (!builder->is_called[jumps[i].to] &&
		    ((i && !compare_edges(&jumps[i - 1], &jumps[i])) ||
		     bsearch(&back, jumps, list->len, sizeof(back), compare_edges)))
			add_edge(cold_parts, jumps[i]);
	}
	g_array_append_vals(builder->graph->edges, cold_parts->data, cold_parts->len);
}

static void index_edges(struct call_graph *graph)
{
	struct call_edge *edges = (struct call_edge *)graph->edges->data;
	uint32_t kept = 0;

	g_array_sort(graph->edges, compare_edges);
	for (size_t i = 0; i < graph->edges->len; i++) {
		if (kept && !compare_edges(&edges[kept - 1], &edges[i]))
			continue;
		edges[kept++] = edges[i];
		graph->first_edges[edges[i].from + 1]++;
		graph->user_counts[edges[i].to]++;
	}
	g_array_set_size(graph->edges, kept);
	for (uint32_t i = 0; i < graph->count; i++)
		graph->first_edges[i + 1] += graph->first_edges[i];
}

static void scan_function(const struct call_graph *graph, uint32_t function,
			  struct code_scanner *scanner)
{
	const struct symbol *symbol = &symtab_symbols(graph->symtab)[function];
	const uint8_t *code = loaded_binary_at(graph->binary, symbol->start, symbol->size);

	if (code)
		code_references_scan(scanner, code, symbol->size, symbol->start);
}

struct callee_search {
	struct code_scanner scanner;
	const struct call_graph *graph;
	uint32_t last;
};

static void note_callee(struct code_scanner *scanner, enum code_reference kind, uint64_t target)
{
	struct callee_search *search = (struct callee_search *)scanner;
	uint32_t callee = call_graph_function(search->graph, target);

	if ((kind == CODE_CALLS || kind == CODE_JUMPS_TO) && callee != NO_FUNCTION &&
	    !*call_graph_name(search->graph, callee))
		search->last = callee;
}

uint32_t call_graph_last_callee(const struct call_graph *graph, uint32_t function)
{
	struct callee_search search = { { .visit = note_callee }, graph, NO_FUNCTION };

	scan_function(graph, function, &search.scanner);
	return search.last;
}

void call_graph_init(struct call_graph *graph, const struct loaded_binary *binary,
		     const struct symtab *symtab)
{
	uint32_t count = symtab_count(symtab);
	g_autofree bool *is_called = g_new0(bool, count);
	g_autoptr(GArray) jumps = g_array_new(false, false, sizeof(struct call_edge));
	struct graph_builder builder = { { !binary->is_position_independent, add_reference },
					 graph,
					 .jumps = jumps,
					 .is_called = is_called };

	*graph = (struct call_graph){ binary,
				      symtab,
				      count,
				      g_array_new(false, false, sizeof(struct call_edge)),
				      g_array_new(false, false, sizeof(struct call_edge)),
				      g_new0(uint32_t, count + 1),
				      g_new0(uint32_t, count) };
	for (; builder.function < count; builder.function++)
		scan_function(graph, builder.function, &builder.scanner);
	add_cold_parts(&builder);
	index_edges(graph);
}

void call_graph_clear(struct call_graph *graph)
{
	g_array_unref(graph->edges);
	g_array_unref(graph->cold_parts);
	g_free(graph->first_edges);
	g_free(graph->user_counts);
}
