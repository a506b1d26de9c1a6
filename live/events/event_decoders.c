#include "live/events/event_decoders.h"

#include "config/base/errors.h"
#include "config/base/spelling.h"
#include "config/parse/unsupported_sort_keys.h"

struct event_decoder {
	const struct event_decoder_ops *ops; /* NULL for an event without one */
	void *state;
	enum decoder_kind kind;
	char *event_name;
	struct event_parts parts;
};

extern const struct event_decoder_ops tracepoint_decoder;
extern const struct event_decoder_ops branches_decoder;
extern const struct event_decoder_ops memory_decoder;
extern const struct event_decoder_ops waits_decoder;
extern const struct event_decoder_ops calls_decoder;
extern const struct event_decoder_ops labels_decoder;

static const struct event_decoder_ops *const ops_by_kind[] = {
	[DECODER_TRACEPOINT] = &tracepoint_decoder, [DECODER_BRANCHES] = &branches_decoder,
	[DECODER_MEMORY] = &memory_decoder,	    [DECODER_WAITS] = &waits_decoder,
	[DECODER_CALLS] = &calls_decoder,
};

struct event_decoders {
	void *shared[G_N_ELEMENTS(ops_by_kind)];
	bool has_waits;
	unsigned int count;
	struct event_decoder of[]; /* by event */
};

const char *const *event_decoders_keys(const struct event_decoders *decoders, unsigned int event)
{
	static const char *const none[] = { NULL };
	const struct event_decoder *decoder =
		decoders && event < decoders->count ? &decoders->of[decoders->of[event].parts.first]
						    : NULL;

	return decoder && decoder->ops ? decoder->ops->keys(decoder->state) : none;
}

/* What follows "field.", "sched_switch." or "sched:sched_switch."; NULL without such a start. */
static const char *field_name_in(const struct event_decoder *decoder, const char *key)
{
	const char *colon = strchr(decoder->event_name, ':');
	const char *const owners[] = { "field", decoder->event_name, colon ? colon + 1 : NULL,
				       NULL };

	for (const char *const *owner = owners; *owner; owner++)
		if (g_str_has_prefix(key, *owner) && key[strlen(*owner)] == '.')
			return key + strlen(*owner) + 1;
	return NULL;
}

/* The key as the event's decoder spells it, or NULL if that lacks it. */
static const char *find_key(const struct event_decoders *decoders, unsigned int event,
			    const char *key)
{
	const char *const *keys = event_decoders_keys(decoders, event);
	const char *field =
		*keys && strchr(key, '.') ? field_name_in(&decoders->of[event], key) : NULL;

	for (; *keys; keys++) {
		size_t prefix =
			field && g_str_has_prefix(*keys, FIELD_PREFIX) ? strlen(FIELD_PREFIX) : 0;

		if (!strcmp(*keys + prefix, field ?: key))
			return *keys;
	}
	return NULL;
}

static bool check_key(const struct event_decoders *decoders, const char *key, GError **error)
{
	g_autoptr(GPtrArray) known = g_ptr_array_new();
	const char *advice = unsupported_sort_key_advice(key);
	g_autofree char *own = NULL;
	const char *nearest;

	for (enum sort_key fixed = 0; fixed < SORT_PAYLOAD; fixed++)
		g_ptr_array_add(known, (char *)sort_keys[fixed].name);
	for (unsigned int event = 0; event < decoders->count; event++) {
		if (find_key(decoders, event, key))
			return true;
		for (const char *const *name = event_decoders_keys(decoders, event); *name; name++)
			g_ptr_array_add(known, (char *)*name);
	}
	g_ptr_array_add(known, NULL);
	nearest = spelling_nearest(key, (const char **)known->pdata);
	if (advice)
		return option_error(error, "no sort key '%s' here; %s", key, advice);
	if (nearest)
		return option_error(error, "unknown sort key '%s'; did you mean %s?", key, nearest);
	own = g_strjoinv(", ", (char **)event_decoders_keys(decoders, 0));
	return option_error(error, "unknown sort key '%s'; ktop -h lists the usual ones%s%s", key,
			    *own ? ", and this event adds " : "", own);
}

/* The number of events is first known here, while the command has not started yet. */
static bool check_count(unsigned int count, const struct settings *settings, GError **error)
{
	const char *symbol = settings->annotate.symbol;

	if (count == 1 || !settings->output.batch ||
	    (!symbol && !format_can(settings->output.format, FORMAT_ONE_EVENT)))
		return true;
	return option_error(error, "%s shows one event, and there are %u; keep one -e or --probe",
			    symbol ? "--sym-annotate" : format_names[settings->output.format],
			    count);
}

