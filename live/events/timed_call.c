/*
 * Decodes the calls of --latency: each is the hit of its entry, with a duration. Its keys are those
 * of the entry.
 */
#include "live/events/timed_call.h"

#include "live/events/syscall_arguments.h"
#include "live/events/tracepoint/print_fields.h"
#include "live/events/tracepoint/tracepoint.h"

/* The longest durations of one process and set of values in a slice, the shortest first. */
struct longest {
	uint64_t durations[SLOWEST_CALLS];
};

struct call_decoder {
	void *entry; /* the state of the tracepoint decoder */
	const char **keys;
	atomic_bool is_argument[FORMAT_FIELDS_MAX];

	GHashTable *syscalls; /* the display's, for syscall_arguments_print() */

	/* The collector's. */
	uint64_t slice_start;
	struct index_map indexes; /* into `longest` */
	GArray *longest;
	GByteArray *bytes;
	uint8_t arguments[VALUES_BYTES_MAX];
};

static void *calls_open(const struct sampled_event *event, const struct settings *settings,
			void **shared, GError **error)
{
	struct call_decoder *decoder = g_new0(struct call_decoder, 1);
	const struct event_format *format;
	const char *const *keys;

	decoder->entry = tracepoint_decoder.open(event, settings, shared, error);
	decoder->longest = g_array_new(false, true, sizeof(struct longest));
	decoder->bytes = g_byte_array_new();
	decoder->syscalls = syscall_arguments_new();
	format = tracepoint_format(decoder->entry);
	keys = tracepoint_decoder.keys(decoder->entry);
	decoder->keys = g_new0(const char *, format->field_count + 1);
	for (unsigned int i = 0; i < format->field_count; i++) {
		bool names_call = format->fields[i].kind == FIELD_TASK_SYSCALL;

		decoder->keys[i] = names_call ? KEY_SYSCALL : keys[i];
		decoder->is_argument[i] = !field_is_code(&format->fields[i]);
	}
	return decoder;
}

static void calls_close(void *state)
{
	struct call_decoder *decoder = state;

	tracepoint_decoder.close(decoder->entry);
	index_map_clear(&decoder->indexes);
	g_array_unref(decoder->longest);
	g_byte_array_unref(decoder->bytes);
	g_hash_table_unref(decoder->syscalls);
	g_free(decoder->keys);
	g_free(decoder);
}

static void calls_release_shared(void *shared)
{
	tracepoint_decoder.release_shared(shared);
}

/* Whether the call is among the slowest of its kind so far. One that was parked for long may be. */
static bool is_slow(struct call_decoder *decoder, const struct sample_ctx *ctx,
		    const struct payload *values)
{
	uint64_t start = ctx->draft->slice->start, duration = ctx->record->sample.latency;
	uint64_t *durations;
	uint32_t *index;
	size_t place = 0;

	if (start < decoder->slice_start)
		return true;
	if (start > decoder->slice_start) {
		decoder->slice_start = start;
		index_map_reset(&decoder->indexes);
		g_array_set_size(decoder->longest, 0);
	}
	index = index_map_at(&decoder->indexes,
			     (uint64_t)ctx->record->pid << 32 | payload_hash(values));
	if (*index == INDEX_NONE) {
		*index = decoder->longest->len;
		g_array_set_size(decoder->longest, *index + 1);
	}
	durations = g_array_index(decoder->longest, struct longest, *index).durations;
	if (duration <= durations[0])
		return false;
	for (; place + 1 < SLOWEST_CALLS && durations[place + 1] < duration; place++)
		durations[place] = durations[place + 1];
	durations[place] = duration;
	return true;
}

