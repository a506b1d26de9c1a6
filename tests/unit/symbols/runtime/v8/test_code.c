/* V8's reader, on the heap of a made-up node 20 that changes under it. */
#include "symbols/runtime/v8/code.h"
#include "symbols/runtime/v8/function.h"
#include "tests/unit/support/saved_walk.h"
#include "tests/unit/support/unit.h"

#define BASE 0x100000
#define HEAP_SIZE 0x4000
#define SMI(value) ((uint64_t)(value) << 32)
#define POSITION(offset, inlining) (((offset) + 1) << 1 | (uint64_t)((inlining) + 1) << 31)

enum {
	TWO_BYTE = 0,
	ONE_BYTE = 8,
	CONS = 9,
	SLICED = 11,
	THIN = 13
};
enum {
	MAP = 200,
	BYTES,
	ARRAY,
	BYTECODE,
	CODE,
	STREAM,
	SCOPE,
	SCRIPT,
	SHARED,
	OTHER
};

#define TURBOFAN_KIND 13
#define FUNCTION_SCOPE 0x4171c2
#define CODE_SIZE 256

static const struct v8_release release = {
	.code_data = 16,
	.code_start = 40,
	.code_flags = 48,
	.code_size = 56,
	.regexp_kind = 3,
	.bytecode_positions = 32,
	.literals_index = 2,
	.optimization_index = 5,
	.script_source_url = 112,
};

static const struct v8_layout layout = {
	.release = &release,
	.types = { .byte_array = BYTES,
		   .fixed_array = ARRAY,
		   .bytecode_array = BYTECODE,
		   .code = CODE,
		   .instruction_stream = STREAM,
		   .scope_info = SCOPE,
		   .script = SCRIPT,
		   .shared = SHARED },
	.closure_shared = 24,
	.shared_name = 16,
	.shared_script = 32,
	.bytecode_data = 54,
	.code_header_size = 16,
	.baseline_kind = 11,
};

static struct saved_memory *memory;
static struct v8_heap *heap;
static uint64_t *words;
static size_t used;
static uint64_t script, outer, inner, bytecode, closure, stream, optimisation, inlining;

static uint64_t *fields(uint64_t object)
{
	return &words[(object - BASE) / V8_WORD];
}

/* The first object is the map of maps. */
static uint64_t allocate(int type, const void *body, size_t size)
{
	uint64_t map = BASE + used * V8_WORD + V8_TAG, object = map + 2 * V8_WORD;

	fields(map)[0] = BASE + V8_TAG;
	fields(map)[1] = SMI(type);
	fields(object)[0] = map;
	memcpy(fields(object) + 1, body, size);
	used += 3 + (size + V8_WORD - 1) / V8_WORD;
	return object;
}

#define NEW(type, ...) \
	allocate(type, (uint64_t[]){ __VA_ARGS__ }, sizeof((uint64_t[]){ __VA_ARGS__ }))

/* Strings and byte arrays both have their length in the upper half of the first field. */
static uint64_t sequence(int type, const void *data, size_t size)
{
	uint64_t body[64] = { SMI(type == TWO_BYTE ? size / 2 : size) };

	memcpy(body + 1, data, size);
	return allocate(type, body, V8_WORD + size);
}

static uint64_t string(const char *text)
{
	return sequence(ONE_BYTE, text, strlen(text));
}

/* It has one local, whose name comes before the function's. */
static uint64_t function(const char *name, const char *inferred, int start, uint64_t data)
{
	uint64_t scope = NEW(SCOPE, SMI(FUNCTION_SCOPE), 0, SMI(1), string("local"), 0,
			     string(name), 0, string(inferred), SMI(start), SMI(start + 5));

	return NEW(SHARED, data, scope, 0, script);
}

