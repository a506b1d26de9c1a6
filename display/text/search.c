#include "display/text/search.h"

#include <string.h>

#include "display/text/stack_end_names.h"

bool search_matches(const char *name, const char *wanted)
{
	g_autofree char *valid = NULL;
	g_autofree char *folded = NULL;

	if (g_str_is_ascii(name))
		return strcasestr(name, wanted);
	valid = g_utf8_make_valid(name, -1);
	folded = g_utf8_casefold(valid, -1);
	return strstr(folded, wanted);
}

bool search_matches_row(const struct row *row, const char *wanted)
{
	for (int key = 0; *wanted && key < SORT_KEY_COUNT; key++) {
		if (row->values[key] && search_matches(row->values[key], wanted))
			return true;
	}
	return !*wanted;
}

bool search_matches_stack(const struct named_stack *stack, const char *wanted)
{
	const char *mark = stack_end_mark(stack->end);

	for (size_t i = 0; i < stack->depth; i++)
		if (search_matches(stack->frames[i].symbol, wanted) ||
		    search_matches(stack->frames[i].dso, wanted))
			return true;
	return search_matches(stack->comm, wanted) || (mark && search_matches(mark, wanted));
}
