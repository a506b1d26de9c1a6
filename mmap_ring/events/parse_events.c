#include "mmap_ring/events/parse_events.h"

#include <errno.h>
#include <glib.h>
#include <string.h>

#include "config/base/errors.h"
#include "config/base/spelling.h"
#include "mmap_ring/events/breakpoint.h"
#include "mmap_ring/events/generic_events.h"
#include "mmap_ring/events/pmu.h"
#include "mmap_ring/events/pmu_terms.h"
#include "mmap_ring/events/tracepoints.h"
#include "mmap_ring/events/vendor_events.h"
#include "mmap_ring/sampled_event.h"

/* One entry of -e, split as HEAD[/TERMS/][:MODIFIERS], before its head is looked up. */
struct event_spec {
	size_t offset;
	char *text; /* all of it, for messages */
	char *head;
	char *terms;	 /* NULL without slashes */
	char *modifiers; /* its own, and its group's; NULL without any, or a colon for them */
};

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

/* An array of at least one struct event_spec, or NULL with a G_OPTION_ERROR. */
static GArray *event_specs_split(const char *text, GError **error)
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

/* Sysfs and tracefs are read on first need, so that `cycles` costs neither. */
struct parser {
	const struct kernel *kernel;
	struct event_list *list;
	struct tracepoints *tracepoints;
	GArray *events;
	GHashTable *places; /* in `events`, from the name with its modifiers */
};

/* One entry of -e, while it is turned into one or more events. */
struct request {
	const struct event_spec *spec;
	GArray *terms; /* those left for a PMU */
	char *name;    /* from name= */
	struct event event;
};

static const GPtrArray *pmus_of(struct parser *parser)
{
	return parser->list->pmus = parser->list->pmus ?: pmus_read(parser->kernel);
}

static struct tracepoints *tracepoints_of(struct parser *parser, GError **error)
{
	return parser->tracepoints = parser->tracepoints ?: tracepoints_open(parser->kernel, error);
}

static const char *keep(struct parser *parser, char *text)
{
	g_autofree char *owned = text;

	return g_string_chunk_insert(parser->list->strings, owned);
}

static bool name_in_error(const struct event_spec *spec, GError **error)
{
	g_prefix_error(error, "bad event '%s': ", spec->text);
	return false;
}

static bool is_same(const struct event *a, const struct event *b)
{
	return a->type == b->type && a->config == b->config && a->config1 == b->config1 &&
	       a->config2 == b->config2 && a->bp_type == b->bp_type && a->user == b->user &&
	       a->kernel == b->kernel && a->period == b->period && a->frequency == b->frequency;
}

/* An event's position decides its filter, so one that is spelled out beats one from a wildcard. */
static bool merge(struct event *first, const struct event *again, GError **error)
{
	if (!is_same(first, again))
		return option_error(error, "two different events are named '%s'", first->name);
	if (first->from_wildcard && !again->from_wildcard)
		*first = *again;
	else if (first->format && !again->from_wildcard)
		g_message("%s is given twice; only the first counts, with its --filter",
			  first->name);
	return true;
}

/* The name is spelled so that -e would take it again. */
static void name_event(struct parser *parser, const struct request *request, const char *head,
		       struct event *event)
{
	const struct event_spec *spec = request->spec;

	event->modifiers = "";
	if (request->name) {
		event->name = keep(parser, g_strdup(request->name));
		return;
	}
	event->name = keep(parser, spec->terms ? g_strdup_printf("%s/%s/", head, spec->terms)
					       : g_strdup(head));
	if (spec->modifiers)
		event->modifiers =
			keep(parser, g_strconcat(spec->terms ? "" : ":", spec->modifiers, NULL));
}

static bool add(struct parser *parser, const struct request *request, const char *head,
		struct event event, GError **error)
{
	const char *label;
	void *place;

