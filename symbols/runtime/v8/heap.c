#include "symbols/runtime/v8/heap.h"

#define MAP_INSTANCE_TYPE 12
/* The maps of lower types that matter here are never freed, unlike those of JavaScript objects. */
#define FIRST_JS_TYPE 1024
#define BYTES_MAX (4 << 20)

/* The instance type of a string is a set of flags. */
#define FIRST_NONSTRING_TYPE 0x80
#define STRING_SHAPE_MASK 0x7
#define STRING_ONE_BYTE 0x8
#define STRING_UNCACHED 0x10

enum string_shape {
	SEQUENTIAL = 0,
	CONS = 1,
	EXTERNAL = 2,
	SLICED = 3,
	THIN = 5
};

#define STRING_CHUNK (64 << 10)
#define STRING_PARTS_MAX 16384

/* What follows the length: the characters, or two fields that depend on the shape. */
#define STRING_FIRST 16
#define STRING_SECOND 24

struct string_part {
	uint64_t string;
	uint32_t from, count;
};

struct string_walk {
	struct v8_heap *heap;
	GArray *pending; /* struct string_part, the next one last */
	v8_string_visitor *visit;
	void *context;
};

struct v8_heap *v8_heap_new(const struct v8_layout *layout, struct process_memory *memory)
{
	struct v8_heap *heap = g_new0(struct v8_heap, 1);

	heap->layout = layout;
	heap->memory = memory;
	return heap;
}

void v8_heap_free(struct v8_heap *heap)
{
	g_clear_pointer(&heap->scripts, g_hash_table_unref);
	g_free(heap);
}

uint64_t v8_field(struct v8_heap *heap, uint64_t object, int64_t offset)
{
	return v8_is_object(object) ? process_memory_u64(heap->memory, object - V8_TAG + offset)
				    : 0;
}

int v8_map_type(struct v8_heap *heap, uint64_t map)
{
	__auto_type known = &heap->maps[map / V8_WORD % V8_KNOWN_MAPS];
	uint64_t meta_map;
	uint16_t type;

	if (!v8_is_object(map))
		return V8_NO_TYPE;
	if (known->address == map)
		return known->type;
	if (!process_memory_read(heap->memory, map - V8_TAG + MAP_INSTANCE_TYPE, &type,
				 sizeof(type)))
		return V8_NO_TYPE;
	/* Any word may be taken for a map, but the map of a real one is its own map. */
	meta_map = v8_field(heap, map, 0);
	if (!meta_map || v8_field(heap, meta_map, 0) != meta_map)
		return V8_NO_TYPE;
	if (type < FIRST_JS_TYPE) {
		known->address = map;
		known->type = type;
	}
	return type;
}

static int type_of(struct v8_heap *heap, uint64_t object)
{
	return v8_map_type(heap, v8_field(heap, object, 0));
}

bool v8_is(struct v8_heap *heap, uint64_t object, int32_t type)
{
	return type > 0 && type_of(heap, object) == type;
}

/* It is a small integer, so it cannot be negative in a real array. */
static uint32_t length_of(struct v8_heap *heap, uint64_t array)
{
	int32_t length = v8_smi(v8_field(heap, array, V8_LENGTH));

	return MAX(length, 0);
}

uint32_t v8_array_length(struct v8_heap *heap, uint64_t array)
{
	const struct v8_types *types = &heap->layout->types;
	int type = type_of(heap, array);

	if (type > 0 &&
	    (type == types->fixed_array || type == types->weak_fixed_array ||
	     type == types->trusted_fixed_array || type == types->trusted_weak_fixed_array ||
	     type == types->protected_fixed_array))
		return length_of(heap, array);
	return 0;
}

GBytes *v8_copy(struct v8_heap *heap, uint64_t address, uint32_t size)
{
	void *bytes = size <= BYTES_MAX ? process_memory_dup(heap->memory, address, size) : NULL;

	return bytes ? g_bytes_new_take(bytes, size) : NULL;
}

GBytes *v8_bytes(struct v8_heap *heap, uint64_t array)
{
	const struct v8_types *types = &heap->layout->types;
	int type = type_of(heap, array);

	if (type <= 0 || (type != types->byte_array && type != types->trusted_byte_array))
		return NULL;
	return v8_copy(heap, array - V8_TAG + V8_ELEMENTS, length_of(heap, array));
}

