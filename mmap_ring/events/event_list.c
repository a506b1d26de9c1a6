#include "mmap_ring/events/event_list.h"

#include <errno.h>

#include "config/spelling.h"
#include "config/values/value.h"
#include "mmap_ring/events/breakpoint.h"
#include "mmap_ring/events/generic.h"
#include "mmap_ring/events/item.h"
#include "mmap_ring/events/pmu.h"
#include "mmap_ring/events/terms.h"
#include "mmap_ring/events/tracepoints.h"
#include "mmap_ring/sampled_event.h"

/* Sysfs and tracefs are read on first need, so that `cycles` costs neither. */
struct parser {
	const struct kernel *kernel;
	struct event_list *list;
	struct tracepoints *tracepoints;
	GArray *events;
	GHashTable *places; /* in `events`, from the name with its modifiers */
};

/* An item on its way to being one or more events. */
struct request {
	const struct item *item;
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

static bool blame(const struct item *item, GError **error)
{
	g_prefix_error(error, "bad event '%s': ", item->text);
	return false;
}

static bool is_same(const struct event *a, const struct event *b)
{
	return a->type == b->type && a->config == b->config && a->config1 == b->config1 &&
	       a->config2 == b->config2 && a->bp_type == b->bp_type && a->user == b->user &&
	       a->kernel == b->kernel && a->period == b->period && a->frequency == b->frequency;
}

/* Where it stood decides its filter, so an event that is spelled out beats one from a wildcard. */
static bool merge(struct event *first, const struct event *again, GError **error)
{
	if (!is_same(first, again))
		return value_refuse(error, "two different events are named '%s'", first->name);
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
	const struct item *item = request->item;

	event->modifiers = "";
	if (request->name) {
		event->name = keep(parser, g_strdup(request->name));
		return;
	}
	event->name = keep(parser, item->terms ? g_strdup_printf("%s/%s/", head, item->terms)
					       : g_strdup(head));
	if (item->modifiers)
		event->modifiers =
			keep(parser, g_strconcat(item->terms ? "" : ":", item->modifiers, NULL));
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
		return value_refuse(error, "with '%s' there are more than %d events",
				    request->item->text, EVENTS_MAX);
	g_hash_table_insert(parser->places, (char *)label, GUINT_TO_POINTER(parser->events->len));
	g_array_append_val(parser->events, event);
	return true;
}

static bool check_no_terms(const struct request *request, GError **error)
{
	if (!request->terms->len)
		return true;
	value_refuse(error, "unknown term '%s'; it takes name, period and freq",
		     g_array_index(request->terms, struct term, 0).name);
	return blame(request->item, error);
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
		return kernel_fail(error, errno, "cannot read the format of %s in tracefs: %s",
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
	return value_refuse(error, "no tracepoint matches '%s'; choose one of those in ktop --list",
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
		return value_refuse(error, "the event '%s' could be %s or %s", pattern, names[0],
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
		return blame(request->item, error);
	/* Its samples could not be read without a format. */
	if (event.type == PERF_TYPE_TRACEPOINT) {
		value_refuse(error, "name a tracepoint as subsystem:name");
		return blame(request->item, error);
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

/* An alias that several PMUs have, as on a hybrid CPU, is an event on each. */
static bool add_alias(struct parser *parser, const struct request *bare, const GPtrArray *owners,
		      GError **error)
{
	struct term term = { .name = g_strdup(bare->item->head) };

	g_array_append_val(bare->terms, term);
	for (unsigned int i = 0; i < owners->len; i++) {
		const struct pmu *pmu = owners->pdata[i];
		const char *alias = pmu_find_alias(pmu, term.name);
		struct item item = *bare->item;
		g_autofree char *terms = g_strjoin(",", alias, item.terms, NULL);
		struct request request = *bare;

		request.item = &item;
		if (owners->len > 1)
			item.terms = terms;
		if (!add_of_pmu(parser, &request, pmu, owners->len > 1 ? pmu->name : alias, error))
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
	return generic_refuse(word, nearest ?: tracepoint, error);
}

/* What was taken for modifiers may be the name of a tracepoint, as in probe:up. */
static bool add_lookalike(struct parser *parser, const struct request *request, GError **error)
{
	struct item item = *request->item;
	struct request whole = { &item, request->terms, .event.offset = item.offset };
	g_autofree char *name = g_strconcat(item.head, ":", item.modifiers, NULL);
	g_autofree char *format = NULL;
	uint64_t id;

	if (item.modifiers && tracepoints_of(parser, NULL))
		format = tracepoints_read_format(parser->tracepoints, name, &id);
	if (!format)
		return refuse_word(parser, item.head, error);
	item.modifiers = NULL;
	return event_modify(&whole.event, "", name, error) &&
	       add_tracepoint(parser, &whole, name, error);
}

/* A word that is neither generic nor raw is a PMU or an alias. */
static bool add_word(struct parser *parser, const struct request *request, GError **error)
{
	const struct item *item = request->item;
	const struct pmu *pmu = item->terms ? pmus_find(pmus_of(parser), item->head, NULL) : NULL;
	g_autoptr(GPtrArray) owners = find_owners(parser, item->head);

	if (pmu)
		return add_of_pmu(parser, request, pmu, pmu->name, error);
	if (owners->len)
		return add_alias(parser, request, owners, error);
	if (!item->terms)
		return add_lookalike(parser, request, error);
	if (!request->terms->len && generic_nearest(item->head))
		return refuse_word(parser, item->head, error);
	pmus_find(pmus_of(parser), item->head, error);
	return blame(item, error);
}

static bool add_request(struct parser *parser, struct request *request, GError **error)
{
	const struct item *item = request->item;
	struct event *event = &request->event;
	g_autoptr(GError) refusal = NULL;

	if (!terms_take_common(request->terms, event, &request->name, error))
		return blame(item, error);
	/* In sched:peek, what looks like modifiers is the name. */
	if (!event_modify(event, item->modifiers ?: "", item->text, &refusal)) {
		if (!item->terms && !strchr(item->head, ':') && !generic_find(item->head, event) &&
		    add_lookalike(parser, request, NULL))
			return true;
		g_propagate_error(error, g_steal_pointer(&refusal));
		return false;
	}
	if (generic_find(item->head, event)) {
		event->generic = true;
		return add_plain(parser, request, event->name, error);
	}
	if (terms_read_raw(item->head, &event->config)) {
		event->type = PERF_TYPE_RAW;
		return add_plain(parser, request, item->head, error);
	}
	if (breakpoint_starts(item->head))
		return breakpoint_parse(event, item->head, error)
			       ? add_plain(parser, request, item->head, error)
			       : blame(item, error);
	if (strchr(item->head, ':'))
		return add_tracepoints(parser, request, item->head, error);
	return add_word(parser, request, error);
}

static bool add_items(struct parser *parser, const char *text, GError **error)
{
	g_autoptr(GArray) items = items_split(text, error);
	bool added = items;

	for (unsigned int i = 0; added && i < items->len; i++) {
		const struct item *item = &g_array_index(items, struct item, i);
		g_autoptr(GArray) terms = terms_split(item->terms ?: "");
		struct request request = { item, terms, .event.offset = item->offset };

		added = add_request(parser, &request, error);
		g_free(request.name);
	}
	return added &&
	       (parser->events->len || value_refuse(error, "no tracepoint matches '%s'", text));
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
	parsed = add_items(&parser, text, error);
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
