#include "display/batch/callers.h"

#include <string.h>

#include "display/escape.h"
#include "display/figures.h"

#define SHARE_WIDTH 12
#define INDENT_WIDTH 3
#define CHAIN_WIDTH 80 /* a longer chain goes on in the next line */

struct printer {
	GString *out;
	uint64_t whole;
	double threshold;
	int forks; /* above the node in hand */
};

static bool is_shown(const struct printer *printer, const struct tree *node)
{
	return node && figures_percent(node->weight, printer->whole) >= printer->threshold;
}

/* Siblings come heaviest first, so the second tells whether more than one is shown. */
static bool is_in_fork(const struct printer *printer, const struct tree *node)
{
	return is_shown(printer, node->parent->first_child->next_sibling);
}

/* The caller that all of the node's stacks share, or NULL. */
static const struct tree *sole_caller(const struct tree *node)
{
	const struct tree *caller = node->first_child;

	return caller && caller->weight == node->weight ? caller : NULL;
}

/* Prints a name once for a run of recursive calls, and returns the run's last node. */
static const struct tree *print_run(GString *out, const struct tree *node)
{
	const struct tree *next;
	unsigned int calls = 1;

	while ((next = sole_caller(node)) && next->symbol == node->symbol &&
	       next->dso == node->dso) {
		node = next;
		calls++;
	}
	escape_text(out, node->symbol);
	if (calls > 1)
		g_string_append_printf(out, " (x%u)", calls);
	return node;
}

/* Prints the node and the callers that have the same weight, and returns the last of them. */
static const struct tree *print_chain(struct printer *printer, const struct tree *node)
{
	GString *out = printer->out;
	bool in_fork = is_in_fork(printer, node);
	const struct tree *next;
	size_t start;

	g_string_append_printf(out, "%*.2f%%  %*s%s ", SHARE_WIDTH - 1,
			       figures_percent(node->weight, printer->whole),
			       printer->forks * INDENT_WIDTH, "", in_fork ? "+-" : "<-");
	printer->forks += in_fork;
	start = out->len;

	for (node = print_run(out, node); (next = sole_caller(node)); node = print_run(out, next)) {
		if (out->len - start + strlen(next->symbol) > CHAIN_WIDTH) {
			g_string_append_printf(out, "\n%*s",
					       SHARE_WIDTH + 1 + printer->forks * INDENT_WIDTH, "");
			start = out->len;
		}
		g_string_append(out, " <- ");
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

void callers_print(GString *out, const struct tree *root, uint64_t whole, double threshold)
{
	struct printer printer = { .out = out, .whole = whole, .threshold = threshold };
	const struct tree *node = root;

	while ((node = next_chain(&printer, node)))
		node = print_chain(&printer, node);
}
