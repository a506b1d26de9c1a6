#include "symbols/runtime/v8/script.h"

#define SCRIPT_SOURCE 8
#define SCRIPT_NAME 16
#define SCRIPT_LINE_OFFSET 24
#define SCRIPT_COLUMN_OFFSET 32

#define FILE_LENGTH_MAX 1024
#define SOURCE_LENGTH_MAX (64 << 20)
#define LINES_MAX (2 << 20)
#define CACHE_BYTES_MAX (16 << 20)
#define OVERHEAD_BYTES 512

#define LINE_SEPARATOR 0x2028
#define PARAGRAPH_SEPARATOR 0x2029

struct line_scan {
	GArray *ends;
	uint32_t position;
	uint16_t previous;
};

static void scan_lines(void *context, const void *characters, size_t count, unsigned int width)
{
	struct line_scan *scan = context;

	for (size_t i = 0; i < count && scan->ends->len < LINES_MAX; i++, scan->position++) {
		uint16_t unit = width == 1 ? ((const uint8_t *)characters)[i]
					   : ((const uint16_t *)characters)[i];

		if (unit == '\n' && scan->previous == '\r')
			g_array_index(scan->ends, uint32_t, scan->ends->len - 1) = scan->position;
		else if (unit == '\n' || unit == '\r' || unit == LINE_SEPARATOR ||
			 unit == PARAGRAPH_SEPARATOR)
			g_array_append_val(scan->ends, scan->position);
		scan->previous = unit;
	}
}

/* V8 has such a table too, but makes it only when it needs a line itself. */
static GArray *read_line_ends(struct v8_heap *heap, uint64_t script)
{
	g_autoptr(GArray) ends = g_array_new(false, false, sizeof(uint32_t));
	uint64_t source = v8_field(heap, script, SCRIPT_SOURCE);
	struct line_scan scan = { .ends = ends };

	if (!v8_string_visit(heap, source, SOURCE_LENGTH_MAX, scan_lines, &scan) ||
	    ends->len == LINES_MAX || source != v8_field(heap, script, SCRIPT_SOURCE))
		return NULL;
	g_array_append_val(ends, scan.position);
	return g_steal_pointer(&ends);
}

/* A module's name is a URL, and code from a string may name itself with "//# sourceURL=". */
static char *read_file(struct v8_heap *heap, const struct v8_script *script)
{
	g_autofree char *name = v8_string(heap, script->name, FILE_LENGTH_MAX);
	g_autofree char *path = NULL;

	if (!name || !*name) {
		uint64_t url =
			v8_field(heap, script->address, heap->layout->release->script_source_url);

		g_free(name);
		name = v8_string(heap, url, FILE_LENGTH_MAX);
	}
	if (!name || !*name)
		return NULL;
	if (g_str_has_prefix(name, "file:///"))
		path = g_uri_unescape_segment(name + strlen("file://"), strpbrk(name, "?#"), NULL);
	return g_ref_string_new_intern(path ?: name);
}

static void script_clear(void *data)
{
	struct v8_script *script = data;

	g_clear_pointer(&script->file, g_ref_string_release);
	g_clear_pointer(&script->line_ends, g_array_unref);
}

void v8_script_unref(struct v8_script *script)
{
	if (script)
		g_rc_box_release_full(script, script_clear);
}

static void keep(struct v8_heap *heap, struct v8_script *script)
{
	size_t bytes = OVERHEAD_BYTES + (script->file ? strlen(script->file) : 0) +
		       (script->line_ends ? script->line_ends->len * sizeof(uint32_t) : 0);

	if (heap->script_bytes + bytes > CACHE_BYTES_MAX) {
		g_hash_table_remove_all(heap->scripts);
		heap->script_bytes = 0;
	}
	heap->script_bytes += bytes;
	g_hash_table_replace(heap->scripts, &script->address, g_rc_box_acquire(script));
}

struct v8_script *v8_script_read(struct v8_heap *heap, uint64_t address)
{
	struct v8_script fresh = { .address = address }, *script;

	if (!v8_is(heap, address, heap->layout->types.script))
		return NULL;
	if (!heap->scripts)
		heap->scripts = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL,
						      (GDestroyNotify)v8_script_unref);
	fresh.id = v8_field(heap, address, V8_SCRIPT_ID);
	fresh.name = v8_field(heap, address, SCRIPT_NAME);
	script = g_hash_table_lookup(heap->scripts, &address);
	if (script && script->id == fresh.id && script->name == fresh.name)
		return g_rc_box_acquire(script);

	fresh.file = read_file(heap, &fresh);
	fresh.line_offset = v8_smi(v8_field(heap, address, SCRIPT_LINE_OFFSET));
	fresh.column_offset = v8_smi(v8_field(heap, address, SCRIPT_COLUMN_OFFSET));
	fresh.line_ends = read_line_ends(heap, address);
	script = g_rc_box_dup(sizeof(fresh), &fresh);
	/* This also fails if the allowance of reads ran out on the way. */
	if (v8_field(heap, address, SCRIPT_NAME) != fresh.name ||
	    v8_field(heap, address, V8_SCRIPT_ID) != fresh.id) {
		v8_script_unref(script);
		return NULL;
	}
	keep(heap, script);
	return script;
}

/* False if the position is not in the text. */
static bool find_line(const struct v8_script *script, int32_t position, uint32_t *index)
{
	uint32_t low = 0, high;

	if (!script->line_ends || position < 0)
		return false;
	for (high = script->line_ends->len; low < high;) {
		uint32_t middle = low + (high - low) / 2;

		if (g_array_index(script->line_ends, uint32_t, middle) < (uint32_t)position)
			low = middle + 1;
		else
			high = middle;
	}
	*index = low;
	return low < script->line_ends->len;
}

static uint32_t ordinal(int64_t index)
{
	return index >= 0 && index < INT32_MAX ? index + 1 : 0;
}

uint32_t v8_script_line(const struct v8_script *script, int32_t position)
{
	uint32_t index;

	return find_line(script, position, &index) ? ordinal((int64_t)index + script->line_offset)
						   : 0;
}

uint32_t v8_script_column(const struct v8_script *script, int32_t position)
{
	uint32_t index;

	if (!find_line(script, position, &index))
		return 0;
	if (!index)
		return ordinal((int64_t)position + script->column_offset);
	return ordinal((int64_t)position - g_array_index(script->line_ends, uint32_t, index - 1) -
		       1);
}