static bool is_string_type(int type)
{
	return type >= 0 && type < FIRST_NONSTRING_TYPE;
}

bool v8_is_string(struct v8_heap *heap, uint64_t object)
{
	return is_string_type(type_of(heap, object));
}

static uint32_t string_length(struct v8_heap *heap, uint64_t string)
{
	return v8_field(heap, string, V8_WORD) >> 32;
}

static bool visit_characters(struct string_walk *walk, uint64_t address, struct string_part part,
			     unsigned int width)
{
	for (uint32_t done = 0, count; done < part.count; done += count) {
		g_autofree void *chunk = NULL;

		count = MIN(part.count - done, STRING_CHUNK);
		chunk = process_memory_dup(walk->heap->memory,
					   address + ((uint64_t)part.from + done) * width,
					   (size_t)count * width);
		if (!chunk)
			return false;
		walk->visit(walk->context, chunk, count, width);
	}
	return true;
}

static void push_part(struct string_walk *walk, uint64_t string, uint32_t from, uint32_t count)
{
	struct string_part part = { string, from, count };

	if (count)
		g_array_append_val(walk->pending, part);
}

static void push_halves(struct string_walk *walk, struct string_part part)
{
	uint64_t first = v8_field(walk->heap, part.string, STRING_FIRST);
	uint32_t length = string_length(walk->heap, first);
	uint32_t skipped = MIN(part.from, length), count = MIN(part.count, length - skipped);

	push_part(walk, v8_field(walk->heap, part.string, STRING_SECOND), part.from - skipped,
		  part.count - count);
	push_part(walk, first, skipped, count);
}

static bool visit_part(struct string_walk *walk, struct string_part part)
{
	struct v8_heap *heap = walk->heap;
	int type = type_of(heap, part.string);
	unsigned int width = type & STRING_ONE_BYTE ? 1 : 2;

	if (!is_string_type(type) ||
	    (uint64_t)part.from + part.count > string_length(heap, part.string))
		return false;
	switch (type & STRING_SHAPE_MASK) {
	case SEQUENTIAL:
		return visit_characters(walk, part.string - V8_TAG + STRING_FIRST, part, width);
	case EXTERNAL:
		return !(type & STRING_UNCACHED) &&
		       visit_characters(walk, v8_field(heap, part.string, STRING_SECOND), part,
					width);
	case CONS:
		push_halves(walk, part);
		return true;
	case SLICED:
		part.from += v8_smi(v8_field(heap, part.string, STRING_SECOND));
		G_GNUC_FALLTHROUGH;
	case THIN:
		push_part(walk, v8_field(heap, part.string, STRING_FIRST), part.from, part.count);
		return true;
	default:
		return false;
	}
}

bool v8_string_visit(struct v8_heap *heap, uint64_t string, uint32_t length_max,
		     v8_string_visitor *visit, void *context)
{
	g_autoptr(GArray) pending = g_array_new(false, false, sizeof(struct string_part));
	struct string_walk walk = { heap, pending, visit, context };
	struct string_part part = { string, 0, string_length(heap, string) };

	if (part.count > length_max)
		return false;
	for (unsigned int i = 0; i < STRING_PARTS_MAX && visit_part(&walk, part); i++) {
		if (!pending->len)
			return true;
		part = g_array_index(pending, struct string_part, pending->len - 1);
		g_array_set_size(pending, pending->len - 1);
	}
	return false;
}

static void append_utf16(void *text, const void *characters, size_t count, unsigned int width)
{
	for (size_t i = 0; i < count; i++) {
		gunichar2 unit = width == 1 ? ((const uint8_t *)characters)[i]
					    : ((const uint16_t *)characters)[i];

		g_array_append_val(text, unit);
	}
}

char *v8_string(struct v8_heap *heap, uint64_t string, uint32_t length_max)
{
	g_autoptr(GArray) text = g_array_new(true, false, sizeof(gunichar2));

	if (!v8_string_visit(heap, string, length_max, append_utf16, text))
		return NULL;
	return g_utf16_to_utf8((const gunichar2 *)text->data, text->len, NULL, NULL, NULL);
}
