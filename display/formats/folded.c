#include <inttypes.h>
#include <string.h>

#include "display/formats/format.h"
#include "display/text/escape.h"
#include "display/text/search.h"
#include "display/text/stack_end_names.h"

struct line {
	const char *text;
	uint64_t weight;
};

struct folded {
	bool with_stacks;   /* without, a lone frame is not an incomplete stack */
	const char *wanted; /* in a name of each stack; or NULL */
	GArray *lines;
	GStringChunk *texts;
	GString *scratch;
	const char *event; /* NULL if the run has only one */
	bool estimated;
};

static void add_stack(void *context, const struct named_stack *stack)
{
	struct folded *folded = context;
	GString *text = g_string_truncate(folded->scratch, 0);
	const char *mark = folded->with_stacks ? stack_end_mark(stack->end) : NULL;
	struct line line = { .weight = stack->weight };

	if (folded->wanted && !search_matches_stack(stack, folded->wanted))
		return;
	if (folded->event) {
		escape_folded(text, folded->event);
		g_string_append_c(text, ';');
	}
	escape_folded(text, stack->comm);
	if (mark)
		g_string_append_printf(text, ";%s", mark);
	if (folded->estimated)
		g_string_append(text, ";[estimated]");
	for (size_t i = 0; i < stack->depth; i++) {
		g_string_append_c(text, ';');
		escape_folded(text, stack->frames[i].symbol);
		if (stack->frames[i].kind == FRAME_KERNEL)
			g_string_append(text, "_[k]");
	}
	line.text = g_string_chunk_insert_len(folded->texts, text->str, text->len);
	g_array_append_val(folded->lines, line);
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
static void print_lines(GString *out, GArray *lines, const struct totals *totals)
{
	uint64_t weight = 0, printed = 0;

	g_array_sort(lines, compare_lines);
	for (size_t i = 0; i < lines->len; i++) {
		const struct line *line = &g_array_index(lines, struct line, i);
		uint64_t count;

		weight += line->weight;
		if (i + 1 < lines->len && !compare_lines(line, line + 1))
			continue;
		count = count_of(weight, totals) - printed;
		if (count)
			g_string_append_printf(out, "%s %" PRIu64 "\n", line->text, count);
		printed += count;
	}
}

static void folded_print(GString *out, const struct stack_report *report)
{
	g_autoptr(GArray) lines = g_array_new(false, false, sizeof(struct line));
	g_autoptr(GStringChunk) texts = g_string_chunk_new(1 << 16);
	g_autoptr(GString) scratch = g_string_new(NULL);
	g_autofree char *wanted = report->search ? g_utf8_casefold(report->search, -1) : NULL;

	digest_foreach(
		report->digest, add_stack,
		&(struct folded){ report->settings->stacks.enabled, wanted, lines, texts, scratch,
				  report->info->run->event_count > 1 ? report->info->name : NULL,
				  digest_totals(report->digest)->unwatched > 0 });
	print_lines(out, lines, digest_totals(report->digest));
}

const struct format folded_format = {
	.print_run = folded_print,
	.names_threads = true,
};