	name_event(parser, request, head, &event);
	label = keep(parser, g_strconcat(event.name, event.modifiers, NULL));
	if (g_hash_table_lookup_extended(parser->places, label, NULL, &place))
		return merge(&g_array_index(parser->events, struct event, GPOINTER_TO_UINT(place)),
			     &event, error);
	if (parser->events->len == EVENTS_MAX)
		return option_error(error, "with '%s' there are more than %d events",
				    request->spec->text, EVENTS_MAX);
	g_hash_table_insert(parser->places, (char *)label, GUINT_TO_POINTER(parser->events->len));
	g_array_append_val(parser->events, event);
	return true;
}

static bool check_no_terms(const struct request *request, GError **error)
{
	if (!request->terms->len)
		return true;
	option_error(error, "unknown term '%s'; it takes name, period and freq",
		     g_array_index(request->terms, struct term, 0).name);
	return name_in_error(request->spec, error);
}

static bool add_plain(struct parser *parser, const struct request *request, const char *head,
		      GError **error)
{
	return check_no_terms(request, error) && add(parser, request, head, request->event, error);
}

static bool add_tracepoint(struct parser *parser, const struct request *request, const char *name,
			   GError **error)
{
	struct event event = request->event;
	char *format = tracepoints_read_format(parser->tracepoints, name, &event.config);

	/* Another program's probe may have gone since it was listed. */
	if (!format && errno == ENOENT && event.from_wildcard)
		return true;
	if (!format)
		return errno_error(error, errno, "cannot read the format of %s in tracefs: %s",
				   name, g_strerror(errno));
	event.type = PERF_TYPE_TRACEPOINT;
	event.format = keep(parser, format);
	return add(parser, request, name, event, error);
}

static bool refuse_tracepoint(struct parser *parser, const char *name, GError **error)
{
	g_autofree char *nearest = tracepoints_nearest(parser->tracepoints, name);

	if (nearest)
		return generic_refuse(name, nearest, error);
	return option_error(error, "no tracepoint matches '%s'; choose one of those in ktop --list",
			    name);
}

static bool add_tracepoints(struct parser *parser, struct request *request, const char *pattern,
			    GError **error)
{
	g_auto(GStrv) names = NULL;

	if (!check_no_terms(request, error))
		return false;
	if (!tracepoints_of(parser, error)) {
		g_prefix_error(error, "cannot look up %s: ", pattern);
		return false;
	}
	names = tracepoints_match(parser->tracepoints, pattern);
	request->event.from_wildcard = tracepoints_is_glob(pattern);
	if (!names[0])
		return refuse_tracepoint(parser, pattern, error);
	if (names[1] && !request->event.from_wildcard)
		return option_error(error, "the event '%s' could be %s or %s", pattern, names[0],
				    names[1]);
	for (char **name = names; *name; name++)
		if (!add_tracepoint(parser, request, *name, error))
			return false;
	return true;
}

static bool add_of_pmu(struct parser *parser, const struct request *request, const struct pmu *pmu,
		       const char *head, GError **error)
{
	struct event event = request->event;

	if (!pmu_configure(pmu, request->terms, &event, error))
		return name_in_error(request->spec, error);
	/* Its samples could not be read without a format. */
	if (event.type == PERF_TYPE_TRACEPOINT) {
		option_error(error, "name a tracepoint as subsystem:name");
		return name_in_error(request->spec, error);
	}
	return add(parser, request, head, event, error);
}

static GPtrArray *find_owners(struct parser *parser, const char *alias)
{
	const GPtrArray *pmus = pmus_of(parser);
	GPtrArray *owners = g_ptr_array_new();

	for (unsigned int i = 0; i < pmus->len; i++)
		if (pmu_find_alias(pmus->pdata[i], alias))
			g_ptr_array_add(owners, pmus->pdata[i]);
	return owners;
}

