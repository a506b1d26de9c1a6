/* Decodes tracepoints and probes: each field is a sort key, and so is the whole printed event. */
#include "live/events/tracepoint/tracepoint.h"

#include "config/parse/option_values.h"
#include "live/events/tracepoint/print_fields.h"

#define KEY_TRACE "trace"

/* Shared by all of a run's tracepoints. */
struct scratch {
	uint8_t buffer[VALUES_BYTES_MAX]; /* the collector's */
	GString *text;			  /* the display's, like the rest */
	GHashTable *kernel_strings;
	bool live;
};

struct tracepoint {
	struct event_format *format;
	struct scratch *scratch;
	char **keys;	    /* by field, and then KEY_TRACE */
	atomic_bool kept[]; /* by field; the display sets them, and never clears them */
};

static char *key_of(const struct field *field)
{
	bool taken = !strcmp(field->name, KEY_TRACE) || value_find_sort_key(field->name, NULL) >= 0;

	return g_strconcat(taken ? FIELD_PREFIX : "", field->name, NULL);
}

static void tracepoint_keep(void *state, const char *key)
{
	struct tracepoint *tracepoint = state;

	for (unsigned int i = 0; i < tracepoint->format->field_count; i++)
		if (!strcmp(key, KEY_TRACE) || !strcmp(key, tracepoint->keys[i]))
			atomic_store_explicit(&tracepoint->kept[i], true, memory_order_relaxed);
}

static struct scratch *scratch_new(bool live)
{
	struct scratch *scratch = g_new0(struct scratch, 1);

	scratch->live = live;
	scratch->text = g_string_new(NULL);
	return scratch;
}

static void scratch_free(void *shared)
{
	struct scratch *scratch = shared;

	g_clear_pointer(&scratch->kernel_strings, g_hash_table_unref);
	g_string_free(scratch->text, true);
	g_free(scratch);
}

static void *tracepoint_open(const struct sampled_event *event, const struct settings *settings,
			     void **shared, G_GNUC_UNUSED GError **error)
{
	struct event_format *format = format_parse(event->format ?: "");
	unsigned int count = format->field_count;
	struct tracepoint *tracepoint =
		g_malloc0(sizeof(*tracepoint) + count * sizeof(atomic_bool));

	if (!*shared)
		*shared = scratch_new(!settings->input);
	tracepoint->format = format;
	tracepoint->scratch = *shared;
	tracepoint->keys = g_new0(char *, count + 2);
	for (unsigned int i = 0; i < count; i++)
		tracepoint->keys[i] = key_of(&format->fields[i]);
	tracepoint->keys[count] = g_strdup(KEY_TRACE);
	if (settings->output.trace)
		tracepoint_keep(tracepoint, KEY_TRACE);
	return tracepoint;
}

static void tracepoint_close(void *state)
{
	struct tracepoint *tracepoint = state;

	format_free(tracepoint->format);
	g_strfreev(tracepoint->keys);
	g_free(tracepoint);
}

const struct event_format *tracepoint_format(const void *state)
{
	return ((const struct tracepoint *)state)->format;
}

void tracepoint_pack(void *state, const struct sample_ctx *ctx, struct payload *payload)
{
	struct tracepoint *tracepoint = state;

	field_values_pack(tracepoint->format, tracepoint->kept, ctx, payload,
			  tracepoint->scratch->buffer);
}

static void tracepoint_take(void *state, const struct sample_ctx *ctx)
{
	struct payload payload;

	tracepoint_pack(state, ctx, &payload);
	sample_add_entry(ctx, payload.size ? &payload : NULL, ctx->stack,
			 ctx->record->sample.weight);
}

static const char *const *tracepoint_keys(void *state)
{
	return (const char *const *)((struct tracepoint *)state)->keys;
}

static char *tracepoint_value(void *state, const struct payload *payload, const char *key,
			      struct symbol_cache *cache)
{
	const struct tracepoint *tracepoint = state;
	const struct event_format *format = tracepoint->format;
	struct scratch *scratch = tracepoint->scratch;
	GString *text = g_string_truncate(scratch->text, 0);
	struct field_value values[FORMAT_FIELDS_MAX];
	const struct tracepoint_hit hit = { format, values, cache,
					    scratch->live ? &scratch->kernel_strings : NULL };
	bool whole = !strcmp(key, KEY_TRACE);

	field_values_unpack(format, payload, values);
	for (unsigned int i = 0; i < format->field_count; i++) {
		if (!whole && strcmp(key, tracepoint->keys[i]))
			continue;
		if (values[i].state == VALUE_NOT_KEPT)
			return g_ref_string_new_intern(NAME_NOT_KEPT);
		if (!whole)
			print_field(text, &hit, i);
	}
	if (whole)
		print_event(text, &hit);
	return g_ref_string_new_intern(text->str);
}

const struct event_decoder_ops tracepoint_decoder = {
	.open = tracepoint_open,
	.close = tracepoint_close,
	.release_shared = scratch_free,
	.take = tracepoint_take,
	.keys = tracepoint_keys,
	.keep = tracepoint_keep,
	.value = tracepoint_value,
};
