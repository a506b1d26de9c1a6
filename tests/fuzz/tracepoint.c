/* A tracepoint's format, a NUL, and then the raw data of a sample. A recording brings both. */
#include "live/events/tracepoint/print_fields.h"
#include "tests/fuzz/support/fuzz.h"

static void print(const struct event_format *format, const struct payload *payload)
{
	g_autoptr(GString) text = g_string_new(NULL);
	struct field_value values[FORMAT_FIELDS_MAX];
	const struct tracepoint_hit hit = { format, values, NULL, NULL };

	field_values_unpack(format, payload, values);
	for (unsigned int i = 0; i < format->field_count; i++)
		print_field(text, &hit, i);
	print_event(text, &hit);
}

void fuzz_one(const uint8_t *data, size_t size)
{
	static uint8_t room[VALUES_BYTES_MAX];
	g_autofree char *text = g_strndup((const char *)data, size);
	size_t skip = MIN(strlen(text) + 1, size);
	struct record record = { .sample = { .raw = data + skip, .raw_size = size - skip } };
	struct event_format *format = format_parse(text);
	atomic_bool kept[FORMAT_FIELDS_MAX];
	struct payload payload;

	/* Naming code takes a collector, which the target for perf.data has. */
	for (unsigned int i = 0; i < format->field_count; i++) {
		struct field *field = &format->fields[i];

		kept[i] = true;
		if (field_is_code(field) || field->kind == FIELD_TASK_SYSCALL)
			field->kind = FIELD_POINTER;
	}
	field_values_pack(format, kept, &(struct sample_ctx){ .record = &record }, &payload, room);
	print(format, &payload);
	format_free(format);
}
