#include "symbols/runtime/ruby/objects.h"

#include <string.h>

#define ID_SCOPE_BITS 4
#define IDS_IN_A_CHUNK 512
#define CLASS_VARIABLES_MAX 1024
#define SEARCHES_MAX 256

static struct ruby_layout *layout_of(struct walk *walk)
{
	return WALK_CAST(walk->process.layout, struct ruby_layout);
}

char *ruby_span_text(struct walk *walk, struct ruby_span span)
{
	if (!span.length || span.length >= SCRIPT_FILE_MAX)
		return NULL;
	return process_memory_dup(walk->memory, span.address, span.length);
}

static char *name_text(struct walk *walk, uint64_t value)
{
	return ruby_span_text(walk, ruby_name_span(walk, value));
}

/* As rb_id2str(). A chunk has a string and a symbol for each ID, and neither is ever freed. */
char *ruby_id_name(struct walk *walk, uint64_t id)
{
	const struct ruby_layout *layout = layout_of(walk);
	uint64_t serial = id > layout->last_operator ? id >> ID_SCOPE_BITS : id;
	uint64_t chunk =
		ruby_element(walk, walk_u64(walk, layout->symbols), serial / IDS_IN_A_CHUNK);

	return name_text(walk, ruby_element(walk, chunk, serial % IDS_IN_A_CHUNK * 2));
}

static bool id_is(struct walk *walk, uint64_t id, const char *name)
{
	g_autofree char *actual = ruby_id_name(walk, id);

	return !g_strcmp0(actual, name);
}

/* ruby_global_symbols starts with the count of IDs, and has their array as its third word. */
bool ruby_find_symbols(struct walk *walk, uint64_t data, size_t size)
{
	g_autofree uint64_t *words = process_memory_dup(walk->memory, data, size);
	struct ruby_layout *layout = layout_of(walk);
	unsigned int searches = 0;

	for (size_t i = 0; words && i + 2 < size / 8 && searches < SEARCHES_MAX; i++) {
		if (words[i] < IDS_IN_A_CHUNK || words[i] > UINT32_MAX || words[i + 2] < 4096 ||
		    words[i + 2] % 8)
			continue;
		/* Most that get here are tables of constants, which point into the binary. */
		if ((walk_u64(walk, words[i + 2]) & RUBY_TYPE_MASK) != RUBY_ARRAY)
			continue;
		searches++;
		layout->symbols = data + 8 * (i + 2);
		if (id_is(walk, '+', "+"))
			return true;
	}
	return false;
}

/* In rb_vm_t, shape_list and root_shape are neighbours and equal. The root has no parent. */
bool ruby_find_shapes(struct walk *walk, uint64_t vm)
{
	struct ruby_layout *layout = layout_of(walk);
	uint64_t words[SEARCHES_MAX];

	walk_read(walk, words, sizeof(words), vm);
	for (size_t i = 1; i < G_N_ELEMENTS(words); i++) {
		layout->shapes = words[i];
		if (words[i] && words[i] == words[i - 1] &&
		    walk_u32(walk, words[i] + layout->shape_parent) == UINT32_MAX &&
		    !walk_u64(walk, words[i] + layout->shape_name))
			return true;
	}
	return false;
}

/* Ruby 3.1: an st_table's entries are a hash, a key and a value. */
static uint64_t variable_by_table(struct walk *walk, uint64_t klass, const char *name)
{
	const struct ruby_layout *layout = layout_of(walk);
	uint64_t table = ruby_class_variables(walk, klass);
	uint64_t entries = walk_u64(walk, table + layout->table_entries);
	uint64_t count = walk_u64(walk, table + layout->table_count);

	for (uint64_t i = 0; i < MIN(count, CLASS_VARIABLES_MAX); i++)
		if (id_is(walk, walk_u64(walk, entries + 24 * i + 8), name))
			return walk_u64(walk, entries + 24 * i + 16);
	return 0;
}

/* Ruby 3.2: an object's shape names its last variable, and that shape's parent the one before. */
static uint64_t variable_by_shape(struct walk *walk, uint64_t klass, const char *name)
{
	const struct ruby_layout *layout = layout_of(walk);
	uint64_t id = walk_u64(walk, klass) >> 32;

	for (int i = 0; i < CLASS_VARIABLES_MAX && id && id != UINT32_MAX; i++) {
		if (!walk_load(walk, layout->shapes + id * layout->shape_size, layout->shape_size))
			break;

		uint64_t index = walk_field_u32(walk, layout->shape_count) - 1;

		id = walk_field_u32(walk, layout->shape_parent);
		if (walk_field_u8(walk, layout->shape_type) == layout->shape_variable &&
		    id_is(walk, walk_field_u64(walk, layout->shape_name), name))
			return walk_u64(walk, ruby_class_variables(walk, klass) + 8 * index);
	}
	return 0;
}

static uint64_t class_member(struct walk *walk, uint64_t klass, uint16_t offset, const char *name)
{
	if (offset)
		return walk_u64(walk, klass + offset);
	if (layout_of(walk)->shape_size)
		return variable_by_shape(walk, klass, name);
	return variable_by_table(walk, klass, name);
}

char *ruby_owner_prefix(struct walk *walk, uint64_t owner)
{
	const struct ruby_layout *layout = layout_of(walk);
	bool is_singleton = ruby_is_singleton(layout, walk_u64(walk, owner));

	if (is_singleton)
		owner = class_member(walk, owner, layout->class_attached, "__attached__");
	if (!ruby_is_module(walk_u64(walk, owner)))
		return NULL;

	g_autofree char *path =
		name_text(walk, class_member(walk, owner, layout->class_path, "__classpath__"));

	/* A class within an anonymous one has a path such as "#<Class:0x7f...>::Item". */
	if (!path || strchr(path, '#'))
		return NULL;
	return g_strconcat(path, is_singleton ? "." : "#", NULL);
}