/* A name that several PMUs have is an event on each. If `qualified`, it shows as PMU/NAME/. */
static bool add_alias(struct parser *parser, const struct request *bare, const GPtrArray *owners,
		      bool qualified, GError **error)
{
	struct term term = { .name = g_strdup(bare->spec->head) };

	g_array_append_val(bare->terms, term);
	for (unsigned int i = 0; i < owners->len; i++) {
		const struct pmu *pmu = owners->pdata[i];
		const char *alias = pmu_find_alias(pmu, term.name) ?: term.name;
		struct event_spec spec = *bare->spec;
		g_autofree char *terms = g_strjoin(",", alias, spec.terms, NULL);
		struct request request = *bare;

		request.spec = &spec;
		if (qualified)
			spec.terms = terms;
		if (!add_of_pmu(parser, &request, pmu, qualified ? pmu->name : alias, error))
			return false;
	}
	return true;
}

static bool refuse_word(struct parser *parser, const char *word, GError **error)
{
	const GPtrArray *pmus = pmus_of(parser);
	const char *nearest = generic_nearest(word);
	g_autofree char *tracepoint = NULL;

	for (unsigned int i = 0; !nearest && i < pmus->len; i++) {
		const struct pmu *pmu = pmus->pdata[i];

		nearest = spelling_nearest(word, (const char *const *)pmu->aliases);
	}
	if (!nearest && tracepoints_of(parser, NULL))
		tracepoint = tracepoints_nearest(parser->tracepoints, word);
	nearest = nearest ?: tracepoint ?: spelling_nearest(word, vendor_events_names());
	if (!nearest && strchr(word, '.'))
		return option_error(
			error, "unknown event '%s'; %s", word,
			vendor_events_failure()
				?: "libpfm4 has no such name for this CPU: see ktop --list vendor");
	return generic_refuse(word, nearest, error);
}

static bool is_vendor_event(const char *name)
{
	g_autoptr(GArray) found = vendor_events_find(name);

	return found->len;
}

/* With no PMU in sysfs, as in most virtual machines, the kernel is left to refuse it. */
static bool add_vendor_event(struct parser *parser, const struct request *request, GError **error)
{
	const GPtrArray *pmus = pmus_of(parser);
	const char *name = request->spec->head;
	g_autoptr(GArray) found = vendor_events_find(name);
	const struct vendor_event *vendor = &g_array_index(found, struct vendor_event, 0);
	g_autoptr(GPtrArray) owners = g_ptr_array_new();
	struct request plain = *request;

	for (unsigned int i = 0; i < pmus->len; i++)
		if (pmu_find_vendor_event(pmus->pdata[i], name, &plain.event))
			g_ptr_array_add(owners, pmus->pdata[i]);
	if (owners->len)
		return add_alias(parser, request, owners, pmus_count_cores(pmus) > 1, error);
	plain.event.type = vendor->type;
	plain.event.config = vendor->config;
	plain.event.config1 = vendor->config1;
	return add_plain(parser, &plain, name, error);
}

/* What was taken for modifiers may be the name of a tracepoint, as in probe:up. */
static bool names_lookalike(struct parser *parser, const struct event_spec *spec)
{
	g_autofree char *name = g_strconcat(spec->head, ":", spec->modifiers, NULL);
	g_autofree char *format = NULL;
	uint64_t id;

	if (spec->modifiers && tracepoints_of(parser, NULL))
		format = tracepoints_read_format(parser->tracepoints, name, &id);
	return format;
}

static bool add_lookalike(struct parser *parser, const struct request *request, GError **error)
{
	struct event_spec spec = *request->spec;
	struct request whole = { &spec, request->terms, .event.offset = spec.offset };
	g_autofree char *name = g_strconcat(spec.head, ":", spec.modifiers, NULL);

	spec.modifiers = NULL;
	return event_modify(&whole.event, "", name, error) &&
	       add_tracepoint(parser, &whole, name, error);
}

