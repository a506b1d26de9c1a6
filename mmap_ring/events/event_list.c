#include "mmap_ring/events/event_list.h"

#include <string.h>

#include "config/value.h"
#include "mmap_ring/system/tracefs.h"

static bool parse_tracepoint(struct event_list *list, struct event *event, const char *text,
			     const struct kernel *kernel, GError **error)
{
	g_auto(GStrv) parts = g_strsplit(text, ":", 2);
	tracefs_autofd int tracefs = tracefs_open(kernel, error);
	g_autofree char *format = NULL;
	const char *id;

	if (tracefs < 0)
		return false;
	format = tracefs_read_file(tracefs, "events/%s/%s/format", parts[0], parts[1]);
	id = format ? strstr(format, "\nID: ") : NULL;
	if (!id) {
		value_refuse(error, "unknown event '%s'", text);
		return false;
	}
	event_parse(event, "cs", NULL);
	event->name = text;
	event->generic = false;
	event->type = PERF_TYPE_TRACEPOINT;
	event->config = g_ascii_strtoull(id + strlen("\nID: "), NULL, 10);
	event->format = g_string_chunk_insert(list->strings, format);
	return true;
}

struct event_list *event_list_parse(const char *text, const struct kernel *kernel, GError **error)
{
	g_auto(GStrv) items = g_strsplit(text, ",", 0);
	struct event_list *list = g_new0(struct event_list, 1);
	size_t offset = 0;

	list->events = g_new0(struct event, g_strv_length(items));
	list->strings = g_string_chunk_new(4096);
	for (char **each = items; *each; offset += strlen(*each++) + 1) {
		const char *item = g_string_chunk_insert(list->strings, *each);
		const char *colon = strchr(item, ':');
		struct event *event = &list->events[list->count++];

		if (!(colon && colon[1 + strspn(colon + 1, "ukhpP")]
			      ? parse_tracepoint(list, event, item, kernel, error)
			      : event_parse(event, item, error))) {
			event_list_free(list);
			return NULL;
		}
		event->offset = offset;
	}
	return list;
}

void event_list_free(struct event_list *list)
{
	if (!list)
		return;
	g_string_chunk_free(list->strings);
	g_free(list->events);
	g_free(list);
}