static bool open_all(struct event_decoders *decoders, const struct sampled_event *events,
		     unsigned int count, const struct settings *settings, GError **error)
{
	const struct sort_order *sort = &settings->rows.sort;

	for (; decoders->count < count; decoders->count++) {
		const struct sampled_event *event = &events[decoders->count];
		struct event_decoder decoder = { event->labels ? &labels_decoder
							       : ops_by_kind[event->decoder],
						 NULL, .kind = event->decoder };

		if (decoder.ops && decoder.ops->open &&
		    !(decoder.state = decoder.ops->open(event, settings,
							&decoders->shared[event->decoder], error)))
			return false;
		decoder.parts = (struct event_parts){
			.first = event->is_sum ? event->parts[0] : decoders->count,
			.second = event->is_sum ? event->parts[1] : decoders->count,
			.has_waits = event->is_sum || event->decoder == DECODER_WAITS,
			.times_calls = event->decoder == DECODER_CALLS,
			.resolved = event->labels,
			.sees_all_time = event->modes.user && event->modes.kernel,
			.unsampled = event->unit,
		};
		decoder.event_name = g_strdup(event->name);
		decoders->has_waits |= decoder.parts.has_waits;
		decoders->of[decoders->count] = decoder;
	}
	for (size_t i = 0; i < SORT_PAYLOAD_KEYS_MAX; i++)
		if (sort->payloads[i] && !check_key(decoders, sort->payloads[i], error))
			return false;
	event_decoders_keep(decoders, sort);
	return true;
}

struct event_decoders *event_decoders_open(const struct sampled_event *events, unsigned int count,
					   const struct settings *settings, GError **error)
{
	struct event_decoders *decoders =
		g_malloc0(sizeof(*decoders) + count * sizeof(decoders->of[0]));

	if (!check_count(count, settings, error) ||
	    !open_all(decoders, events, count, settings, error))
		g_clear_pointer(&decoders, event_decoders_close);
	return decoders;
}

void event_decoders_close(struct event_decoders *decoders)
{
	if (!decoders)
		return;
	for (unsigned int event = 0; event < decoders->count; event++) {
		if (decoders->of[event].ops && decoders->of[event].ops->close)
			decoders->of[event].ops->close(decoders->of[event].state);
		g_free(decoders->of[event].event_name);
	}
	for (size_t kind = 0; kind < G_N_ELEMENTS(ops_by_kind); kind++)
		if (ops_by_kind[kind] && decoders->shared[kind] &&
		    ops_by_kind[kind]->release_shared)
			ops_by_kind[kind]->release_shared(decoders->shared[kind]);
	g_free(decoders);
}

static void decode(const void *state, const struct sample_ctx *ctx)
{
	const struct event_decoders *decoders = state;
	const struct event_decoder *decoder = &decoders->of[ctx->record->event];

	if (decoder->ops)
		decoder->ops->take(decoder->state, ctx);
	else
		sample_add_entry(ctx, NULL, ctx->stack, ctx->record->sample.weight);
}

void event_decoders_attach(const struct event_decoders *decoders, struct sample_pipeline *pipeline)
{
	pipeline->decode = decode;
	pipeline->decoders = decoders;
}

struct event_parts event_decoders_parts(const struct event_decoders *decoders, unsigned int event)
{
	return decoders ? decoders->of[event].parts
			: (struct event_parts){ .first = event, .second = event };
}

bool event_decoders_samples_idle_loop(const struct event_decoders *decoders, unsigned int event)
{
	return !decoders || (decoders->of[event].kind != DECODER_TRACEPOINT &&
			     decoders->of[event].kind != DECODER_CALLS);
}

void event_decoders_keep(const struct event_decoders *decoders, const struct sort_order *sort)
{
	for (size_t i = 0; decoders && i < SORT_PAYLOAD_KEYS_MAX; i++) {
		for (unsigned int event = 0; sort->payloads[i] && event < decoders->count;
		     event++) {
			const struct event_decoder *decoder = &decoders->of[event];
			const char *key = find_key(decoders, event, sort->payloads[i]);

			if (key && decoder->ops && decoder->ops->keep)
				decoder->ops->keep(decoder->state, key);
		}
	}
}

char *event_decoders_describe(const struct event_decoders *decoders, const struct payload *payload,
			      struct symbol_cache *cache)
{
	const struct event_decoder *decoder = &decoders->of[payload->event];

	return decoder->ops->describe(decoder->state, payload, cache);
}

char *event_decoders_value(const struct event_decoders *decoders, const struct payload *payload,
			   const char *key, struct symbol_cache *cache)
{
	const struct event_decoder *decoder = decoders ? &decoders->of[payload->event] : NULL;
	bool running =
		decoder && decoders->has_waits && (!strcmp(key, "state") || !strcmp(key, "wait"));
	char *value = NULL;

	if (decoder && decoder->ops && (key = find_key(decoders, payload->event, key)))
		value = decoder->ops->value(decoder->state, payload, key, cache);
	return value ?: g_ref_string_new_intern(running ? "running" : NAME_NO_VALUE);
}
