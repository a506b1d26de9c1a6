#include "display/formats/text_call_graph.h"

#include <string.h>

#include "display/text/escape.h"
#include "display/text/figures.h"

#define FIGURE_WIDTH 12
#define INDENT_WIDTH 3
#define CHAIN_WIDTH 80 /* a longer chain goes on in the next line */

struct printer {
	GString *out;
	const struct call_tree *tree;
	uint32_t top; /* the node of the row */
	const struct graph_settings *graph;
	uint64_t whole;
	const char *first_name; /* of every stack, if the tree leaves it out; or NULL */
	int forks;		/* above the node in hand */
};

static const char *figure_of(const struct printer *printer, const struct call_weights *weights,
			     uint64_t whole, char text[FIGURE_SIZE])
{
	if (printer->graph->value == GRAPH_PERCENT)
		return figures_fixed(text, figures_percent(weights->weight, whole), 2, "%");
	return figures_count(text, printer->graph->value == GRAPH_PERIOD ? weights->weight
									 : weights->samples);
}

static uint64_t weight_of(const struct printer *printer, uint32_t node)
{
	return call_tree_total(printer->tree, node, SIDE_NOW)->weight;
}

static uint32_t first_sibling(const struct printer *printer, uint32_t node)
{
	return call_tree_first_child(printer->tree, call_tree_parent(printer->tree, node));
}

static uint64_t whole_for(const struct printer *printer, uint32_t node)
{
	if (printer->graph->style == GRAPH_FRACTAL)
		return weight_of(printer, call_tree_parent(printer->tree, node));
	return printer->whole;
}

static bool is_within_limit(const struct printer *printer, uint32_t node, unsigned int limit)
{
	for (uint32_t sibling = first_sibling(printer, node); limit--;
	     sibling = call_tree_next_sibling(printer->tree, sibling))
		if (sibling == node)
			return true;
	return false;
}

/* Asking for a node's children may make them, which is wasted if none can reach the threshold. */
static bool may_have_shown_children(const struct printer *printer, uint32_t node)
{
	return printer->graph->style == GRAPH_FRACTAL ||
	       figures_percent(weight_of(printer, node), printer->whole) >=
		       printer->graph->threshold;
}

static bool is_shown(const struct printer *printer, uint32_t node)
{
	const struct graph_settings *graph = printer->graph;

	return node &&
	       figures_percent(weight_of(printer, node), whole_for(printer, node)) >=
		       graph->threshold &&
	       (!graph->print_limit || is_within_limit(printer, node, graph->print_limit));
}

/* Siblings come heaviest first, so the second tells whether more than one is shown. */
static bool is_in_fork(const struct printer *printer, uint32_t node)
{
	return is_shown(printer,
			call_tree_next_sibling(printer->tree, first_sibling(printer, node)));
}

/* The child that all of the node's stacks share, or CALL_ROOT. */
static uint32_t sole_child(const struct printer *printer, uint32_t node)
{
	uint32_t child = call_tree_first_child(printer->tree, node);

	return child && weight_of(printer, child) == weight_of(printer, node) ? child : CALL_ROOT;
}

/* Prints a name once for a run of recursive calls, and returns the run's last node. */
static uint32_t print_run(const struct printer *printer, uint32_t node)
{
	const struct location *location = call_tree_location(printer->tree, node);
	unsigned int calls = 1;
	uint32_t next;

	while ((next = sole_child(printer, node)) &&
	       call_tree_location(printer->tree, next) == location) {
		node = next;
		calls++;
	}
	escape_text(printer->out, location->symbol);
	if (calls > 1)
		g_string_append_printf(printer->out, " (x%u)", calls);
	return node;
}

/* Prints the node and those below that have the same weight, and returns the last of them. */
static uint32_t print_chain(struct printer *printer, uint32_t node)
{
	const char *arrow = printer->graph->order == GRAPH_CALLER_FIRST ? "->" : "<-";
	GString *out = printer->out;
	bool in_fork = is_in_fork(printer, node);
	char figure[FIGURE_SIZE];
	uint32_t next;
	size_t start;

	figure_of(printer, call_tree_total(printer->tree, node, SIDE_NOW), whole_for(printer, node),
		  figure);
	g_string_append_printf(out, "%*s  %*s%s ", FIGURE_WIDTH, figure,
			       printer->forks * INDENT_WIDTH, "", in_fork ? "+-" : arrow);
	printer->forks += in_fork;
	start = out->len;

	for (node = print_run(printer, node); (next = sole_child(printer, node));
	     node = print_run(printer, next)) {
		if (out->len - start + strlen(call_tree_location(printer->tree, next)->symbol) >
		    CHAIN_WIDTH) {
			g_string_append_printf(
				out, "\n%*s", FIGURE_WIDTH + 1 + printer->forks * INDENT_WIDTH, "");
			start = out->len;
		}
		g_string_append_printf(out, " %s ", arrow);
	}
	g_string_append_c(out, '\n');
	return node;
}