/* outer() calls inner() on line 3. That is inlined from offset 20 to 39, and on from 60. */
static void make_optimised(void)
{
	static const char positions[] = "\x02\x2c\x28\xa8\x80\x80\x80\x10\x28\xa7\x80\x80\x80\x10"
					"\x28\xa8\x80\x80\x80\x10";
	uint64_t code;

	inlining = NEW(BYTES, SMI(16), POSITION(14, -1), 0);
	optimisation = NEW(ARRAY, SMI(8), 0, SMI(1), NEW(ARRAY, SMI(1), inner | 2), 0, 0, SMI(7),
			   outer, inlining);
	code = NEW(CODE, 0, optimisation, sequence(BYTES, positions, sizeof(positions) - 1), 0, 0,
		   TURBOFAN_KIND, CODE_SIZE);
	used = (used + 3) / 4 * 4;
	stream = NEW(STREAM, code);
	fields(code)[5] = stream - V8_TAG + layout.code_header_size;
	used += 2 * CODE_SIZE / V8_WORD;
}

static int make_heap(G_GNUC_UNUSED void **state)
{
	memory = saved_memory_new();
	words = saved_memory_add(memory, BASE, NULL, HEAP_SIZE);
	heap = v8_heap_new(&layout, saved_memory_reader(memory));
	used = 0;
	NEW(MAP, 0);
	script = NEW(SCRIPT, string("line\r\nline2\nline3\rline four\n"),
		     string("file:///srv/my%20shop/cart.mjs?v=2"), 0, 0, 0, 0, 0, SMI(42), 0, 0, 0,
		     0, 0, 0);
	bytecode = NEW(BYTECODE, SMI(20), 0, 0, sequence(BYTES, "\x02\x20\x0a\x18", 4));
	outer = function("outer", "", 7, bytecode);
	inner = function("", "cart.inner", 19, 0);
	closure = NEW(OTHER, 0, 0, outer);
	make_optimised();
	return 0;
}

static int free_heap(G_GNUC_UNUSED void **state)
{
	v8_heap_free(heap);
	saved_memory_free(memory);
	return 0;
}

static struct v8_code *code_at(uint64_t offset)
{
	return v8_code_at(heap, stream - V8_TAG + layout.code_header_size + offset,
			  &(struct v8_hints){});
}

static void assert_frames(const struct v8_code *code, uint64_t place, bool after_call,
			  const char *expected)
{
	struct source_frame frames[V8_INLINED_MAX];
	unsigned int count = v8_code_frames(code, place, after_call, frames);
	g_autoptr(GString) text = g_string_new("");

	for (unsigned int i = 0; i < count; i++) {
		assert_string_equal(frames[i].file, "/srv/my shop/cart.mjs");
		g_string_append_printf(text, "%s%s:%u", i ? " " : "", frames[i].name,
				       frames[i].line);
	}
	assert_string_equal(text->str, expected);
}

static bool is_current(const struct v8_code *code)
{
	for (uint32_t i = 0; i < code->witness_count; i++)
		if (memcmp(fields(code->witnesses[i].address), code->witnesses[i].bytes,
			   code->witnesses[i].size) != 0)
			return false;
	return true;
}

TEST(test_optimised_code_has_its_inlined_functions_and_their_lines)
{
	struct v8_code *code = code_at(CODE_SIZE - 1);

	assert_int_equal(code->kind, V8_CODE_TURBOFAN);
	assert_frames(code, code->start + 19, false, "outer:2");
	assert_frames(code, code->start + 20, false, "cart.inner:4 outer:3");
	assert_frames(code, code->start + 40, true, "cart.inner:4 outer:3");
	assert_frames(code, code->start + 40, false, "outer:2");
	assert_frames(code, code->start + 65, true, "cart.inner:4 outer:3");
	assert_frames(code, code->start + 200, false, "outer:2");
	assert_null(code_at(CODE_SIZE));
	v8_code_free(code);
}

TEST(test_other_code_with_the_same_pointers_is_noticed)
{
	struct v8_code *code = code_at(0);

	assert_true(is_current(code));
	fields(optimisation)[2 + release.optimization_index] = SMI(8);
	assert_false(is_current(code));
	v8_code_free(code);
}

