#include <string.h>

#include "config/base/arrays.h"
#include "config/base/huge_pages.h"
#include "display/formats/format.h"
#include "display/text/escape.h"
#include "display/text/search.h"
#include "live/codec/parsed_profile.h"
#include "live/query/diagnostics.h"
#include "live/store/weight_unit.h"

#define ESTIMATED "[estimated];"

/* About what a line takes besides its frames: the event, that mark and the count. */
#define LINE_EXTRA_BYTES 32

/* What lines go on with at a node: its name, and a semicolon unless they end there. */
struct branch {
	const char *text;
	uint32_t length;
	uint32_t start; /* in the line */
	uint32_t node;
	bool ends;
	bool owes_estimated; /* the mark is yet to come */
};

struct folded {
	const struct call_tree *tree;
	const struct event_info *info;
	bool searched;
	GString **names; /* by location: as printed, between ESTIMATED and a semicolon; or NULL */
	struct call_links *links;

	GArray *branches; /* a stack of those that are yet to be taken, the next one last */
	uint32_t branch_count;
	GString *line;
	uint64_t weight;  /* of the lines so far */
	uint64_t printed; /* their counts */
};

static const GString *name_of(const struct folded *folded, uint32_t node)
{
	GString **name = &folded->names[folded->tree->nodes[node].location];

	if (!*name) {
		const struct location *location = call_tree_location(folded->tree, node);

		*name = g_string_new(ESTIMATED);
		escape_folded(*name, location->symbol);
		g_string_append(*name, location->kind == FRAME_KERNEL ? "_[k];" : ";");
	}
	return *name;
}

static uint64_t weight_at(const struct folded *folded, uint32_t node)
{
	if (folded->searched && !call_tree_matched(folded->tree, node))
		return 0;
	return call_tree_self(folded->tree, node, SIDE_NOW)->weight;
}

static void push(struct folded *folded, const struct branch *branch)
{
	*ARRAY_REACH(folded->branches, struct branch, folded->branch_count++) = *branch;
}

static void push_children(struct folded *folded, uint32_t parent, bool owes_estimated)
{
	for (uint32_t node = folded->links[parent].first_child; node != CALL_ROOT;
	     node = folded->links[node].next_sibling) {
		const bool is_marked =
			owes_estimated && call_tree_location(folded->tree, node)->dso;
		const size_t skipped = is_marked ? 0 : strlen(ESTIMATED);
		const GString *name = name_of(folded, node);
		struct branch branch = { name->str + skipped, name->len - skipped,
					 folded->line->len, node,
					 .owes_estimated = owes_estimated && !is_marked };

		if (folded->links[node].first_child != CALL_ROOT)
			push(folded, &branch);
		branch.length--;
		branch.ends = true;
		if (weight_at(folded, node))
			push(folded, &branch);
	}
}

/* The later text comes first. No name has a semicolon, so this orders the whole lines too. */
static int compare_branches(const void *left, const void *right)
{
	const struct branch *a = left, *b = right;

	return memcmp(b->text, a->text, MIN(a->length, b->length))
		       ?: (b->length > a->length) - (b->length < a->length);
}

static struct branch *branch_at(const struct folded *folded, uint32_t index)
{
	return &g_array_index(folded->branches, struct branch, index);
}

static void sort_from(struct folded *folded, uint32_t first)
{
	if (folded->branch_count - first > 1)
		qsort(branch_at(folded, first), folded->branch_count - first, sizeof(struct branch),
		      compare_branches);
}

/* A day of nanoseconds times a day of samples does not fit in 64 bits. */
static uint64_t count_of(uint64_t weight, const struct totals *totals)
{
	if (!totals->weight)
		return 0;
	return ((unsigned __int128)weight * totals->ticks + totals->weight / 2) / totals->weight;
}

/* What a line loses by rounding goes to the next, so many light stacks keep their weight. */
static void print_line(GString *out, struct folded *folded)
{
	const uint64_t due = unit_decimals(folded->info->unit)
				     ? folded->weight
				     : count_of(folded->weight, &folded->tree->totals);
	char figure[FIGURE_SIZE];

	if (due == folded->printed)
		return;
	g_string_append_len(out, folded->line->str, (gssize)folded->line->len);
	g_string_append_c(out, ' ');
	g_string_append(out, figures_weight(figure, folded->info, due - folded->printed));
	g_string_append_c(out, '\n');
	folded->printed = due;
}

