#include "symbols/dwarf/inlined_calls.h"

#include "symbols/dwarf/die_ranges.h"

#define NESTING_MAX 1024
#define CALLS_MAX (1 << 20)

struct inlined_calls {
	GArray *calls; /* in the order of their DIEs */
	/* Sorted by outer call and start. An owner has the indexes of that call and of its own. */
	GArray *spans;
	uint64_t *reach; /* for each span, the highest end so far within the same outer call */
};

static uint32_t outer_of(const struct die_span *span)
{
	return span->owner >> 32;
}

static int compare_spans(const void *left, const void *right)
{
	const struct die_span *a = left, *b = right;

	if (outer_of(a) != outer_of(b))
		return outer_of(a) < outer_of(b) ? -1 : 1;
	return (a->start > b->start) - (a->start < b->start);
}

static void add_calls(struct inlined_calls *calls, struct dwarf_unit *unit, uint64_t function)
{
	uint64_t ranges_left = die_ranges_budget(dwarf_file_size(unit->skeleton->file) +
						 dwarf_file_size(unit->file));
	uint32_t enclosing[NESTING_MAX] = { 0 };
	DIE_WALK(walk, unit, function);
	const struct die *die = &walk.die;

	for (die_walk_next(&walk); calls->calls->len < CALLS_MAX && die_walk_next(&walk);) {
		struct inlined_call call = {
			.offset = die->offset,
			.has_site = die_has(die, AT_CALL_FILE) && die_has(die, AT_CALL_LINE),
			.file = die_value(die, AT_CALL_FILE).number,
			.line = die_value(die, AT_CALL_LINE).number,
		};
		uint64_t outer = enclosing[die->depth - 1];

		if (die->depth < NESTING_MAX && die->tag == DW_TAG_inlined_subroutine) {
			enclosing[die->depth] = calls->calls->len;
			die_add_spans(die, calls->spans, outer << 32 | calls->calls->len,
				      &ranges_left);
			g_array_append_val(calls->calls, call);
		} else if (die->depth < NESTING_MAX && die->tag == DW_TAG_lexical_block) {
			enclosing[die->depth] = outer;
		} else {
			die_walk_skip_children(&walk);
		}
	}
}

struct inlined_calls *inlined_calls_read(struct dwarf_unit *unit, uint64_t function)
{
	struct inlined_calls *calls = g_new(struct inlined_calls, 1);
	struct inlined_call root = { .offset = function };

	calls->calls = g_array_new(false, false, sizeof(struct inlined_call));
	calls->spans = g_array_new(false, false, sizeof(struct die_span));
	g_array_append_val(calls->calls, root);
	add_calls(calls, unit, function);
	g_array_sort(calls->spans, compare_spans);
	calls->reach = g_new0(uint64_t, calls->spans->len);
	for (size_t i = 0; i < calls->spans->len; i++) {
		const struct die_span *span = &g_array_index(calls->spans, struct die_span, i);
		struct inlined_call *outer = inlined_calls_root(calls) + outer_of(span);

		if (!outer->spans++)
			outer->first_span = i;
		calls->reach[i] = MAX(span->end, outer->spans > 1 ? calls->reach[i - 1] : 0);
	}
	return calls;
}

void inlined_calls_free(struct inlined_calls *calls)
{
	g_array_unref(calls->calls);
	g_array_unref(calls->spans);
	g_free(calls->reach);
	g_free(calls);
}

uint64_t inlined_calls_memory(const struct inlined_calls *calls)
{
	return calls->calls->len * sizeof(struct inlined_call) +
	       calls->spans->len * (sizeof(struct die_span) + sizeof(uint64_t));
}

struct inlined_call *inlined_calls_root(const struct inlined_calls *calls)
{
	return (struct inlined_call *)calls->calls->data;
}

/* Compilers do let the ranges of two calls overlap. The first DIE then wins. */
struct inlined_call *inlined_calls_find(const struct inlined_calls *calls,
					const struct inlined_call *outer, uint64_t address)
{
	const struct die_span *spans = (const struct die_span *)calls->spans->data;
	size_t low = outer->first_span, high = low + outer->spans;
	uint32_t found = UINT32_MAX;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (spans[middle].start <= address)
			low = middle + 1;
		else
			high = middle;
	}
	while (low-- > outer->first_span && calls->reach[low] > address)
		if (address < spans[low].end)
			found = MIN(found, (uint32_t)spans[low].owner);
	return found == UINT32_MAX ? NULL : inlined_calls_root(calls) + found;
}
