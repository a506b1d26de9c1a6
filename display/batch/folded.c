#include "display/batch/folded.h"

#include <inttypes.h>
#include <string.h>

#include "display/batch/format.h"
#include "display/escape.h"

struct line {
	const char *text;
	uint64_t weight;
};

struct folded {
	bool with_stacks;
	GArray *lines;
	GStringChunk *texts;
	GString *scratch;
};

static const char *const marks[STACK_END_COUNT] = {
	[STACK_COMPLETE] = "",
	[STACK_TRUNCATED] = ";[truncated]",
	[STACK_BROKEN] = ";[broken]",
};

struct folded *folded_new(bool with_stacks)
{
	struct folded *folded = g_new(struct folded, 1);

	folded->with_stacks = with_stacks;
	folded->lines = g_array_new(false, false, sizeof(struct line));
	folded->texts = g_string_chunk_new(1 << 16);
	folded->scratch = g_string_new(NULL);
	return folded;
}

void folded_free(struct folded *folded)
{
	g_array_unref(folded->lines);
	g_string_chunk_free(folded->texts);
	g_string_free(folded->scratch, true);
	g_free(folded);
}

void folded_add(struct folded *folded, const struct named_stack *stack)
{
	GString *text = g_string_truncate(folded->scratch, 0);
	struct line line = { .weight = stack->weight };

	escape_folded(text, stack->comm);
	if (folded->with_stacks)
		g_string_append(text, marks[stack->end]);
	for (size_t i = 0; i < stack->depth; i++) {
		g_string_append_c(text, ';');
		escape_folded(text, stack->frames[i].symbol);
		if (stack->frames[i].kind == CODE_KERNEL)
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

void folded_print(struct folded *folded, GString *out, const struct totals *totals)
{
	uint64_t weight = 0;

	g_array_sort(folded->lines, compare_lines);
	for (size_t i = 0; i < folded->lines->len; i++) {
		const struct line *line = &g_array_index(folded->lines, struct line, i);
		uint64_t count;

		weight += line->weight;
		if (i + 1 < folded->lines->len && !compare_lines(line, line + 1))
			continue;
		count = count_of(weight, totals);
		if (count)
			g_string_append_printf(out, "%s %" PRIu64 "\n", line->text, count);
		weight = 0;
	}
}

static void visit_stack(void *folded, const struct named_stack *stack)
{
	folded_add(folded, stack);
}

static void folded_print_run(GString *out, const struct settings *settings,
			     const struct digest *digest)
{
	struct folded *folded = folded_new(settings->stacks.enabled);

	digest_foreach(digest, visit_stack, folded);
	folded_print(folded, out, digest_totals(digest));
	folded_free(folded);
}

const struct format folded_format = {
	.print_run = folded_print_run,
};
