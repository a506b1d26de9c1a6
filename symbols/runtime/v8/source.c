#include "symbols/runtime/v8/source.h"

#define WRAPPER_SHARED 8
#define WEAK_BIT 2

#define INLININGS_MAX 1024
/* A call is this near to the position that was noted for it. */
#define CALL_DISTANCE_MAX 32
#define OVERHEAD_BYTES 128

struct inlining {
	uint64_t position; /* of the call */
	int32_t literal;   /* the function that is called, or V8_NONE for the code's own */
	int32_t padding;
};

static void scope_clear(void *scope)
{
	v8_function_clear(&((struct v8_scope *)scope)->function);
}

static struct v8_source *source_new(uint64_t shared)
{
	struct v8_source *source = g_new0(struct v8_source, 1);

	source->shared = shared;
	source->scopes = g_array_new(false, false, sizeof(struct v8_scope));
	g_array_set_clear_func(source->scopes, scope_clear);
	return source;
}

void v8_source_free(struct v8_source *source)
{
	if (!source)
		return;
	g_array_unref(source->scopes);
	g_clear_pointer(&source->places, g_array_unref);
	g_clear_pointer(&source->returns, g_array_unref);
	g_free(source);
}

static struct v8_source *source_finish(struct v8_source *source, bool is_whole)
{
	if (is_whole)
		return source;
	v8_source_free(source);
	return NULL;
}

static const struct v8_scope *scope_at(const struct v8_source *source, unsigned int index)
{
	return &g_array_index(source->scopes, struct v8_scope, index);
}

size_t v8_source_bytes(const struct v8_source *source)
{
	size_t places = source->places->len + (source->returns ? source->returns->len : 0);
	size_t bytes = OVERHEAD_BYTES + places * sizeof(struct v8_place);

	for (unsigned int i = 0; i < source->scopes->len; i++)
		bytes += OVERHEAD_BYTES + strlen(scope_at(source, i)->function.name);
	return bytes;
}

/* `scripts` has the script of each scope. */
static bool add_scope(struct v8_heap *heap, struct v8_source *source, GPtrArray *scripts,
		      uint64_t shared)
{
	struct v8_scope scope = { .caller = V8_NONE };
	struct v8_script *script = v8_function_read(heap, shared, &scope.function);

	g_array_append_val(source->scopes, scope);
	g_ptr_array_add(scripts, script);
	if (script && !source->script)
		source->script = script->address;
	return script;
}

static GPtrArray *scripts_new(void)
{
	return g_ptr_array_new_with_free_func((GDestroyNotify)v8_script_unref);
}

/* Turns a position and an inlining into a line and a scope. */
static bool resolve_place(const struct v8_source *source, const GPtrArray *scripts,
			  struct v8_place *place)
{
	if ((unsigned int)++place->inlining >= source->scopes->len)
		return false;
	place->position = (int32_t)v8_script_line(scripts->pdata[place->inlining], place->position);
	return true;
}

static bool resolve_places(const struct v8_source *source, const GPtrArray *scripts, GArray *places)
{
	for (unsigned int i = 0; i < places->len; i++)
		if (!resolve_place(source, scripts, &g_array_index(places, struct v8_place, i)))
			return false;
	return true;
}

static bool read_inlinings(struct v8_heap *heap, struct v8_source *source, GPtrArray *scripts,
			   uint64_t data)
{
	const struct v8_release *release = heap->layout->release;
	g_autoptr(GBytes) bytes =
		v8_bytes(heap, v8_element(heap, data, release->optimization_index + 2));
	uint64_t literals = v8_element(heap, data, release->literals_index);
	uint32_t literal_count = v8_array_length(heap, literals);
	const struct inlining *inlinings;
	size_t size;

	if (!bytes)
		return false;
	inlinings = g_bytes_get_data(bytes, &size);
	if (size / sizeof(*inlinings) > INLININGS_MAX)
		return false;
	for (size_t i = 0; i < size / sizeof(*inlinings); i++) {
		struct v8_place call = v8_place_of(0, inlinings[i].position);
		uint32_t literal = inlinings[i].literal;
		uint64_t shared = source->shared;
		struct v8_scope *scope;

		if (literal < literal_count)
			shared = v8_element(heap, literals, literal) & ~(uint64_t)WEAK_BIT;
		else if (inlinings[i].literal != V8_NONE)
			return false;
		if (!resolve_place(source, scripts, &call) ||
		    !add_scope(heap, source, scripts, shared))
			return false;
		scope = &g_array_index(source->scopes, struct v8_scope, i + 1);
		scope->caller = call.inlining;
		scope->caller_line = call.position;
	}
	return true;
}

