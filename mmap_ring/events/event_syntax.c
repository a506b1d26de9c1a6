#include "mmap_ring/events/event_syntax.h"

#include <string.h>

#include "config/parse/option_values.h"
#include "mmap_ring/events/breakpoint.h"
#include "mmap_ring/events/generic_events.h"
#include "mmap_ring/events/pmu_terms.h"

#define SPACES " \t\n"
#define SPEC_ENDS ",{}" SPACES
#define WORD_ENDS ":/" SPEC_ENDS

struct splitter {
	const char *text;
	const char *at;
	GArray *specs;
};

static void clear_spec(void *element)
{
	struct event_spec *spec = element;

	g_free(spec->text);
	g_free(spec->head);
	g_free(spec->terms);
	g_free(spec->modifiers);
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
	return take_until(splitter, splitter->at + strcspn(splitter->at, SPEC_ENDS));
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

static bool take_spec(struct splitter *splitter, GError **error)
{
	const char *start = splitter->at;
	struct event_spec spec = { .offset = start - splitter->text };
	bool closed = true;

	spec.head = take_until(splitter, find_head_end(start));
	if (skip(splitter, '/')) {
		spec.terms = take_until(splitter, terms_find_stop(splitter->at, "/"));
		closed = skip(splitter, '/');
	}
	if (skip(splitter, ':') || (spec.terms && !strchr(SPEC_ENDS, *splitter->at)))
		spec.modifiers = take_modifiers(splitter);
	spec.text = g_strndup(start, splitter->at - start);
	g_array_append_val(splitter->specs, spec);
	if (!*spec.head)
		return option_error(error, "an event is missing in '%s'", splitter->text);
	return closed || option_error(error, "the event '%s' lacks its closing slash", spec.text);
}

static void add_modifiers(struct event_spec *spec, const char *modifiers)
{
	g_autofree char *own = spec->modifiers;

	spec->modifiers = g_strconcat(own ?: "", modifiers, NULL);
}

static bool take_group(struct splitter *splitter, GError **error)
{
	unsigned int first = splitter->specs->len;
	g_autofree char *modifiers = NULL;

	do {
		skip_spaces(splitter);
		if (!take_spec(splitter, error))
			return false;
		skip_spaces(splitter);
	} while (skip(splitter, ','));
	if (!skip(splitter, '}'))
		return option_error(error, "a group in '%s' lacks its closing brace",
				    splitter->text);
	if (!skip(splitter, ':'))
		return true;
	modifiers = take_modifiers(splitter);
	for (unsigned int i = first; i < splitter->specs->len; i++)
		add_modifiers(&g_array_index(splitter->specs, struct event_spec, i), modifiers);
	return true;
}

GArray *event_specs_split(const char *text, GError **error)
{
	g_autoptr(GArray) specs = g_array_new(false, false, sizeof(struct event_spec));
	struct splitter splitter = { .text = text, .at = text, .specs = specs };

	g_array_set_clear_func(specs, clear_spec);
	do {
		skip_spaces(&splitter);
		if (!(skip(&splitter, '{') ? take_group : take_spec)(&splitter, error))
			return NULL;
		skip_spaces(&splitter);
	} while (skip(&splitter, ','));
	if (!*splitter.at)
		return g_steal_pointer(&specs);
	option_error(error, "a comma is expected before '%s' in the events '%s'", splitter.at,
		     text);
	return NULL;
}