/* A word that is neither generic nor raw is a PMU, an alias or a vendor's name. */
static bool add_word(struct parser *parser, const struct request *request, GError **error)
{
	const struct event_spec *spec = request->spec;
	const struct pmu *pmu = spec->terms ? pmus_find(pmus_of(parser), spec->head, NULL) : NULL;
	g_autoptr(GPtrArray) owners = find_owners(parser, spec->head);

	if (pmu)
		return add_of_pmu(parser, request, pmu, pmu->name, error);
	if (owners->len)
		return add_alias(parser, request, owners, owners->len > 1, error);
	if (!spec->terms && names_lookalike(parser, spec))
		return add_lookalike(parser, request, error);
	if (is_vendor_event(spec->head))
		return add_vendor_event(parser, request, error);
	if (!spec->terms)
		return refuse_word(parser, spec->head, error);
	if (!request->terms->len && generic_nearest(spec->head))
		return refuse_word(parser, spec->head, error);
	pmus_find(pmus_of(parser), spec->head, error);
	return name_in_error(spec, error);
}

static bool add_request(struct parser *parser, struct request *request, GError **error)
{
	const struct event_spec *spec = request->spec;
	struct event *event = &request->event;
	g_autoptr(GError) refusal = NULL;

	if (!terms_take_common(request->terms, event, &request->name, error))
		return name_in_error(spec, error);
	/* In sched:peek, what looks like modifiers is the name. */
	if (!event_modify(event, spec->modifiers ?: "", spec->text, &refusal)) {
		if (!spec->terms && !strchr(spec->head, ':') && !generic_find(spec->head, event) &&
		    names_lookalike(parser, spec) && add_lookalike(parser, request, NULL))
			return true;
		g_propagate_error(error, g_steal_pointer(&refusal));
		return false;
	}
	if (generic_find(spec->head, event)) {
		event->generic = true;
		return add_plain(parser, request, event->name, error);
	}
	if (terms_read_raw(spec->head, &event->config)) {
		event->type = PERF_TYPE_RAW;
		return add_plain(parser, request, spec->head, error);
	}
	if (breakpoint_starts(spec->head))
		return breakpoint_parse(event, spec->head, error)
			       ? add_plain(parser, request, spec->head, error)
			       : name_in_error(spec, error);
	if (strchr(spec->head, ':'))
		return add_tracepoints(parser, request, spec->head, error);
	return add_word(parser, request, error);
}

static bool add_specs(struct parser *parser, const char *text, GError **error)
{
	g_autoptr(GArray) specs = event_specs_split(text, error);
	bool added = specs;

	for (unsigned int i = 0; added && i < specs->len; i++) {
		const struct event_spec *spec = &g_array_index(specs, struct event_spec, i);
		g_autoptr(GArray) terms = terms_split(spec->terms ?: "");
		struct request request = { spec, terms, .event.offset = spec->offset };

		added = add_request(parser, &request, error);
		g_free(request.name);
	}
	return added &&
	       (parser->events->len || option_error(error, "no tracepoint matches '%s'", text));
}

struct event_list *event_list_parse(const char *text, const struct kernel *kernel, GError **error)
{
	struct event_list *list = g_new0(struct event_list, 1);
	g_autoptr(GHashTable) places = g_hash_table_new(g_str_hash, g_str_equal);
	struct parser parser = {
		.kernel = kernel,
		.list = list,
		.events = g_array_new(false, false, sizeof(struct event)),
		.places = places,
	};
	bool parsed;

	list->strings = g_string_chunk_new(4096);
	parsed = add_specs(&parser, text, error);
	tracepoints_close(parser.tracepoints);
	list->count = parser.events->len;
	list->events = (struct event *)g_array_free(parser.events, false);
	if (!parsed)
		g_clear_pointer(&list, event_list_free);
	return list;
}

void event_list_free(struct event_list *list)
{
	if (!list)
		return;
	g_clear_pointer(&list->pmus, g_ptr_array_unref);
	g_string_chunk_free(list->strings);
	g_free(list->events);
	g_free(list);
}