/* Stacks that differ only in their objects have equal branches, which are taken together. */
static void take_branch(GString *out, struct folded *folded)
{
	const uint32_t end = folded->branch_count;
	const struct branch taken = *branch_at(folded, end - 1);
	uint32_t first = end - 1;

	while (first && branch_at(folded, first - 1)->start == taken.start &&
	       !compare_branches(branch_at(folded, first - 1), &taken))
		first--;
	g_string_append_len(g_string_truncate(folded->line, taken.start), taken.text, taken.length);
	for (uint32_t i = first; i < end; i++) {
		const struct branch branch = *branch_at(folded, i);

		if (taken.ends)
			folded->weight += weight_at(folded, branch.node);
		else
			push_children(folded, branch.node, branch.owes_estimated);
	}
	memmove(branch_at(folded, first), branch_at(folded, end),
		(folded->branch_count - end) * sizeof(struct branch));
	folded->branch_count -= end - first;
	sort_from(folded, first);
	if (taken.ends)
		print_line(out, folded);
}

/* Unlike call_tree_sum(), it takes no memory for totals. For g_free(). */
static struct call_links *link_nodes(const struct call_tree *tree)
{
	struct call_links *links = huge_pages_alloc0(tree->count, sizeof(*links));

	for (uint32_t node = tree->count - 1; node != CALL_ROOT; node--) {
		struct call_links *parent = &links[call_tree_parent(tree, node)];

		links[node].next_sibling = parent->first_child;
		parent->first_child = node;
	}
	return links;
}

static void print_lines(GString *out, const struct call_tree *tree, const struct event_info *info,
			bool searched)
{
	g_autofree GString **names = g_new0(GString *, tree->locations->len);
	g_autofree struct call_links *links = link_nodes(tree);
	g_autoptr(GArray) branches = g_array_new(false, false, sizeof(struct branch));
	g_autoptr(GString) line = g_string_new(NULL);
	struct folded folded = { tree, info, searched, names, links, branches, .line = line };

	if (info->run->event_count > 1) {
		escape_folded(line, info->name);
		g_string_append_c(line, ';');
	}
	/* A probe's counts are scaled; a counter's samples never are. */
	push_children(&folded, CALL_ROOT,
		      tree->totals.unwatched && !totals_are_multiplexed(&tree->totals, info));
	sort_from(&folded, 0);
	while (folded.branch_count)
		take_branch(out, &folded);
	for (size_t i = 0; i < tree->locations->len; i++)
		if (names[i])
			g_string_free(names[i], true);
}

/* Against the largest file that ktop reads back. That also bounds the memory of the text. */
static double excess_of(const void *context)
{
	const struct call_tree *tree = context;
	g_autofree uint32_t *widths = g_new(uint32_t, tree->locations->len);
	g_autofree uint32_t *lengths = huge_pages_alloc0(tree->count, sizeof(*lengths));
	uint64_t bytes = 0;

	for (uint32_t i = 0; i < tree->locations->len; i++) {
		const struct location *location = tree->locations->pdata[i];

		widths[i] = strlen(location->symbol) +
			    strlen(location->kind == FRAME_KERNEL ? "_[k];" : ";");
	}
	for (uint32_t i = CALL_ROOT + 1; i < tree->count; i++) {
		lengths[i] = lengths[call_tree_parent(tree, i)] + widths[tree->nodes[i].location];
		bytes += tree->nodes[i].self ? lengths[i] + LINE_EXTRA_BYTES : 0;
	}
	return MAX((double)bytes / PROFILE_BYTES_MAX, (double)tree->self_rows / PROFILE_ITEMS_MAX);
}

static void folded_print(GString *out, const struct stack_report *report)
{
	g_autofree char *wanted = report->search ? g_utf8_casefold(report->search, -1) : NULL;
	struct call_tree *tree = report->stacks;

	call_tree_name_jit(tree);
	call_tree_narrow_to_fit(tree, excess_of, tree);
	if (wanted)
		call_tree_sum(tree, CALLS_BY_NAME, search_matches_location, wanted);
	print_lines(out, tree, report->info, wanted);
}

const struct format folded_format = {
	.whole_run = &stack_report_ops,
	.print_stacks = folded_print,
	.names_threads = true,
};
