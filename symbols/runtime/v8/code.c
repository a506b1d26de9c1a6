#include "symbols/runtime/v8/code.h"

#include "symbols/runtime/v8/source.h"

#define CODE_ALIGNMENT 32
#define CODE_SIZE_MAX (1 << 20)
#define PAGE_SIZE_MIN 4096
#define SCAN_SIZE_MAX (64 << 10)

#define STREAM_CODE 8
#define CODE_RELOCATIONS 8
#define STREAM_RELOCATIONS 16
#define CODE_KIND_MASK 0xf
#define HINT_COUNT 3

void v8_code_free(struct v8_code *code)
{
	v8_source_free(code->source);
	g_free(code);
}

static struct v8_code *code_finish(struct v8_code *code, bool is_whole)
{
	if (!is_whole) {
		v8_code_free(code);
		return NULL;
	}
	code->bytes = sizeof(*code) + (code->source ? v8_source_bytes(code->source) : 0);
	return code;
}

static bool witness(struct v8_heap *heap, struct v8_code *code, uint64_t object, int64_t offset,
		    uint32_t size)
{
	struct vm_witness *next = &code->witnesses[code->witness_count++];

	next->address = object - V8_TAG + offset;
	next->size = size;
	return process_memory_read(heap->memory, next->address, next->bytes, size);
}

/* A program that compiles in a loop can repeat every pointer, but not the number of a script. */
static bool witness_script(struct v8_heap *heap, struct v8_code *code)
{
	return code->source && witness(heap, code, code->source->script, V8_SCRIPT_ID, V8_WORD);
}

/* A hint's own type is not checked: the old copy of a closure that has moved serves as well. */
static uint64_t follow_hint(struct v8_heap *heap, const struct v8_hints *hints, unsigned int index)
{
	if (index)
		return v8_field(heap, hints->feedback[index - 1], V8_FEEDBACK_SHARED);
	return v8_field(heap, hints->closure, heap->layout->closure_shared);
}

/* A bytecode array does not point to its function. */
static uint64_t find_owner(struct v8_heap *heap, uint64_t bytecode, const struct v8_hints *hints)
{
	for (unsigned int i = 0; bytecode && i < HINT_COUNT; i++) {
		uint64_t shared = follow_hint(heap, hints, i);

		if (v8_function_owns(heap, shared, bytecode))
			return shared;
	}
	return 0;
}

bool v8_code_is_confirmed(struct v8_heap *heap, const struct v8_code *code,
			  const struct v8_hints *hints)
{
	/* An optimised frame has other things where the feedback vector would be. */
	unsigned int count = code->source && code->source->returns ? 1 : HINT_COUNT;

	for (unsigned int i = 0; code->source && i < count; i++)
		if (follow_hint(heap, hints, i) == code->source->shared)
			return true;
	return false;
}

struct v8_code *v8_code_of_bytecode(struct v8_heap *heap, uint64_t bytecode,
				    const struct v8_hints *hints)
{
	uint64_t shared = find_owner(heap, bytecode, hints);
	struct v8_code *code = g_new0(struct v8_code, 1);

	code->kind = V8_CODE_BYTECODE;
	code->start = bytecode;
	code->witnesses[0].is_mutable = true; /* the function may get baseline code */
	if (shared && witness(heap, code, shared, V8_SHARED_DATA, VM_WITNESS_BYTES) &&
	    witness(heap, code, bytecode, V8_LENGTH, VM_WITNESS_BYTES) &&
	    v8_function_owns(heap, shared, bytecode))
		code->source = v8_source_of_bytecode(heap, shared, bytecode);
	return code_finish(code, witness_script(heap, code));
}

static bool read_baseline(struct v8_heap *heap, struct v8_code *code, uint64_t object,
			  const struct v8_hints *hints)
{
	unsigned int offset = heap->layout->release->code_data;
	uint64_t bytecode, shared;

	if (!witness(heap, code, object, offset, 2 * V8_WORD))
		return false;
	bytecode = v8_bytecode_in(heap, v8_field(heap, object, offset));
	shared = find_owner(heap, bytecode, hints);
	if (!shared)
		return bytecode;
	code->source = v8_source_of_baseline(heap, shared, bytecode,
					     v8_field(heap, object, offset + V8_WORD));
	return witness_script(heap, code);
}

static GArray *read_returns(struct v8_heap *heap, const struct v8_code *code, uint64_t object,
			    const GArray *positions)
{
	bool is_maglev = code->kind == V8_CODE_MAGLEV;
	const struct v8_layout *layout = heap->layout;
	uint64_t stream = code->start - layout->code_header_size + V8_TAG;
	/* Up to node 20, they are in the Code, before its other fields. */
	uint64_t array = layout->release->code_data > CODE_RELOCATIONS
				 ? v8_field(heap, object, CODE_RELOCATIONS)
				 : v8_field(heap, stream, STREAM_RELOCATIONS);
	g_autoptr(GBytes) relocations = v8_bytes(heap, array), safepoints = NULL;

	/* These follow the instructions, as their size follows that of the instructions. */
	if (layout->release->has_late_exits ||
	    (is_maglev && layout->release->maglev_has_only_exits))
		safepoints = v8_copy(heap, code->start + code->size,
				     v8_field(heap, object, layout->release->code_size) >> 32);
	return v8_return_positions(layout, relocations,
				   &(struct v8_calls){ safepoints, is_maglev, positions });
}

