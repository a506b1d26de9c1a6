#include "mmap_ring/perf_data/tracing_data.h"

#define MAGIC "\x17\x08\x44tracing"
#define ID_LINE "\nID: "

/* The largest in a kernel is about 20 KB. */
#define FORMAT_SIZE_MAX (1 << 20)

static void skip_named_file(struct cursor *data)
{
	cursor_string(data);
	cursor_take(data, cursor_unsigned(data, sizeof(uint64_t)));
}

static void take_system(GHashTable *by_id, struct cursor *data)
{
	for (uint32_t left = cursor_unsigned(data, sizeof(left)); left && !data->failed; left--) {
		uint64_t size = cursor_unsigned(data, sizeof(size));
		const uint8_t *bytes = cursor_take(data, size);
		char *text = g_strndup((const char *)bytes, MIN(size, FORMAT_SIZE_MAX));
		const char *line = text && size <= FORMAT_SIZE_MAX ? strstr(text, ID_LINE) : NULL;
		uint16_t id = line ? strtoul(line + strlen(ID_LINE), NULL, 10) : 0;

		if (id && !g_hash_table_contains(by_id, GUINT_TO_POINTER(id)))
			g_hash_table_insert(by_id, GUINT_TO_POINTER(id), text);
		else
			g_free(text);
	}
}

void tracing_data_read_formats(GHashTable *by_id, struct cursor *data)
{
	const uint8_t *magic = cursor_take(data, strlen(MAGIC));

	if (!magic || memcmp(magic, MAGIC, strlen(MAGIC)))
		return;
	cursor_string(data);			 /* the version */
	cursor_take(data, 2 + sizeof(uint32_t)); /* byte order, and sizes of a long and a page */
	skip_named_file(data);			 /* header_page */
	skip_named_file(data);			 /* header_event */
	take_system(by_id, data);		 /* ftrace's own, without a name */
	for (uint32_t left = cursor_unsigned(data, sizeof(left)); left && !data->failed; left--) {
		cursor_string(data);
		take_system(by_id, data);
	}
}