static void calls_take(void *state, const struct sample_ctx *ctx)
{
	const struct sample_record *sample = &ctx->record->sample;
	bool has_returned = sample->weight;
	struct timed_call call = { .bucket = has_returned ? bucket_of(sample->latency) : 0 };
	struct call_decoder *decoder = state;
	GByteArray *bytes = g_byte_array_set_size(decoder->bytes, 0);
	struct payload payload, arguments = { .bytes = decoder->arguments };

	tracepoint_pack(decoder->entry, ctx, &payload);
	if (!has_returned || is_slow(decoder, ctx, &payload)) {
		call.start = ctx->record->time - sample->latency;
		call.duration = has_returned ? sample->latency : 0;
		field_values_pack(tracepoint_format(decoder->entry), decoder->is_argument, ctx,
				  &arguments, decoder->arguments);
	}
	/* The kernel gives a probe's record less than two pages, so both sizes fit. */
	call.values_size = payload.size;
	call.arguments_size = arguments.size;
	g_byte_array_append(bytes, payload.bytes, payload.size);
	g_byte_array_append(bytes, arguments.bytes, arguments.size);
	g_byte_array_append(bytes, (const uint8_t *)&call, sizeof(call));
	payload.bytes = bytes->data;
	payload.size = bytes->len;
	sample_add_entry(ctx, &payload, ctx->stack, sample->weight);
}

static const char *const *calls_keys(void *state)
{
	return ((struct call_decoder *)state)->keys;
}

static const char *key_of_entry(const struct call_decoder *decoder, const char *key)
{
	size_t i = 0;

	while (strcmp(decoder->keys[i], key))
		i++;
	return tracepoint_decoder.keys(decoder->entry)[i];
}

static void calls_keep(void *state, const char *key)
{
	const struct call_decoder *decoder = state;

	tracepoint_decoder.keep(decoder->entry, key_of_entry(decoder, key));
}

static char *calls_value(void *state, const struct payload *payload, const char *key,
			 struct symbol_cache *cache)
{
	const struct call_decoder *decoder = state;
	struct payload values = *payload;

	values.size = timed_call_of(payload).values_size;
	return tracepoint_decoder.value(decoder->entry, &values, key_of_entry(decoder, key), cache);
}

/* Tracefs knows only the native calls, whose arguments may differ from a 32-bit task's. */
static void print_syscall(GString *text, const struct call_decoder *decoder,
			  const struct tracepoint_hit *hit)
{
	int number = format_find(hit->format, "id"), index = format_find(hit->format, "args");
	const struct field *field = &hit->format->fields[index];
	const struct field_value *value = &hit->values[index];
	uint64_t registers[SYSCALL_REGISTERS];
	g_autofree char *name = NULL;

	print_field(text, hit, number);
	if (value->state != VALUE_KEPT || value->size < SYSCALL_REGISTERS * field->element_size)
		return;
	for (unsigned int i = 0; i < SYSCALL_REGISTERS; i++)
		registers[i] = field_value_number(value, field, i * field->element_size);
	if (hit->values[number].abi == SYSCALL_NATIVE)
		name = g_strdup(text->str);
	syscall_arguments_print(text, decoder->syscalls, name, registers);
}

static char *calls_describe(void *state, const struct payload *payload, struct symbol_cache *cache)
{
	const struct call_decoder *decoder = state;
	const struct event_format *format = tracepoint_format(decoder->entry);
	const struct timed_call call = timed_call_of(payload);
	struct field_value values[FORMAT_FIELDS_MAX];
	const struct tracepoint_hit hit = { format, values, cache, NULL };
	g_autoptr(GString) value = g_string_new(NULL);
	GString *text = g_string_new(NULL);

	field_values_unpack(format,
			    &(struct payload){ .bytes = payload->bytes + call.values_size,
					       .size = call.arguments_size },
			    values);
	if (g_strv_contains(decoder->keys, KEY_SYSCALL) && !format->of_probe)
		print_syscall(text, decoder, &hit);
	for (unsigned int i = 0; format->of_probe && i < format->field_count; i++) {
		if (!decoder->is_argument[i])
			continue;
		print_field(g_string_truncate(value, 0), &hit, i);
		g_string_append_printf(text, "%s%s=%s", text->len ? " " : "",
				       format->fields[i].name, value->str);
	}
	return g_string_free(text, false);
}

const struct event_decoder_ops calls_decoder = {
	.open = calls_open,
	.close = calls_close,
	.release_shared = calls_release_shared,
	.take = calls_take,
	.keys = calls_keys,
	.keep = calls_keep,
	.value = calls_value,
	.describe = calls_describe,
};
