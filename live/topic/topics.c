#include "live/topic/topics.h"

#include "config/base/spelling.h"
#include "config/parse/option_values.h"
#include "config/parse/unsupported_sort_keys.h"

struct topic {
	const struct topic_class *class; /* NULL for an event without one */
	void *state;
	enum topic_kind kind;
	char *event_name;
	struct event_parts parts;
};

/* Each is in a file or folder of its own name. */
extern const struct topic_class tracepoint_topic;
extern const struct topic_class branches_topic;
extern const struct topic_class memory_topic;
extern const struct topic_class waits_topic;
extern const struct topic_class labels_topic;

static const struct topic_class *const classes[] = {
	[TOPIC_TRACEPOINT] = &tracepoint_topic,
	[TOPIC_BRANCHES] = &branches_topic,
	[TOPIC_MEMORY] = &memory_topic,
	[TOPIC_WAITS] = &waits_topic,
};

struct topics {
	void *shared[G_N_ELEMENTS(classes)];
	bool has_waits;
	unsigned int count;
	struct topic of[]; /* by event */
};

const char *const *topics_keys(const struct topics *topics, unsigned int event)
{
	static const char *const none[] = { NULL };
	const struct topic *topic =
		topics && event < topics->count ? &topics->of[topics->of[event].parts.first] : NULL;

	return topic && topic->class ? topic->class->keys(topic->state) : none;
}

/* What follows "field.", "sched_switch." or "sched:sched_switch."; NULL without such a start. */
static const char *field_name_in(const struct topic *topic, const char *key)
{
	const char *colon = strchr(topic->event_name, ':');
	const char *const owners[] = { "field", topic->event_name, colon ? colon + 1 : NULL, NULL };

	for (const char *const *owner = owners; *owner; owner++)
		if (g_str_has_prefix(key, *owner) && key[strlen(*owner)] == '.')
			return key + strlen(*owner) + 1;
	return NULL;
}

/* The key as the event's topic spells it, or NULL if that lacks it. */
static const char *find_key(const struct topics *topics, unsigned int event, const char *key)
{
	const char *const *keys = topics_keys(topics, event);
	const char *field =
		*keys && strchr(key, '.') ? field_name_in(&topics->of[event], key) : NULL;

	for (; *keys; keys++) {
		size_t prefix =
			field && g_str_has_prefix(*keys, FIELD_PREFIX) ? strlen(FIELD_PREFIX) : 0;

		if (!strcmp(*keys + prefix, field ?: key))
			return *keys;
	}
	return NULL;
}

static bool check_key(const struct topics *topics, const char *key, GError **error)
{
	g_autoptr(GPtrArray) known = g_ptr_array_new_null_terminated(0, NULL, true);
	const char *advice = unsupported_sort_key_advice(key);
	g_autofree char *own = NULL;
	const char *nearest;

	for (enum sort_key fixed = 0; fixed < SORT_PAYLOAD; fixed++)
		g_ptr_array_add(known, (char *)sort_keys[fixed].name);
	for (unsigned int event = 0; event < topics->count; event++) {
		if (find_key(topics, event, key))
			return true;
		for (const char *const *name = topics_keys(topics, event); *name; name++)
			g_ptr_array_add(known, (char *)*name);
	}
	nearest = spelling_nearest(key, (const char **)known->pdata);
	if (advice)
		return option_error(error, "no sort key '%s' here; %s", key, advice);
	if (nearest)
		return option_error(error, "unknown sort key '%s'; did you mean %s?", key, nearest);
	own = g_strjoinv(", ", (char **)topics_keys(topics, 0));
	return option_error(error, "unknown sort key '%s'; ktop -h lists the usual ones%s%s", key,
			    *own ? ", and this event adds " : "", own);
}

/* Only now is the count known, and the command has not started yet. */
static bool check_count(unsigned int count, const struct settings *settings, GError **error)
{
	const char *symbol = settings->annotate.symbol;

	if (count == 1 || !settings->output.batch ||
	    (!symbol && settings->output.format != FORMAT_HTML))
		return true;
	return option_error(error, "%s shows one event, and there are %u; keep one -e or --probe",
			    symbol ? "--sym-annotate" : "html", count);
}

