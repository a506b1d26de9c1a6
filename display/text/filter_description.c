#include "display/text/filter_description.h"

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

static unsigned int parts_in_use(const struct row_filter *filter)
{
	return !!filter->comms << FILTER_COMMS | !!filter->dsos << FILTER_DSOS |
	       !!filter->symbols << FILTER_SYMBOLS | filter->hide_kernel << FILTER_HIDE_KERNEL |
	       filter->hide_user << FILTER_HIDE_USER;
}

static bool has_event_filters(const struct settings *settings)
{
	return settings->event.filters && settings->event.filters->len;
}

bool filter_can_miss(const struct settings *settings, const struct row_filter *filter)
{
	return parts_in_use(filter) || has_event_filters(settings);
}

static char *describe_event_filters(const GArray *filters)
{
	GString *words = g_string_new(NULL);

	for (size_t i = 0; i < filters->len; i++)
		g_string_append_printf(words, "--filter '%s' ",
				       g_array_index(filters, struct event_filter, i).text);
	return g_string_free(g_string_append(words, "(set on the command line)"), false);
}

char *filter_describe_miss(const struct settings *settings, const struct row_filter *filter,
			   const struct filter_matches *matches)
{
	unsigned int used = parts_in_use(filter), missed = used & ~matches->parts;
	g_autoptr(GString) words = g_string_new(NULL);

	if (matches->whole)
		return NULL;
	if (!matches->has_samples)
		return has_event_filters(settings) ? describe_event_filters(settings->event.filters)
						   : NULL;
	for (enum filter_part part = 0; part < FILTER_PART_COUNT; part++) {
		if (!((missed ?: used) & 1U << part))
			continue;
		/* A key on the screen has set it, so the user knows. */
		if (!settings->rows.filter_origins[part])
			return NULL;
		if (words->len)
			g_string_append(words, missed ? " or " : " together with ");
		g_string_append(words, settings->rows.filter_origins[part]);
	}
	return g_strdup(words->str);
}
