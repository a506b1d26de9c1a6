#include "symbols/names/resolved.h"

#include "symbols/elf/build_id.h"
#include "symbols/names/demangle.h"
#include "symbols/names/naming.h"

/* About what GLib spends on an array or a string, with its slot in a table. */
#define OVERHEAD_BYTES 80

struct resolver {
	GHashTable *modules; /* by all that their objects say */
	uint64_t bytes;
};

struct names {
	const char *dso;
	enum name_gap gap;
	enum line_gap line_gap;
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
		    one->line != other->line)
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

static struct code_name look_up(const struct module *module, uint64_t offset, bool demangled)
{
	const struct names *names = module->namer_data;
	const GArray *lines = GSIZE_TO_POINTER(offset);

	if (!lines)
		return code_name_new(NAME_UNKNOWN, names->dso, names->gap ?: NAME_NOT_GIVEN);
	return (struct code_name){
		inlined(&g_array_index(lines, struct source_frame, lines->len - 1), demangled),
		g_ref_string_new_intern(names->dso),
		names->gap,
	};
}

static const GArray *source(uint64_t offset)
{
	const GArray *lines = GSIZE_TO_POINTER(offset);

	if (lines && (lines->len > 1 || g_array_index(lines, struct source_frame, 0).file))
		return lines;
	return NULL;
}

static enum line_gap source_gap(const struct module *module)
{
	return ((const struct names *)module->namer_data)->line_gap ?: LINE_NOT_GIVEN;
}

static void release(struct module *module)
{
	struct names *names = module->namer_data;

	g_hash_table_unref(names->frames);
	g_hash_table_unref(names->texts);
	g_free(names);
}

static const struct namer namer = {
	.look_up = look_up,
	.release = release,
	.source = source,
	.source_gap = source_gap,
	.inlined = inlined,
};

struct resolver *resolver_new(void)
{
	struct resolver *resolver = g_new0(struct resolver, 1);

	resolver->modules = g_hash_table_new_full(g_str_hash, g_str_equal, g_free,
						  (GDestroyNotify)module_unref);
	return resolver;
}

void resolver_free(struct resolver *resolver)
{
	g_hash_table_unref(resolver->modules);
	g_free(resolver);
}

uint64_t resolver_bytes(const struct resolver *resolver)
{
	return resolver->bytes;
}

static const char *keep(struct resolver *resolver, struct names *names, const char *text)
{
	char *kept = text ? g_hash_table_lookup(names->texts, text) : NULL;

	if (text && !kept) {
		kept = g_strdup(text);
		g_hash_table_add(names->texts, kept);
		resolver->bytes += strlen(text) + OVERHEAD_BYTES;
	}
	return kept;
}

struct module *resolver_module(struct resolver *resolver, const struct resolved_object *object)
{
	const char *dso = object->dso ?: "", *build_id = object->build_id ?: "";
	g_autofree char *key = g_strdup_printf("%d %d %d %zu %zu %s%s%s", object->kind, object->gap,
					       object->line_gap, strlen(dso), strlen(build_id), dso,
					       build_id, object->path);
	struct module *module = g_hash_table_lookup(resolver->modules, key);
	struct names *names;

	if (module)
		return module;
	module = module_new(object->kind, object->path);
	module->state = MODULE_LOADED;
	module->namer = &namer;
	module->namer_data = names = g_new(struct names, 1);
	*names = (struct names){
		.gap = object->gap,
		.line_gap = object->line_gap,
		.texts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
		.frames = g_hash_table_new_full(lines_hash, lines_equal,
						(GDestroyNotify)g_array_unref, NULL),
	};
	names->dso = keep(resolver, names, object->dso ?: module->name);
	build_id_parse(&module->identity, build_id);
	resolver->bytes += sizeof(*module) + 2 * strlen(key);
	g_hash_table_insert(resolver->modules, g_steal_pointer(&key), module);
	return module;
}

struct frame resolver_frame(struct resolver *resolver, struct module *module,
			    const struct source_frame *lines, size_t count)
{
	struct names *names = module->namer_data;
	GArray *fresh, *known;

	if (!count)
		return (struct frame){ module, 0 };
	fresh = g_array_sized_new(false, false, sizeof(*lines), count);
	for (size_t i = 0; i < count; i++) {
		struct source_frame line = { .name = keep(resolver, names, lines[i].name),
					     .file = keep(resolver, names, lines[i].file),
					     .line = lines[i].line };

		g_array_append_val(fresh, line);
	}
	known = g_hash_table_lookup(names->frames, fresh);
	if (known) {
		g_array_unref(fresh);
	} else {
		g_hash_table_add(names->frames, fresh);
		resolver->bytes += count * sizeof(*lines) + OVERHEAD_BYTES;
	}
	return (struct frame){ module, GPOINTER_TO_SIZE(known ?: fresh) };
}