static bool open_all(struct topics *topics, const struct sampled_event *events, unsigned int count,
		     const struct settings *settings, GError **error)
{
	const struct sort_order *sort = &settings->rows.sort;

	for (; topics->count < count; topics->count++) {
		const struct sampled_event *event = &events[topics->count];
		struct topic topic = { event->labels ? &labels_topic : classes[event->topic], NULL,
				       .kind = event->topic };

		if (topic.class && topic.class->open &&
		    !(topic.state = topic.class->open(event, settings,
						      &topics->shared[event->topic], error)))
			return false;
		topic.parts = (struct event_parts){
			.first = event->is_sum ? event->parts[0] : topics->count,
			.second = event->is_sum ? event->parts[1] : topics->count,
			.has_waits = event->is_sum || event->topic == TOPIC_WAITS,
			.resolved = event->labels,
			.sees_all_time = event->modes.user && event->modes.kernel,
			.unsampled = event->unit,
		};
		topic.event_name = g_strdup(event->name);
		topics->has_waits |= topic.parts.has_waits;
		topics->of[topics->count] = topic;
	}
	for (size_t i = 0; i < SORT_PAYLOAD_KEYS_MAX; i++)
		if (sort->payloads[i] && !check_key(topics, sort->payloads[i], error))
			return false;
	topics_keep(topics, sort);
	return true;
}

struct topics *topics_open(const struct sampled_event *events, unsigned int count,
			   const struct settings *settings, GError **error)
{
	struct topics *topics = g_malloc0(sizeof(*topics) + count * sizeof(topics->of[0]));

	if (!check_count(count, settings, error) ||
	    !open_all(topics, events, count, settings, error))
		g_clear_pointer(&topics, topics_close);
	return topics;
}

void topics_close(struct topics *topics)
{
	if (!topics)
		return;
	for (unsigned int event = 0; event < topics->count; event++) {
		if (topics->of[event].class && topics->of[event].class->close)
			topics->of[event].class->close(topics->of[event].state);
		g_free(topics->of[event].event_name);
	}
	for (size_t kind = 0; kind < G_N_ELEMENTS(classes); kind++)
		if (classes[kind] && topics->shared[kind] && classes[kind]->release_shared)
			classes[kind]->release_shared(topics->shared[kind]);
	g_free(topics);
}

void topics_take(const struct topics *topics, const struct sample_ctx *ctx)
{
	const struct topic *topic = topics ? &topics->of[ctx->record->event] : NULL;

	if (topic && topic->class)
		topic->class->take(topic->state, ctx);
	else
		sample_add_entry(ctx, NULL, ctx->stack, ctx->record->sample.weight);
}

struct event_parts topics_parts(const struct topics *topics, unsigned int event)
{
	return topics ? topics->of[event].parts
		      : (struct event_parts){ .first = event, .second = event };
}

bool topics_samples_idle_loop(const struct topics *topics, unsigned int event)
{
	return !topics || topics->of[event].kind != TOPIC_TRACEPOINT;
}

void topics_keep(const struct topics *topics, const struct sort_order *sort)
{
	for (size_t i = 0; topics && i < SORT_PAYLOAD_KEYS_MAX; i++) {
		for (unsigned int event = 0; sort->payloads[i] && event < topics->count; event++) {
			const struct topic *topic = &topics->of[event];
			const char *key = find_key(topics, event, sort->payloads[i]);

			if (key && topic->class && topic->class->keep)
				topic->class->keep(topic->state, key);
		}
	}
}

char *topics_value(const struct topics *topics, const struct payload *payload, const char *key,
		   struct symbol_cache *cache)
{
	const struct topic *topic = topics ? &topics->of[payload->event] : NULL;
	bool running =
		topic && topics->has_waits && (!strcmp(key, "state") || !strcmp(key, "wait"));
	char *value = NULL;

	if (topic && topic->class && (key = find_key(topics, payload->event, key)))
		value = topic->class->value(topic->state, payload, key, cache);
	return value ?: g_ref_string_new_intern(running ? "running" : NAME_NO_VALUE);
}
