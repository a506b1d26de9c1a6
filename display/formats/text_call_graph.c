#include "display/formats/text_call_graph.h"

#include <string.h>

#include "display/text/escape.h"
#include "display/text/figures.h"

#define FIGURE_WIDTH 12
#define INDENT_WIDTH 3
#define CHAIN_WIDTH 80 /* a longer chain goes on in the next line */

struct printer {
	GString *out;
	const struct graph_settings *graph;
	uint64_t whole;
	const char *first_name; /* of every stack, if the tree leaves it out; or NULL */
	int forks;		/* above the node in hand */
};

static const char *figure_of(const struct printer *printer, uint64_t weight, uint64_t samples,
			     uint64_t whole, char text[FIGURE_SIZE])
{
	if (printer->graph->value == GRAPH_PERCENT)
		return figures_fixed(text, figures_percent(weight, whole), 2, "%");
	return figures_count(text, printer->graph->value == GRAPH_PERIOD ? weight : samples);
}

static uint64_t whole_for(const struct printer *printer, const struct tree *node)
{
	return printer->graph->style == GRAPH_FRACTAL ? node->parent->weight : printer->whole;
}

static bool is_within_limit(const struct tree *node, unsigned int limit)
{
	for (const struct tree *sibling = node->parent->first_child; limit--;
	     sibling = sibling->next_sibling)
		if (sibling == node)
			return true;
	return false;
}

static bool is_shown(const struct printer *printer, const struct tree *node)
{
	const struct graph_settings *graph = printer->graph;

	return node &&
	       figures_percent(node->weight, whole_for(printer, node)) >= graph->threshold &&
	       (!graph->print_limit || is_within_limit(node, graph->print_limit));
}

/* Siblings come heaviest first, so the second tells whether more than one is shown. */
static bool is_in_fork(const struct printer *printer, const struct tree *node)
{
	return is_shown(printer, node->parent->first_child->next_sibling);
}

/* The child that all of the node's stacks share, or NULL. */
static const struct tree *sole_child(const struct tree *node)
{
	const struct tree *child = node->first_child;

	return child && child->weight == node->weight ? child : NULL;
}

/* Prints a name once for a run of recursive calls, and returns the run's last node. */
static const struct tree *print_run(GString *out, const struct tree *node)
{
	const struct tree *next;
	unsigned int calls = 1;

	while ((next = sole_child(node)) && next->symbol == node->symbol &&
	       next->dso == node->dso) {
		node = next;
		calls++;
	}
	escape_text(out, node->symbol);
	if (calls > 1)
		g_string_append_printf(out, " (x%u)", calls);
	return node;
}

/* Prints the node and those below that have the same weight, and returns the last of them. */
static const struct tree *print_chain(struct printer *printer, const struct tree *node)
{
	const char *arrow = printer->graph->order == GRAPH_CALLER_FIRST ? "->" : "<-";
	GString *out = printer->out;
	bool in_fork = is_in_fork(printer, node);
	char figure[FIGURE_SIZE];
	const struct tree *next;
	size_t start;

	figure_of(printer, node->weight, node->samples, whole_for(printer, node), figure);
	g_string_append_printf(out, "%*s  %*s%s ", FIGURE_WIDTH, figure,
			       printer->forks * INDENT_WIDTH, "", in_fork ? "+-" : arrow);
	printer->forks += in_fork;
	start = out->len;

	for (node = print_run(out, node); (next = sole_child(node)); node = print_run(out, next)) {
		if (out->len - start + strlen(next->symbol) > CHAIN_WIDTH) {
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
static const struct tree *next_chain(struct printer *printer, const struct tree *node)
{
	if (is_shown(printer, node->first_child))
		return node->first_child;
	for (; node->parent; node = node->parent) {
		printer->forks -= is_in_fork(printer, node);
		if (is_shown(printer, node->next_sibling))
			return node->next_sibling;
	}
	return NULL;
}

static void print_graph(struct printer *printer, const struct tree *node)
{
	while ((node = next_chain(printer, node)))
		node = print_chain(printer, node);
}

static const struct tree *next_node(const struct tree *node)
{
	if (node->first_child)
		return node->first_child;
	while (node && !node->next_sibling)
		node = node->parent;
	return node ? node->next_sibling : NULL;
}

static int compare_endings(const void *left, const void *right)
{
	const struct tree *a = *(struct tree *const *)left, *b = *(struct tree *const *)right;

	return (a->ending < b->ending) - (a->ending > b->ending);
}

static uint64_t samples_ending_at(const struct tree *node)
{
	uint64_t samples = node->samples;

	for (node = node->first_child; node; node = node->next_sibling)
		samples -= node->samples;
	return samples;
}

static void print_stack(const struct printer *printer, const struct tree *last)
{
	g_autoptr(GPtrArray) names = g_ptr_array_new(); /* last first */
	bool folded = printer->graph->style == GRAPH_FOLDED;
	GString *out = printer->out;
	char figure[FIGURE_SIZE];

	for (const struct tree *node = last; node->parent; node = node->parent)
		g_ptr_array_add(names, (char *)node->symbol);
	if (printer->first_name)
		g_ptr_array_add(names, (char *)printer->first_name);

	figure_of(printer, last->ending, samples_ending_at(last), printer->whole, figure);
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

static void print_stacks(const struct printer *printer, const struct tree *root)
{
	g_autoptr(GPtrArray) ends = g_ptr_array_new();

	for (const struct tree *node = root; node; node = next_node(node)) {
		if (node->ending && (node->parent || printer->first_name) &&
		    figures_percent(node->ending, printer->whole) >= printer->graph->threshold)
			g_ptr_array_add(ends, (void *)node);
	}
	g_ptr_array_sort(ends, compare_endings);
	for (size_t i = 0; i < MIN(ends->len, printer->graph->print_limit ?: UINT_MAX); i++)
		print_stack(printer, ends->pdata[i]);
}

enum tree_direction call_graph_direction(const struct settings *settings)
{
	if (!settings->stacks.enabled || settings->graph.style == GRAPH_NONE)
		return TREE_NONE;
	if (settings->graph.order == GRAPH_CALLEE_FIRST)
		return TREE_SELF_CALLERS;
	return figures_have_children(settings) ? TREE_CALLEES : TREE_SELF_PATHS;
}

void call_graph_print(GString *out, const struct settings *settings, const char *symbol,
		      const struct tree *root, uint64_t whole)
{
	struct printer printer = { .out = out, .graph = &settings->graph, .whole = whole };

	if (call_graph_direction(settings) != TREE_SELF_PATHS)
		printer.first_name = symbol;
	if (settings->graph.style == GRAPH_FLAT || settings->graph.style == GRAPH_FOLDED)
		print_stacks(&printer, root);
	else
		print_graph(&printer, root);
}
