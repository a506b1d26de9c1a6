#include "display/words/filter.h"

static void describe_list(GString *words, const char *name, char **list)
{
	g_autofree char *joined = list ? g_strjoinv(",", list) : NULL;

	if (joined)
		g_string_append_printf(words, "  %s %s", name, joined);
}

char *filter_describe(const struct query *query, const char *search)
{
	const struct row_filter *filter = &query->filter;
	g_autoptr(GString) words = g_string_new(NULL);

	for (int key = 0; key < SORT_KEY_COUNT; key++)
		if (query->zoom[key])
			g_string_append_printf(words, "  %s %s",
					       sort_key_describe(&query->sort, key).name,
					       query->zoom[key]);
	describe_list(words, "comms", filter->comms);
	describe_list(words, "dsos", filter->dsos);
	describe_list(words, "symbols", filter->symbols);
	if (filter->hide_kernel)
		g_string_append(words, "  kernel hidden");
	if (filter->hide_user)
		g_string_append(words, "  user hidden");
	if (filter->ignore_callees)
		g_string_append_printf(words, "  ignore-callees %s",
				       g_regex_get_pattern(filter->ignore_callees));
	if (search)
		g_string_append_printf(words, "  /%s", search);
	return words->len ? g_strconcat("filter:", words->str, NULL) : NULL;
}
