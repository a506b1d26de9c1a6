#include "mmap_ring/open/tracepoint_filter.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "config/base/errors.h"
#include "config/probe_pointer.h"
#include "mmap_ring/sys/probe_group.h"

/* A field's line in a format begins like "field:char comm[16];". */
#define FIELD_LINE "field:[^;]*?(\\w+)(\\[[^];]*\\])?;"

/* A field, perhaps with a suffix such as ".ustring", an operator, and a string or a number. */
#define COMPARISON \
	"(\\w+)[.\\w]*\\s*(?:[=!<>]=|[<>~&])\\s*(?:\"[^\"]*\"|'[^']*'|CPUS{[^}]*}|-?\\w+)"

const char *filter_probe_name(const struct event *event)
{
	const char *colon = strchr(event->name, ':');

	if (event->type != PERF_TYPE_TRACEPOINT || !colon ||
	    !g_str_has_prefix(event->name, PROBE_GROUP_PREFIX))
		return NULL;
	return colon + 1;
}

/* The probes stand in the list in the order that they were given. */
static unsigned int number_of_probe(const struct event_list *list, const struct event *event)
{
	unsigned int number = 0;

	for (unsigned int i = 0; filter_probe_name(event) && i < list->count; i++)
		number += filter_probe_name(&list->events[i]) &&
			  list->events[i].offset <= event->offset;
	return number;
}

static bool is_for(const struct event_filter *filter, const struct event_list *list,
		   const struct event *event)
{
	if (filter->probe)
		return filter->probe == number_of_probe(list, event);
	return event->type == PERF_TYPE_TRACEPOINT &&
	       (!filter->to || (event->offset >= filter->from && event->offset < filter->to));
}

bool filter_check(const GArray *filters, const struct event_list *list, GError **error)
{
	for (unsigned int i = 0; filters && i < filters->len; i++) {
		const struct event_filter *filter = &g_array_index(filters, struct event_filter, i);
		bool used = false;

		for (unsigned int j = 0; j < list->count && !used; j++)
			used = is_for(filter, list, &list->events[j]);
		if (!used)
			return option_error(error,
					    "--filter '%s' is for no event: only tracepoints and "
					    "probes take one, right after their -e or --probe",
					    filter->text);
	}
	return true;
}

char *filter_for(const GArray *filters, const struct event_list *list, const struct event *event)
{
	char *all = NULL;

	for (unsigned int i = 0; filters && i < filters->len; i++) {
		const struct event_filter *filter = &g_array_index(filters, struct event_filter, i);
		g_autofree char *before = NULL;

		if (!is_for(filter, list, event))
			continue;
		before = all;
		all = before ? g_strdup_printf("(%s) && (%s)", before, filter->text)
			     : g_strdup(filter->text);
	}
	return all;
}

/* Appends a term and "&&" for each pointer that leads to the field. */
static void append_guards(GString *text, const char *format, const char *field)
{
	g_autoptr(GRegex) line = g_regex_new(FIELD_LINE, G_REGEX_RAW, 0, NULL);
	g_autoptr(GMatchInfo) match = NULL;
	size_t start = text->len;

	for (g_regex_match(line, format, 0, &match); g_match_info_matches(match);
	     g_match_info_next(match, NULL)) {
		g_autofree char *name = g_match_info_fetch(match, 1);

		if (!strcmp(name, field))
			return;
		if (g_str_has_prefix(name, PROBE_POINTER_PREFIX))
			g_string_append_printf(text, "%s >= %d && %s < %#" PRIx64 " && ", name,
					       PROBE_POINTER_GUARD, name,
					       -(uint64_t)PROBE_POINTER_GUARD);
		else
			g_string_truncate(text, start);
	}
}

static gboolean guard_comparison(const GMatchInfo *match, GString *text, void *format)
{
	g_autofree char *comparison = g_match_info_fetch(match, 0);
	g_autofree char *field = g_match_info_fetch(match, 1);

	append_guards(g_string_append_c(text, '('), format, field);
	g_string_append_printf(text, "%s)", comparison);
	return false;
}

char *filter_guard(const char *filter, const struct event *event)
{
	g_autoptr(GRegex) comparison = NULL;

	if (!filter_probe_name(event) || !strstr(event->format, PROBE_POINTER_PREFIX))
		return g_strdup(filter);
	comparison = g_regex_new(COMPARISON, G_REGEX_RAW, 0, NULL);
	return g_regex_replace_eval(comparison, filter, -1, 0, 0, guard_comparison,
				    (char *)event->format, NULL);
}

/* Those of the common header are left out. */
static char *list_fields(const char *format)
{
	g_autoptr(GRegex) line = g_regex_new(FIELD_LINE, G_REGEX_RAW, 0, NULL);
	g_autoptr(GMatchInfo) match = NULL;
	GString *list = g_string_new("");

	for (g_regex_match(line, format ?: "", 0, &match); g_match_info_matches(match);
	     g_match_info_next(match, NULL)) {
		g_autofree char *name = g_match_info_fetch(match, 1);

		if (!g_str_has_prefix(name, "common_") && !g_str_has_prefix(name, "__"))
			g_string_append_printf(list, "%s, ", name);
	}
	return g_string_free(g_string_append(list, "common_pid"), false);
}

bool filter_explain(const char *filter, const struct event *event, int code, GError **error)
{
	g_autofree char *fields = list_fields(event->format);
	const char *probe = filter_probe_name(event);

	if (code != EINVAL)
		return errno_error(error, code, "cannot filter %s: %s", event->name,
				   g_strerror(code));
	return option_error(error,
			    "the kernel refuses the filter '%s' for %s%s, whose fields are %s; "
			    "compare numbers by == != < <= > >= &, strings in double quotes by "
			    "== != ~, and join by && ||",
			    filter, probe ? "probe:" : "", probe ?: event->name, fields);
}
