#include <string.h>

#include "display/formats/format.h"
#include "display/text/escape.h"
#include "display/text/search.h"
#include "live/query/diagnostics.h"
#include "live/store/weight_unit.h"

struct line {
	const char *text;
	uint64_t weight;
};

struct folded {
	const struct call_tree *tree;
	const char *event; /* NULL if the run has only one */
	GArray *path;	   /* nodes, innermost first */
	GString *text;
	GString **names; /* by location: as it is printed, or NULL until then */
	bool estimated;	 /* a probe's counts are scaled; a counter's samples never are */
};

static const GString *name_of(const struct folded *folded, uint32_t node)
{
	GString **name = &folded->names[folded->tree->nodes[node].location];

	if (!*name) {
		const struct location *location = call_tree_location(folded->tree, node);

		*name = g_string_new(NULL);
		escape_folded(*name, location->symbol);
		g_string_append(*name, location->kind == FRAME_KERNEL ? "_[k];" : ";");
	}
	return *name;
}

static void format_stack(const struct folded *folded, uint32_t node)
{
	const struct call_tree *tree = folded->tree;
	GString *text = g_string_truncate(folded->text, 0);
	bool estimated = folded->estimated;

	g_array_set_size(folded->path, 0);
	for (; node != CALL_ROOT; node = call_tree_parent(tree, node))
		g_array_append_val(folded->path, node);
	if (folded->event) {
		escape_folded(text, folded->event);
		g_string_append_c(text, ';');
	}
	for (size_t i = folded->path->len; i--;) {
		const uint32_t frame = g_array_index(folded->path, uint32_t, i);
		const GString *name = name_of(folded, frame);

		if (estimated && call_tree_location(tree, frame)->dso) {
			g_string_append(text, "[estimated];");
			estimated = false;
		}
		g_string_append_len(text, name->str, (gssize)name->len - !i);
	}
}

static int compare_lines(const void *a, const void *b)
{
	return strcmp(((const struct line *)a)->text, ((const struct line *)b)->text);
}

/* A day of nanoseconds times a day of samples does not fit in 64 bits. */
static uint64_t count_of(uint64_t weight, const struct totals *totals)
{
	if (!totals->weight)
		return 0;
	return ((unsigned __int128)weight * totals->ticks + totals->weight / 2) / totals->weight;
}

/*
 * Stacks that differ only in their objects have equal lines, which are merged. What one line loses
 * by rounding goes to the next, so many light stacks under one caller keep their weight.
 */
static void print_lines(GString *out, GArray *lines, const struct event_info *info,
			const struct totals *totals)
{
	const bool has_decimals = unit_decimals(info->unit);
	char figure[FIGURE_SIZE];
	uint64_t weight = 0, printed = 0;

	g_array_sort(lines, compare_lines);
	for (size_t i = 0; i < lines->len; i++) {
		const struct line *line = &g_array_index(lines, struct line, i);
		uint64_t count;

		weight += line->weight;
		if (i + 1 < lines->len && !compare_lines(line, line + 1))
			continue;
		count = (has_decimals ? weight : count_of(weight, totals)) - printed;
		if (count)
			g_string_append_printf(g_string_append(out, line->text), " %s\n",
					       figures_weight(figure, info, count));
		printed += count;
	}
}

static void folded_print(GString *out, const struct stack_report *report)
{
	g_autoptr(GArray) lines = g_array_new(false, false, sizeof(struct line));
	g_autoptr(GStringChunk) texts = g_string_chunk_new(1 << 16);
	g_autoptr(GString) text = g_string_new(NULL);
	g_autoptr(GArray) path = g_array_new(false, false, sizeof(uint32_t));
	g_autofree char *wanted = report->search ? g_utf8_casefold(report->search, -1) : NULL;
	struct call_tree *tree = report->stacks;
	struct folded folded = {
		tree, report->info->run->event_count > 1 ? report->info->name : NULL, path, text,
		.estimated = tree->totals.unwatched &&
			     !totals_are_multiplexed(&tree->totals, report->info)
	};

	call_tree_name_jit(tree);
	folded.names = g_new0(GString *, tree->locations->len);
	if (wanted)
		call_tree_sum(tree, CALLS_BY_NAME, search_matches_location, wanted);
	for (uint32_t node = CALL_ROOT + 1; node < tree->count; node++) {
		struct line line = { .weight = call_tree_self(tree, node, SIDE_NOW)->weight };

		if (!line.weight || (wanted && !call_tree_matched(tree, node)))
			continue;
		format_stack(&folded, node);
		line.text = g_string_chunk_insert_len(texts, text->str, (gssize)text->len);
		g_array_append_val(lines, line);
	}
	for (size_t i = 0; i < tree->locations->len; i++)
		if (folded.names[i])
			g_string_free(folded.names[i], true);
	g_free(folded.names);
	print_lines(out, lines, report->info, &tree->totals);
}

const struct format folded_format = {
	.whole_run = &stack_report_ops,
	.print_stacks = folded_print,
	.names_threads = true,
};