/* Depth first, along the tree's own links: a stack can be thousands of frames deep. */
static uint32_t next_chain(struct printer *printer, uint32_t node)
{
	const struct call_tree *tree = printer->tree;

	if (is_shown(printer, call_tree_first_child(tree, node)))
		return call_tree_first_child(tree, node);
	for (; node != printer->top; node = call_tree_parent(tree, node)) {
		printer->forks -= is_in_fork(printer, node);
		if (is_shown(printer, call_tree_next_sibling(tree, node)))
			return call_tree_next_sibling(tree, node);
	}
	return CALL_ROOT;
}

static void print_graph(struct printer *printer)
{
	for (uint32_t node = printer->top; (node = next_chain(printer, node));)
		node = print_chain(printer, node);
}

static uint32_t next_node(const struct printer *printer, uint32_t node)
{
	const struct call_tree *tree = printer->tree;

	if (may_have_shown_children(printer, node) && call_tree_first_child(tree, node))
		return call_tree_first_child(tree, node);
	while (node != printer->top && !call_tree_next_sibling(tree, node))
		node = call_tree_parent(tree, node);
	return node == printer->top ? CALL_ROOT : call_tree_next_sibling(tree, node);
}

static int compare_self(const void *left, const void *right, void *tree)
{
	uint64_t a = call_tree_self(tree, *(const uint32_t *)left, SIDE_NOW)->weight;
	uint64_t b = call_tree_self(tree, *(const uint32_t *)right, SIDE_NOW)->weight;

	return (a < b) - (a > b);
}

static void print_stack(const struct printer *printer, uint32_t last)
{
	g_autoptr(GPtrArray) names = g_ptr_array_new(); /* last first */
	const struct call_tree *tree = printer->tree;
	bool folded = printer->graph->style == GRAPH_FOLDED;
	GString *out = printer->out;
	char figure[FIGURE_SIZE];

	for (uint32_t node = last; node != printer->top; node = call_tree_parent(tree, node))
		g_ptr_array_add(names, call_tree_location(tree, node)->symbol);
	if (printer->first_name)
		g_ptr_array_add(names, (char *)printer->first_name);

	figure_of(printer, call_tree_self(tree, last, SIDE_NOW), printer->whole, figure);
	g_string_append_printf(out, folded ? "%*s " : "%*s  ", folded ? 0 : FIGURE_WIDTH, figure);
	for (size_t i = names->len; i--;) {
		(folded ? escape_folded : escape_text)(out, names->pdata[i]);
		if (i && folded)
			g_string_append_c(out, ';');
		else if (i)
			g_string_append_printf(out, "\n%*s  ", FIGURE_WIDTH, "");
	}
	g_string_append_c(out, '\n');
}

static void print_stacks(const struct printer *printer)
{
	g_autoptr(GArray) ends = g_array_new(false, false, sizeof(uint32_t));

	for (uint32_t node = printer->top; node; node = next_node(printer, node)) {
		uint64_t self = call_tree_self(printer->tree, node, SIDE_NOW)->weight;

		if (self && (node != printer->top || printer->first_name) &&
		    figures_percent(self, printer->whole) >= printer->graph->threshold)
			g_array_append_val(ends, node);
	}
	g_array_sort_with_data(ends, compare_self, (void *)printer->tree);
	for (size_t i = 0; i < MIN(ends->len, printer->graph->print_limit ?: UINT_MAX); i++)
		print_stack(printer, g_array_index(ends, uint32_t, i));
}

enum tree_direction call_graph_direction(const struct report_options *options)
{
	if (!options->stacks.enabled || options->graph.style == GRAPH_NONE)
		return TREE_NONE;
	if (options->graph.order == GRAPH_CALLEE_FIRST)
		return TREE_SELF_CALLERS;
	return figures_have_children(options) ? TREE_CALLEES : TREE_SELF_PATHS;
}

double call_graph_row_threshold(const struct report_options *options)
{
	return options->graph.style == GRAPH_FRACTAL ? 0 : options->graph.threshold;
}

void call_graph_print(GString *out, const struct report_options *options, const char *symbol,
		      const struct call_tree *tree, uint32_t top, uint64_t whole)
{
	struct printer printer = { out, tree, top, &options->graph, .whole = whole };

	if (top == CALL_ROOT || !may_have_shown_children(&printer, top))
		return;
	if (call_graph_direction(options) != TREE_SELF_PATHS)
		printer.first_name = symbol;
	if (options->graph.style == GRAPH_FLAT || options->graph.style == GRAPH_FOLDED)
		print_stacks(&printer);
	else
		print_graph(&printer);
}