static bool read_optimised(struct v8_heap *heap, struct v8_code *code, uint64_t object)
{
	const struct v8_release *release = heap->layout->release;
	uint64_t data;
	g_autoptr(GBytes) table = NULL;
	GArray *places;

	if (!witness(heap, code, object, release->code_data, V8_WORD))
		return false;
	data = v8_field(heap, object, release->code_data);
	/* Each optimisation has a number. Dead data keeps it, hence the first witness. */
	if (v8_array_length(heap, data) <= release->optimization_index + 2U ||
	    !witness(heap, code, data, V8_ELEMENTS + release->optimization_index * V8_WORD,
		     V8_WORD))
		return false;
	table = v8_bytes(heap, v8_field(heap, object, release->code_data + V8_WORD));
	places = v8_source_positions(heap->layout, table);
	code->source = v8_source_of_optimised(heap, data, places,
					      read_returns(heap, code, object, places));
	return code->source;
}

static enum v8_code_kind kind_of(const struct v8_layout *layout, uint64_t flags)
{
	int kind = (int)(flags & CODE_KIND_MASK);

	if (kind >= layout->baseline_kind && kind <= layout->baseline_kind + 2)
		return V8_CODE_BASELINE + (kind - layout->baseline_kind);
	if (kind == layout->release->regexp_kind)
		return V8_CODE_REGEXP;
	return kind == layout->release->regexp_kind - 1 ? V8_CODE_BUILTIN : V8_CODE_STUB;
}

/* `stream` is the object with the instructions, which is the Code itself in node 18. */
static bool read_code(struct v8_heap *heap, struct v8_code *code, uint64_t stream, uint64_t pc,
		      const struct v8_hints *hints)
{
	const struct v8_layout *layout = heap->layout;
	const struct v8_release *release = layout->release;
	uint64_t object = stream;

	code->start = stream - V8_TAG + layout->code_header_size;
	if (!witness(heap, code, stream, 0, MIN(layout->code_header_size, VM_WITNESS_BYTES)))
		return false;
	if (release->code_start) {
		object = v8_field(heap, stream, STREAM_CODE);
		if (v8_field(heap, object, release->code_start) != code->start)
			return false;
	}
	code->size = v8_field(heap, object, release->code_size);
	if (!v8_is(heap, object, layout->types.code) || code->size > CODE_SIZE_MAX ||
	    pc - code->start >= code->size)
		return false;
	code->kind = kind_of(layout, v8_field(heap, object, release->code_flags));
	if (code->kind == V8_CODE_BASELINE)
		return read_baseline(heap, code, object, hints);
	if (code->kind == V8_CODE_MAGLEV || code->kind == V8_CODE_TURBOFAN)
		return read_optimised(heap, code, object);
	return true;
}

/* The object of the last header in a block of memory, or 0. Instructions start aligned. */
static uint64_t find_header_in(struct v8_heap *heap, const uint8_t *block, uint64_t address,
			       size_t size)
{
	const struct v8_layout *layout = heap->layout;

	for (size_t end = size; end; end -= V8_WORD) {
		uint64_t header = address + end - V8_WORD, map;

		if ((header + layout->code_header_size) % CODE_ALIGNMENT)
			continue;
		memcpy(&map, block + end - V8_WORD, sizeof(map));
		if (v8_map_type(heap, map) == layout->types.instruction_stream)
			return header + V8_TAG;
	}
	return 0;
}

/* The nearest header before `pc`, or 0. */
static uint64_t find_header(struct v8_heap *heap, uint64_t pc)
{
	g_autofree uint8_t *block = g_malloc(SCAN_SIZE_MAX);
	uint64_t end = pc - pc % V8_WORD, stream = 0;
	size_t step = PAGE_SIZE_MIN;

	while (!stream && end && pc - end < CODE_SIZE_MAX) {
		uint64_t start = (end - 1) / step * step;

		if (process_memory_read(heap->memory, start, block, end - start)) {
			stream = find_header_in(heap, block, start, end - start);
			end = start;
			step = MIN(step * 2, SCAN_SIZE_MAX);
		} else if (step > PAGE_SIZE_MIN) {
			step = PAGE_SIZE_MIN;
		} else {
			break;
		}
	}
	return stream;
}

struct v8_code *v8_code_at(struct v8_heap *heap, uint64_t pc, const struct v8_hints *hints)
{
	uint64_t stream = find_header(heap, pc);
	struct v8_code *code = g_new0(struct v8_code, 1);

	return code_finish(code, stream && read_code(heap, code, stream, pc, hints));
}

unsigned int v8_code_frames(const struct v8_code *code, uint64_t place, bool is_return_address,
			    struct source_frame frames[V8_INLINED_MAX])
{
	int64_t offset = (int32_t)(place - code->start);

	if (!code->source)
		return 0;
	if (code->kind == V8_CODE_BYTECODE)
		offset = (int32_t)place - (int64_t)code->source->first_offset;
	return v8_source_frames(code->source, offset, is_return_address, frames);
}