struct v8_source *v8_source_of_optimised(struct v8_heap *heap, uint64_t data, GArray *places,
					 GArray *returns)
{
	uint64_t shared = v8_element(heap, data, heap->layout->release->optimization_index + 1);
	g_autoptr(GPtrArray) scripts = scripts_new();
	struct v8_source *source;

	if (v8_is(heap, shared, heap->layout->types.shared_wrapper))
		shared = v8_field(heap, shared, WRAPPER_SHARED);
	source = source_new(shared);
	source->returns = returns;
	source->places = places;
	return source_finish(source, add_scope(heap, source, scripts, shared) &&
					     read_inlinings(heap, source, scripts, data) &&
					     resolve_places(source, scripts, returns) &&
					     resolve_places(source, scripts, source->places));
}

struct v8_source *v8_source_of_bytecode(struct v8_heap *heap, uint64_t shared, uint64_t bytecode)
{
	uint64_t table = v8_field(heap, bytecode, heap->layout->release->bytecode_positions);
	g_autoptr(GBytes) bytes = v8_bytes(heap, table);
	g_autoptr(GPtrArray) scripts = scripts_new();
	struct v8_source *source = source_new(shared);

	source->places = v8_source_positions(heap->layout, bytes);
	source->first_offset = heap->layout->bytecode_data - V8_TAG;
	return source_finish(source, add_scope(heap, source, scripts, shared) &&
					     resolve_places(source, scripts, source->places));
}

struct v8_source *v8_source_of_baseline(struct v8_heap *heap, uint64_t shared, uint64_t bytecode,
					uint64_t table)
{
	struct v8_source *source = v8_source_of_bytecode(heap, shared, bytecode);
	g_autoptr(GBytes) sizes = NULL, bytecodes = NULL;
	g_autoptr(GArray) lines = NULL;
	unsigned int kept = 0;

	if (!source || !source->places->len)
		return source;
	lines = source->places;
	sizes = v8_bytes(heap, table);
	bytecodes = v8_copy(heap, bytecode - V8_TAG + heap->layout->bytecode_data,
			    v8_smi(v8_field(heap, bytecode, V8_LENGTH)));
	source->places = v8_bytecode_offsets(heap->layout, sizes, bytecodes);
	for (unsigned int i = 0; i < source->places->len; i++) {
		struct v8_place *places = (struct v8_place *)source->places->data;
		const struct v8_place *line = v8_place_find(lines, places[i].position);

		if (line && (!kept || places[kept - 1].position != line->position))
			places[kept++] = (struct v8_place){ places[i].offset, line->position, 0 };
	}
	g_array_set_size(source->places, kept);
	return source;
}

/* Slow paths lie after the last place of optimised code, and have none of their own. */
static bool is_past_last_place(const struct v8_source *source, const struct v8_place *place,
			       int64_t offset, bool after_call)
{
	return source->returns &&
	       place == &g_array_index(source->places, struct v8_place, source->places->len - 1) &&
	       (!after_call || offset - place->offset > CALL_DISTANCE_MAX);
}

static const struct v8_place *find_place(const struct v8_source *source, int64_t offset,
					 bool after_call)
{
	const struct v8_place *place =
		after_call && source->returns ? v8_place_at(source->returns, offset) : NULL;

	if (place)
		return place;
	place = v8_place_find(source->places, offset - after_call);
	return place && !is_past_last_place(source, place, offset, after_call) ? place : NULL;
}

unsigned int v8_source_frames(const struct v8_source *source, int64_t offset, bool after_call,
			      struct source_frame frames[V8_INLINED_MAX])
{
	const struct v8_place *place = find_place(source, offset, after_call);
	unsigned int count = 0;
	uint32_t line = 0;
	int32_t index = 0;

	if (place) {
		index = place->inlining;
		line = place->position;
	}
	while (index != V8_NONE && count < V8_INLINED_MAX) {
		const struct v8_scope *scope = scope_at(source, index);

		frames[count++] = (struct source_frame){
			.name = scope->function.name,
			.file = scope->function.file,
			.line = line ?: scope->function.first_line,
			.first_line = scope->function.first_line,
		};
		line = scope->caller_line;
		index = scope->caller;
	}
	return index == V8_NONE ? count : 0;
}
