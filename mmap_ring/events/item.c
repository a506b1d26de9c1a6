#include "mmap_ring/events/item.h"

#include <string.h>

#include "config/values/value.h"
#include "mmap_ring/events/breakpoint.h"
#include "mmap_ring/events/generic.h"
#include "mmap_ring/events/terms.h"

#define SPACES " \t\n"
#define ITEM_ENDS ",{}" SPACES
#define WORD_ENDS ":/" ITEM_ENDS

struct splitter {
	const char *text;
	const char *at;
	GArray *items;
};

static void clear_item(void *element)
{
	struct item *item = element;

	g_free(item->text);
	g_free(item->head);
	g_free(item->terms);
	g_free(item->modifiers);
}

static bool skip(struct splitter *splitter, char wanted)
{
	bool found = *splitter->at == wanted;

	splitter->at += found;
	return found;
}

static void skip_spaces(struct splitter *splitter)
{
	splitter->at += strspn(splitter->at, SPACES);
}

static char *take_until(struct splitter *splitter, const char *end)
{
	char *taken = g_strndup(splitter->at, end - splitter->at);

	splitter->at = end;
	return taken;
}

static char *take_modifiers(struct splitter *splitter)
{
	return take_until(splitter, splitter->at + strcspn(splitter->at, ITEM_ENDS));
}

/* After the first colon stand either modifiers or the name of a tracepoint. */
static const char *find_head_end(const char *text)
{
	const char *colon = text + strcspn(text, WORD_ENDS);
	const char *end = *colon == ':' ? colon + 1 + strcspn(colon + 1, WORD_ENDS) : colon;
	g_autofree char *first = g_strndup(text, colon - text);
	g_autofree char *second = end > colon ? g_strndup(colon + 1, end - colon - 1) : NULL;
	struct event event;

	if (breakpoint_starts(text))
		return breakpoint_find_end(text);
	if (generic_find(first, &event) || terms_read_raw(first, &event.config))
		return colon;
	return second && event_are_modifiers(second) && *end != ':' && *end != '/' ? colon : end;
}

static bool take_item(struct splitter *splitter, GError **error)
{
	const char *start = splitter->at;
	struct item item = { .offset = start - splitter->text };
	bool closed = true;

	item.head = take_until(splitter, find_head_end(start));
	if (skip(splitter, '/')) {
		item.terms = take_until(splitter, terms_find_stop(splitter->at, "/"));
		closed = skip(splitter, '/');
	}
	if (skip(splitter, ':') || (item.terms && !strchr(ITEM_ENDS, *splitter->at)))
		item.modifiers = take_modifiers(splitter);
	item.text = g_strndup(start, splitter->at - start);
	g_array_append_val(splitter->items, item);
	if (!*item.head)
		return value_refuse(error, "an event is missing in '%s'", splitter->text);
	return closed || value_refuse(error, "the event '%s' lacks its closing slash", item.text);
}

static void add_modifiers(struct item *item, const char *modifiers)
{
	g_autofree char *own = item->modifiers;

	item->modifiers = g_strconcat(own ?: "", modifiers, NULL);
}

static bool take_group(struct splitter *splitter, GError **error)
{
	unsigned int first = splitter->items->len;
	g_autofree char *modifiers = NULL;

	do {
		skip_spaces(splitter);
		if (!take_item(splitter, error))
			return false;
		skip_spaces(splitter);
	} while (skip(splitter, ','));
	if (!skip(splitter, '}'))
		return value_refuse(error, "a group in '%s' lacks its closing brace",
				    splitter->text);
	if (!skip(splitter, ':'))
		return true;
	modifiers = take_modifiers(splitter);
	for (unsigned int i = first; i < splitter->items->len; i++)
		add_modifiers(&g_array_index(splitter->items, struct item, i), modifiers);
	return true;
}

GArray *items_split(const char *text, GError **error)
{
	g_autoptr(GArray) items = g_array_new(false, false, sizeof(struct item));
	struct splitter splitter = { .text = text, .at = text, .items = items };

	g_array_set_clear_func(items, clear_item);
	do {
		skip_spaces(&splitter);
		if (!(skip(&splitter, '{') ? take_group : take_item)(&splitter, error))
			return NULL;
		skip_spaces(&splitter);
	} while (skip(&splitter, ','));
	if (!*splitter.at)
		return g_steal_pointer(&items);
	value_refuse(error, "a comma is expected before '%s' in the events '%s'", splitter.at,
		     text);
	return NULL;
}
