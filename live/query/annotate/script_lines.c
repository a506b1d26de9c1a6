/*
 * Interpreters tell where a function begins, but not where it ends. Its lines are those from there
 * to the last one sampled, and on as far as they are indented.
 */
#include "live/query/annotate/script_lines.h"

#include <stdlib.h>

#include "config/base/compare.h"
#include "live/query/annotate/code_part.h"
#include "live/query/annotate/code_request.h"
#include "symbols/core/srcline_cache.h"

static const char *text_at(const GArray *file, uint64_t number)
{
	return number && number <= file->len
		       ? g_array_index(file, struct source_line, number - 1).text
		       : NULL;
}

static size_t indentation(const char *text)
{
	return strspn(text, " ");
}

/* Where the runtime does not tell, the nearest line above that has no indentation. */
static uint64_t find_first(const GArray *file, uint64_t sampled)
{
	const char *text;

	while (sampled > 1 && (text = text_at(file, sampled)) && (!*text || indentation(text)))
		sampled--;
	return sampled;
}

static uint64_t find_last(const GArray *file, uint64_t first, uint64_t last)
{
	size_t outer = indentation(text_at(file, first));
	const char *text;

	for (uint64_t number = last + 1; (text = text_at(file, number)); number++) {
		const char *code = text + indentation(text);

		if (!*code)
			continue;
		if (indentation(text) <= outer)
			return indentation(text) == outer && (*code == '}' || !strcmp(code, "end"))
				       ? number
				       : last;
		last = number;
	}
	return last;
}

/* The numbers of the lines that have samples or are on show, and of those around them. */
static GArray *choose_numbers(const struct code_part *part, const GArray *file)
{
	GArray *numbers = g_array_new(false, false, sizeof(uint64_t));
	uint64_t first = UINT64_MAX, last = 0, told = part->request->source->first_line;

	for (size_t i = 0; i < part->histogram->len; i++)
		g_array_append_val(numbers,
				   g_array_index(part->histogram, struct bucket, i).address);
	for (size_t i = 0; i < part->count; i++)
		g_array_append_val(numbers, part->insns[i].instruction.address);
	for (size_t i = 0; i < numbers->len; i++) {
		uint64_t number = g_array_index(numbers, uint64_t, i);

		if (text_at(file, number)) {
			first = MIN(first, number);
			last = MAX(last, number);
		}
	}
	/* Compiled code may have no line for any of its samples. */
	if (text_at(file, told))
		last = MAX(last, told);
	if (last) {
		first = told ? MIN(told, first) : find_first(file, first);
		for (last = find_last(file, first, last); first <= last; first++)
			g_array_append_val(numbers, first);
	}
	g_array_sort(numbers, compare_u64);
	return numbers;
}

static void lay_out(struct code_part *part)
{
	const GArray *file = part->request->source->lines;
	g_autoptr(GArray) numbers = choose_numbers(part, file);
	const uint64_t *all = (const uint64_t *)numbers->data;

	part->insns = g_renew(struct annotated_insn, part->insns, numbers->len);
	part->count = 0;
	for (size_t i = 0; i < numbers->len; i++)
		if (!i || all[i] != all[i - 1])
			part->insns[part->count++] = (struct annotated_insn){
				.instruction = { .address = all[i], .size = 1 },
				.leads_to = INSN_NONE,
				.text = text_at(file, all[i]),
			};
}

static int compare_to_line(const void *number, const void *line)
{
	return compare_u64(number, &((const struct annotated_insn *)line)->instruction.address);
}

/* False if a sample is on a line that the part does not show. */
static bool add_buckets(struct code_part *part)
{
	for (size_t i = 0; i < part->count; i++)
		part->insns[i].counts = (struct sample_counts){};
	for (size_t i = 0; i < part->histogram->len; i++) {
		const struct bucket *bucket = &g_array_index(part->histogram, struct bucket, i);
		struct annotated_insn *line =
			part->count ? bsearch(&bucket->address, part->insns, part->count,
					      sizeof(*line), compare_to_line)
				    : NULL;

		if (!line)
			return false;
		line->counts.samples += bucket->counts.samples;
		line->counts.self += bucket->counts.self;
		line->counts.total += bucket->counts.total;
	}
	return true;
}

bool script_lines_count(struct code_part *part)
{
	if (add_buckets(part))
		return false;
	lay_out(part);
	return add_buckets(part);
}