TEST(test_only_its_own_closure_confirms_optimised_code)
{
	struct v8_code *code = code_at(0);

	assert_true(v8_code_is_confirmed(heap, code, &(struct v8_hints){ .closure = closure }));
	assert_false(v8_code_is_confirmed(heap, code, &(struct v8_hints){ 0, { closure } }));
	fields(closure)[3] = inner;
	assert_false(v8_code_is_confirmed(heap, code, &(struct v8_hints){ .closure = closure }));
	v8_code_free(code);
}

TEST(test_a_function_that_is_inlined_into_itself_is_refused)
{
	fields(inlining)[2] = POSITION(14, 0);
	assert_null(code_at(0));
}

TEST(test_bytecode_is_named_only_by_the_function_that_owns_it)
{
	struct v8_hints hints = { .closure = NEW(OTHER, 0, 0, inner) };
	struct v8_code *code;

	assert_null(v8_code_of_bytecode(heap, bytecode, &hints));
	hints.feedback[1] = NEW(OTHER, 0, 0, outer);
	code = v8_code_of_bytecode(heap, bytecode, &hints);
	assert_frames(code, 0, false, "outer:2");
	assert_frames(code, layout.bytecode_data - V8_TAG + 5, false, "outer:3");
	assert_true(is_current(code));
	fields(script)[V8_SCRIPT_ID / V8_WORD] = SMI(43);
	assert_false(is_current(code));
	v8_code_free(code);
}

static void assert_name(uint64_t shared, const char *expected)
{
	struct v8_function read;

	v8_script_unref(v8_function_read(heap, shared, &read));
	assert_string_equal(read.name, expected);
	v8_function_clear(&read);
}

TEST(test_an_anonymous_function_is_named_by_its_place_in_the_current_script)
{
	uint64_t anonymous = function("", "", 14, 0);

	assert_name(anonymous, "(anonymous cart.mjs:3:3)");
	fields(script)[1] = string("all on one long line");
	fields(script)[2] = 0;
	fields(script)[V8_SCRIPT_ID / V8_WORD] = SMI(43);
	assert_name(anonymous, "(anonymous eval:1:15)");
}

TEST(test_functions_of_one_name_in_minified_code_are_told_apart)
{
	g_autofree char *line = g_strnfill(400, ';');

	fields(script)[1] = string(line);
	assert_name(function("e", "", 14, 0), "e");
	assert_name(function("e", "", 250, 0), "e (cart.mjs:1:251)");
	assert_name(function("e", "", 300, 0), "e (cart.mjs:1:301)");
}

TEST(test_strings_of_every_shape_are_read_and_a_circle_ends)
{
	uint64_t wide = sequence(TWO_BYTE, u"\u5408\u8a08", 4);
	uint64_t cons = NEW(CONS, SMI(6), string("caf\xe9"), NEW(THIN, SMI(2), wide));
	g_autofree char *text = v8_string(heap, NEW(SLICED, SMI(3), cons, SMI(2)), 10);

	assert_string_equal(text, "f\u00e9\u5408");
	assert_null(v8_string(heap, cons, 5));
	assert_null(v8_string(heap, outer, 10));
	fields(cons)[2] = cons;
	assert_null(v8_string(heap, cons, 10));
}

#define WITH_HEAP(test) cmocka_unit_test_setup_teardown(test, make_heap, free_heap)

int main(void)
{
	const struct CMUnitTest tests[] = {
		WITH_HEAP(test_optimised_code_has_its_inlined_functions_and_their_lines),
		WITH_HEAP(test_other_code_with_the_same_pointers_is_noticed),
		WITH_HEAP(test_only_its_own_closure_confirms_optimised_code),
		WITH_HEAP(test_a_function_that_is_inlined_into_itself_is_refused),
		WITH_HEAP(test_bytecode_is_named_only_by_the_function_that_owns_it),
		WITH_HEAP(test_an_anonymous_function_is_named_by_its_place_in_the_current_script),
		WITH_HEAP(test_functions_of_one_name_in_minified_code_are_told_apart),
		WITH_HEAP(test_strings_of_every_shape_are_read_and_a_circle_ends),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
