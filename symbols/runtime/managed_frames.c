#include "symbols/runtime/managed_frames.h"

#include "symbols/core/symbolize.h"

#define MODULE_LINES_MAX (1 << 16)
#define MODULE_BYTES_MAX (8 << 20)

/* About what GLib spends on an array or a string, with its slot in a table. */
#define OVERHEAD_BYTES 80

/* The offset of a frame is an index into `lines`. */
#define OFFSET_UNKNOWN 0

/* The collector fills a slot before any slice has its frame, and never changes it. */
struct line_table {
	GStringChunk *texts;
	uint32_t count;
	GArray *lines[MODULE_LINES_MAX]; /* each has one struct source_frame */
};

struct managed_frames {
	char *dso;
	struct module *module;
	struct module *previous;
	unsigned int generation;
	GHashTable *texts;   /* those of `module`, so that equal ones are equal pointers */
	GHashTable *offsets; /* by struct source_frame */
};

static const GArray *lines_at(const struct module *module, uint64_t offset)
{
	const struct line_table *table = module->symbolizer_data;

	return offset < MODULE_LINES_MAX ? table->lines[offset] : NULL;
}

static struct frame_name look_up(const struct module *module, uint64_t offset,
				 G_GNUC_UNUSED bool demangled)
{
	const GArray *lines = lines_at(module, offset);

	if (!lines)
		return frame_name_new(NAME_UNKNOWN, module->name, NAME_CODE_UNREAD);
	return frame_name_new(g_array_index(lines, struct source_frame, 0).name, module->name,
			      NAME_FOUND);
}

static enum line_status line_status(G_GNUC_UNUSED const struct module *module)
{
	return LINE_GENERATED;
}

static void release(struct module *module)
{
	struct line_table *table = module->symbolizer_data;

	for (uint32_t i = OFFSET_UNKNOWN + 1; i < table->count; i++)
		g_array_unref(table->lines[i]);
	g_string_chunk_free(table->texts);
	g_free(table);
}

static const struct symbolizer_ops symbolizer = {
	.look_up = look_up,
	.release = release,
	.lines = lines_at,
	.line_status = line_status,
};

static guint source_hash(const void *key)
{
	const struct source_frame *source = key;

	return ((uintptr_t)source->name * 31 + (uintptr_t)source->file) * 31 + source->line;
}

static gboolean source_equal(const void *left, const void *right)
{
	const struct source_frame *a = left, *b = right;

	return a->name == b->name && a->file == b->file && a->line == b->line &&
	       a->first_line == b->first_line && a->hides_inlined == b->hides_inlined;
}

static void begin_module(struct managed_frames *frames)
{
	struct line_table *table = g_new0(struct line_table, 1);

	g_hash_table_remove_all(frames->offsets);
	g_hash_table_remove_all(frames->texts);
	table->texts = g_string_chunk_new(4096);
	table->count = OFFSET_UNKNOWN + 1;
	module_unref(frames->previous);
	frames->previous = frames->module;
	frames->module = module_new(MODULE_MANAGED, frames->dso);
	frames->module->state = MODULE_LOADED;
	frames->module->symbolizer = &symbolizer;
	frames->module->symbolizer_data = table;
	frames->generation++;
}

struct managed_frames *managed_frames_new(const char *language)
{
	struct managed_frames *frames = g_new0(struct managed_frames, 1);

	frames->dso = g_strdup_printf("[%s]", language);
	frames->texts = g_hash_table_new(g_str_hash, g_str_equal);
	frames->offsets = g_hash_table_new(source_hash, source_equal);
	begin_module(frames);
	return frames;
}

void managed_frames_free(struct managed_frames *frames)
{
	g_hash_table_unref(frames->offsets);
	g_hash_table_unref(frames->texts);
	module_unref(frames->previous);
	module_unref(frames->module);
	g_free(frames->dso);
	g_free(frames);
}

static const char *keep_text(struct managed_frames *frames, const char *text)
{
	struct line_table *table = frames->module->symbolizer_data;
	char *kept = text ? g_hash_table_lookup(frames->texts, text) : NULL;

	if (text && !kept) {
		kept = g_string_chunk_insert(table->texts, text);
		g_hash_table_add(frames->texts, kept);
		frames->module->symbolizer_bytes += strlen(text) + OVERHEAD_BYTES;
	}
	return kept;
}

static uint32_t add_line(struct managed_frames *frames, const struct source_frame *source)
{
	struct line_table *table = frames->module->symbolizer_data;
	GArray *lines = g_array_sized_new(false, false, sizeof(*source), 1);

	g_array_append_vals(lines, source, 1);
	g_hash_table_insert(frames->offsets, lines->data, GUINT_TO_POINTER(table->count));
	frames->module->symbolizer_bytes += sizeof(*source) + OVERHEAD_BYTES;
	table->lines[table->count] = lines;
	return table->count++;
}

struct frame managed_frames_get(struct managed_frames *frames, const struct source_frame *source)
{
	const struct line_table *table = frames->module->symbolizer_data;
	struct source_frame key = { .line = source->line,
				    .first_line = source->first_line,
				    .hides_inlined = source->hides_inlined };
	uint32_t offset;

	if (table->count == MODULE_LINES_MAX ||
	    frames->module->symbolizer_bytes >= MODULE_BYTES_MAX)
		begin_module(frames);
	key.name = keep_text(frames, source->name);
	key.file = keep_text(frames, source->file);
	offset = GPOINTER_TO_UINT(g_hash_table_lookup(frames->offsets, &key));
	return (struct frame){ frames->module, offset ?: add_line(frames, &key) };
}

struct frame managed_frames_unknown(const struct managed_frames *frames)
{
	return (struct frame){ frames->module, OFFSET_UNKNOWN };
}

unsigned int managed_frames_generation(const struct managed_frames *frames)
{
	return frames->generation;
}
