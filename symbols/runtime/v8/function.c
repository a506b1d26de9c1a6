#include "symbols/runtime/v8/function.h"

#define NAME_LENGTH_MAX 256

/* A function that begins further right than this is in minified code. */
#define WRITTEN_COLUMN_MAX 200

#define INTERPRETER_DATA_BYTECODE 8
#define DEBUG_INFO_SCRIPT 24

/* In a ScopeInfo. The parts that follow these are there only if the flags say so. */
#define SCOPE_FLAGS 8
#define SCOPE_LOCAL_COUNT 24
#define SCOPE_PARTS 32

#define SCOPE_HAS_CLASS_VARIABLE (1 << 10)
#define SCOPE_HAS_NAME (3 << 12)
#define SCOPE_HAS_INFERRED_NAME (1 << 14) /* exactly the scopes of functions have room for it */

/* From this many on, one hash table stands for the names of the locals. */
#define INLINED_LOCALS_MAX 75

/* Where the parts of a function's ScopeInfo are. */
struct scope_parts {
	int64_t name; /* 0 if it has none */
	int64_t inferred_name;
	int64_t positions;
};

/* False for the scope of a script, a module or an eval. */
static bool find_parts(struct v8_heap *heap, uint64_t scope, struct scope_parts *parts)
{
	bool positions_lead = heap->layout->release->has_leading_scope_positions;
	uint64_t word = v8_field(heap, scope, SCOPE_FLAGS);
	uint32_t flags = positions_lead ? word : word >> 32;
	int64_t locals = v8_smi(v8_field(heap, scope, SCOPE_LOCAL_COUNT));
	int64_t words = positions_lead ? 2 : 0;

	words += locals + (locals < INLINED_LOCALS_MAX ? locals : 1);
	words += !!(flags & SCOPE_HAS_CLASS_VARIABLE);
	parts->name = flags & SCOPE_HAS_NAME ? SCOPE_PARTS + words * V8_WORD : 0;
	words += parts->name ? 2 : 0;
	parts->inferred_name = SCOPE_PARTS + words * V8_WORD;
	parts->positions = positions_lead ? SCOPE_PARTS : parts->inferred_name + V8_WORD;
	return flags & SCOPE_HAS_INFERRED_NAME;
}

/* Takes "" for what is no string, as V8 does, but NULL for a string that cannot be read. */
static char *read_name(struct v8_heap *heap, uint64_t scope, int64_t offset)
{
	uint64_t string = offset ? v8_field(heap, scope, offset) : 0;
	char *name;

	if (!v8_is_string(heap, string))
		return g_strdup("");
	name = v8_string(heap, string, NAME_LENGTH_MAX);
	if (v8_field(heap, scope, offset) != string)
		g_clear_pointer(&name, g_free);
	return name;
}

/* A function without a name may have one from what it is assigned to, such as `cart.total`. */
static bool read_scope(struct v8_heap *heap, uint64_t scope, struct v8_function *function)
{
	struct scope_parts parts;

	if (!v8_is(heap, scope, heap->layout->types.scope_info))
		return false;
	if (!find_parts(heap, scope, &parts)) {
		function->name = g_strdup("");
		return true;
	}
	function->start = v8_smi(v8_field(heap, scope, parts.positions));
	function->name = read_name(heap, scope, parts.name);
	if (function->name && !*function->name) {
		g_free(function->name);
		function->name = read_name(heap, scope, parts.inferred_name);
	}
	return function->name;
}

/* Minified code has many functions of one name on one line. Only the column tells them apart. */
static char *name_with_place(const struct v8_function *function, const struct v8_script *script)
{
	uint32_t line = function->first_line, column = v8_script_column(script, function->start);
	g_autofree char *file = script->file ? g_path_get_basename(script->file) : g_strdup("eval");

	if (*function->name && column <= WRITTEN_COLUMN_MAX)
		return g_strdup(function->name);
	if (*function->name)
		return g_strdup_printf("%s (%s:%u:%u)", function->name, file, line, column);
	if (!line)
		return g_strdup_printf("(anonymous %s)", file);
	return g_strdup_printf("(anonymous %s:%u:%u)", file, line, column);
}

static uint64_t script_of(struct v8_heap *heap, uint64_t shared)
{
	uint64_t script = v8_field(heap, shared, heap->layout->shared_script);

	if (v8_is(heap, script, heap->layout->types.debug_info))
		return v8_field(heap, script, DEBUG_INFO_SCRIPT);
	return script;
}

struct v8_script *v8_function_read(struct v8_heap *heap, uint64_t shared,
				   struct v8_function *function)
{
	uint64_t scope = v8_field(heap, shared, heap->layout->shared_name);
	struct v8_script *script;
	char *name;

	*function = (struct v8_function){};
	if (!v8_is(heap, shared, heap->layout->types.shared) || !read_scope(heap, scope, function))
		return NULL;
	script = v8_script_read(heap, script_of(heap, shared));
	if (!script || v8_field(heap, shared, heap->layout->shared_name) != scope) {
		v8_script_unref(script);
		return NULL;
	}
	function->file = script->file ? g_ref_string_acquire(script->file) : NULL;
	function->first_line = v8_script_line(script, MAX(function->start, 0));
	name = name_with_place(function, script);
	g_free(function->name);
	function->name = name;
	return script;
}

void v8_function_clear(struct v8_function *function)
{
	g_clear_pointer(&function->name, g_free);
	g_clear_pointer(&function->file, g_ref_string_release);
}

bool v8_function_owns(struct v8_heap *heap, uint64_t shared, uint64_t bytecode)
{
	const struct v8_layout *layout = heap->layout;
	uint64_t data;

	if (!v8_is(heap, shared, layout->types.shared))
		return false;
	data = v8_field(heap, shared, V8_SHARED_DATA);
	if (data != bytecode && v8_is(heap, data, layout->types.code))
		data = v8_field(heap, data, layout->release->code_data);
	return v8_bytecode_in(heap, data) == bytecode;
}

uint64_t v8_bytecode_in(struct v8_heap *heap, uint64_t data)
{
	if (v8_is(heap, data, heap->layout->types.interpreter_data))
		data = v8_field(heap, data, INTERPRETER_DATA_BYTECODE);
	return v8_is(heap, data, heap->layout->types.bytecode_array) ? data : 0;
}
