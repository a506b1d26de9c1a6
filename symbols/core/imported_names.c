#include "symbols/core/imported_names.h"

#include "symbols/core/build_id.h"
#include "symbols/core/demangle.h"
#include "symbols/core/symbolize.h"

/* About what GLib spends on an array or a string, with its slot in a table. */
#define OVERHEAD_BYTES 80

struct imported_names {
	GHashTable *modules; /* keyed by all fields of their imported_object */
	uint64_t bytes;
};

struct names {
	const char *dso;
	enum name_status reason;
	enum line_status line_status;
	GHashTable *texts;  /* these two sets are only for finding and freeing */
	GHashTable *frames; /* arrays of struct source_frame, with those texts */
};

static guint lines_hash(const void *key)
{
	const GArray *lines = key;
	uintptr_t hash = 0;

	for (size_t i = 0; i < lines->len; i++) {
		const struct source_frame *line = &g_array_index(lines, struct source_frame, i);

		hash = (hash * 31 + (uintptr_t)line->name) * 31 + line->line;
	}
	return hash;
}

static gboolean lines_equal(const void *left, const void *right)
{
	const GArray *a = left, *b = right;

	for (size_t i = 0; i < MIN(a->len, b->len); i++) {
		const struct source_frame *one = &g_array_index(a, struct source_frame, i);
		const struct source_frame *other = &g_array_index(b, struct source_frame, i);

		if (one->name != other->name || one->file != other->file ||
		    one->line != other->line || one->first_line != other->first_line)
			return false;
	}
	return a->len == b->len;
}

static char *inlined(const struct source_frame *frame, bool demangled)
{
	g_autofree char *plain =
		demangled && demangle_applies(frame->name) ? demangle(frame->name, false) : NULL;

	return g_ref_string_new_intern(plain ?: frame->name);
}

static struct frame_name look_up(const struct module *module, uint64_t offset, bool demangled)
{
	const struct names *names = module->symbolizer_data;
	const GArray *lines = GSIZE_TO_POINTER(offset);

	if (!lines)
		return frame_name_new(NAME_UNKNOWN, names->dso, names->reason ?: NAME_NOT_GIVEN);
	return (struct frame_name){
		.symbol = inlined(&g_array_index(lines, struct source_frame, lines->len - 1),
				  demangled),
		.dso = g_ref_string_new_intern(names->dso),
		.reason = names->reason,
	};
}

static const GArray *lines_at(G_GNUC_UNUSED const struct module *module, uint64_t offset)
{
	const GArray *lines = GSIZE_TO_POINTER(offset);

	if (lines && (lines->len > 1 || g_array_index(lines, struct source_frame, 0).file))
		return lines;
	return NULL;
}

static enum line_status line_status(const struct module *module)
{
	return ((const struct names *)module->symbolizer_data)->line_status ?: LINE_NOT_GIVEN;
}

static void release(struct module *module)
{
	struct names *names = module->symbolizer_data;

	g_hash_table_unref(names->frames);
	g_hash_table_unref(names->texts);
	g_free(names);
}

static const struct symbolizer_ops symbolizer = {
	.look_up = look_up,
	.release = release,
	.lines = lines_at,
	.line_status = line_status,
	.inlined = inlined,
};

struct imported_names *imported_names_new(void)
{
	struct imported_names *imported = g_new0(struct imported_names, 1);

	imported->modules = g_hash_table_new_full(g_str_hash, g_str_equal, g_free,
						  (GDestroyNotify)module_unref);
	return imported;
}

void imported_names_free(struct imported_names *imported)
{
	g_hash_table_unref(imported->modules);
	g_free(imported);
}

uint64_t imported_names_bytes(const struct imported_names *imported)
{
	return imported->bytes;
}

static const char *keep(struct imported_names *imported, struct names *names, const char *text)
{
	char *kept = text ? g_hash_table_lookup(names->texts, text) : NULL;

	if (text && !kept) {
		kept = g_strdup(text);
		g_hash_table_add(names->texts, kept);
		imported->bytes += strlen(text) + OVERHEAD_BYTES;
	}
	return kept;
}

struct module *imported_names_module(struct imported_names *imported,
				     const struct imported_object *object)
{
	const char *dso = object->dso ?: "", *build_id = object->build_id ?: "";
	g_autofree char *key = g_strdup_printf("%d %d %d %zu %zu %s%s%s", object->kind,
					       object->reason, object->line_status, strlen(dso),
					       strlen(build_id), dso, build_id, object->path);
	struct module *module = g_hash_table_lookup(imported->modules, key);
	struct names *names;

	if (module)
		return module;
	module = module_new(object->kind, object->path);
	module->state = MODULE_LOADED;
	module->symbolizer = &symbolizer;
	module->symbolizer_data = names = g_new(struct names, 1);
	*names = (struct names){
		.reason = object->reason,
		.line_status = object->line_status,
		.texts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
		.frames = g_hash_table_new_full(lines_hash, lines_equal,
						(GDestroyNotify)g_array_unref, NULL),
	};
	names->dso = keep(imported, names, object->dso ?: module->name);
	build_id_parse(&module->identity, build_id);
	imported->bytes += sizeof(*module) + 2 * strlen(key);
	g_hash_table_insert(imported->modules, g_steal_pointer(&key), module);
	return module;
}

struct frame imported_names_frame(struct imported_names *imported, struct module *module,
				  const struct source_frame *lines, size_t count)
{
	struct names *names = module->symbolizer_data;
	GArray *fresh, *known;

	if (!count)
		return (struct frame){ module, 0 };
	fresh = g_array_sized_new(false, false, sizeof(*lines), count);
	for (size_t i = 0; i < count; i++) {
		struct source_frame line = { .name = keep(imported, names, lines[i].name),
					     .file = keep(imported, names, lines[i].file),
					     .line = lines[i].line,
					     .first_line = lines[i].first_line };

		g_array_append_val(fresh, line);
	}
	known = g_hash_table_lookup(names->frames, fresh);
	if (known) {
		g_array_unref(fresh);
	} else {
		g_hash_table_add(names->frames, fresh);
		imported->bytes += count * sizeof(*lines) + OVERHEAD_BYTES;
	}
	return (struct frame){ module, GPOINTER_TO_SIZE(known ?: fresh) };
}
