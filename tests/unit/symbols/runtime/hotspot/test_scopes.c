/* The reader of scopes and methods, on a JVM that is made up in this process. */
#include "config/base/clock.h"
#include "symbols/core/symbolize.h"
#include "symbols/runtime/hotspot/method.h"
#include "symbols/runtime/hotspot/scopes.h"
#include "symbols/runtime/vm_walker.h"
#include "tests/unit/support/unit.h"

#define CODE 0x10000
#define ADDRESS(object) ((uintptr_t) & (object))
#define SPAN(array)                                            \
	{                                                      \
		ADDRESS(array), ADDRESS(array) + sizeof(array) \
	}

struct symbol_in_jvm {
	uint16_t length;
	char body[14];
};

struct constant_in_jvm {
	const void *pool;
	uint32_t length;
	uint16_t flags, code_size, name, signature;
	uint8_t code_and_lines[20];
};

static struct symbol_in_jvm class = { 3, "a/B" }, descriptor = { 3, "()V" };
static struct symbol_in_jvm names[] = { { 5, "outer" }, { 5, "inner" } };
static const void *klass[] = { &class, NULL };
static const void *pool[] = { klass, NULL, &descriptor, &names[0], &names[1] };

/* Each has eight bytes of code, with lines 1, 2 and 3 from the bcis 0, 2 and 4. */
#define CONSTANT(name)                                        \
	{                                                     \
		pool, 5, 1, 8, name, 2,                       \
		{                                             \
			0xb8, [8] = 1, 2 << 3 | 1, 2 << 3 | 1 \
		}                                             \
	}
static const struct constant_in_jvm constants[] = { CONSTANT(3), CONSTANT(4) };
static const void *methods[] = { &constants[0], &constants[1] };
static const void *metadata[] = { &methods[0], &methods[1] };
static uint32_t unloaded_classes;

static const struct hotspot_layout layout = {
	.pc_desc = { .size = 8, .pc = 0, .scope = 4 },
	.constant = { .size = offsetof(struct constant_in_jvm, code_and_lines),
		      .length = offsetof(struct constant_in_jvm, length),
		      .flags = offsetof(struct constant_in_jvm, flags),
		      .code_size = offsetof(struct constant_in_jvm, code_size),
		      .name = offsetof(struct constant_in_jvm, name),
		      .signature = offsetof(struct constant_in_jvm, signature) },
	.pool = { .source_file = 8 },
	.klass = { .methods = 8 },
	.loader = { .is_for_one_class = HOTSPOT_ABSENT },
	.symbol = { .body = offsetof(struct symbol_in_jvm, body) },
};

/* A scope is its caller's offset, 1 + the index of its method, and 1 + its bci. */
enum {
	OUTER_2 = 1,
	INNER_0 = 4,
	INNER_4 = 7,
	OUTER_4 = 10,
	LOOP = 13,
	NO_METHOD = 16,
	ALONE = 19
};
static const uint8_t stream[] = {
	[OUTER_2] = 0, 1, 3, [INNER_0] = OUTER_2, 2, 1, [INNER_4] = OUTER_2, 2, 5,
	[OUTER_4] = 0, 1, 5, [LOOP] = LOOP,	  1, 1, [NO_METHOD] = 0,     3, 1,
	[ALONE] = 0,   2, 1,
};

static struct hotspot_jvm *jvm;
static struct process_memory *memory;
static struct hotspot_blob blob;

static int set_up(G_GNUC_UNUSED void **state)
{
	jvm = g_new0(struct hotspot_jvm, 1);
	*jvm = (struct hotspot_jvm){
		.version = 17,
		.at = layout,
		.codelets = g_array_new(false, false, 1),
		.methods = g_hash_table_new_full(NULL, NULL, NULL, hotspot_method_unref),
		.unloadings.address = ADDRESS(unloaded_classes),
		.has_counters = true,
	};
	memory = process_memory_open(getpid(), getpid(), clock_now());
	blob = (struct hotspot_blob){ .entry.start = CODE, .stubs = CODE + 100 };
	return 0;
}

static int tear_down(G_GNUC_UNUSED void **state)
{
	hotspot_scopes_free(blob.scopes);
	process_memory_close(memory);
	hotspot_jvm_free(jvm);
	return 0;
}

/* With PcDescs at the offsets 10 and 20. */
static bool read_scopes(uint32_t first, uint32_t second)
{
	const uint32_t pcs[] = { -1, 0, 10, first, 20, second, INT32_MAX, 0 };
	const struct hotspot_debug_info info = { ADDRESS(methods[0]), SPAN(pcs), SPAN(stream),
						 SPAN(metadata) };

	hotspot_scopes_free(blob.scopes);
	blob.scopes = hotspot_scopes_read(jvm, memory, &info, &blob.entry.bytes);
	return blob.scopes;
}

static enum unwind_end step(struct vm_walk *walk)
{
	hotspot_emit_between(walk, &blob, walk->registers[ARCH_PC]);
	return UNWIND_COMPLETE;
}

/* A "?" follows a frame that may stand for an inlined method. */
static void assert_leaf(uint32_t offset, const char *expected)
{
	const struct vm_binary binary = { .ops = &(struct vm_ops){ .step = step } };
	const struct vm_process process = { .binary = &binary, .state = jvm };
	struct module *code = module_new(MODULE_ANONYMOUS, "code");
	struct managed_frames *managed = managed_frames_new("java");
	struct vm_cache *cache = vm_cache_new();
	struct vm_walker *walker = vm_walker_new(&process, code, cache, managed, true);
	struct frame_stepper *stepper = vm_walker_begin(walker, NULL, 1, false);
	uint64_t registers[ARCH_REGISTER_COUNT] = { [ARCH_PC] = CODE + offset };
	struct mapping mapping = { 0, UINT32_MAX, 0, code };
	g_autoptr(GString) text = g_string_new(NULL);
	struct frame frames[4];
	struct stack stack = { frames, 0, G_N_ELEMENTS(frames) };

	stepper->step(stepper,
		      &(struct stepped_frame){ .state = &(struct thread_state){},
					       .mapping = &mapping,
					       .registers = registers },
		      &stack);
	for (const struct frame *frame = frames; frame < frames + stack.depth; frame++) {
		const struct source_frame *source =
			(void *)symbolize_lines(frame->module, frame->offset)->data;

		g_string_append_printf(text, "%s%s:%u%s", text->len ? " " : "", source->name,
				       source->line, source->hides_inlined ? "?" : "");
	}
	assert_string_equal(text->str, expected);
	vm_walker_free(walker);
	vm_cache_free(cache);
	managed_frames_free(managed);
	module_unref(code);
}

TEST(a_leaf_has_only_the_frames_that_its_neighbours_share)
{
	assert_true(read_scopes(INNER_0, INNER_4));
	assert_leaf(5, "a.B.outer:0?");
	assert_leaf(10, "a.B.inner:1 a.B.outer:2");
	assert_leaf(15, "a.B.inner:0? a.B.outer:2");
	assert_leaf(25, "a.B.outer:0?");
	assert_true(hotspot_has_scope(&blob, CODE + 20) && !hotspot_has_scope(&blob, CODE + 19));
	assert_true(read_scopes(INNER_4, OUTER_4));
	assert_leaf(15, "a.B.outer:0?");
}

TEST(between_two_rounds_of_a_loop_no_inlined_method_is_certain)
{
	assert_true(read_scopes(INNER_4, INNER_0));
	assert_leaf(15, "a.B.outer:0?");
	assert_true(read_scopes(INNER_0, INNER_0));
	assert_leaf(15, "a.B.outer:0?");
}

TEST(with_all_scopes_the_next_one_covers_the_leaf)
{
	jvm->has_all_scopes = true;
	assert_true(read_scopes(OUTER_4, INNER_4));
	assert_leaf(9, "a.B.outer:3");
	assert_leaf(10, "a.B.inner:3 a.B.outer:2");
}

TEST(damaged_scopes_are_refused)
{
	static const uint32_t damaged[] = { LOOP, NO_METHOD, ALONE, sizeof(stream) - 1,
					    UINT32_MAX };

	for (size_t i = 0; i < G_N_ELEMENTS(damaged); i++)
		assert_false(read_scopes(OUTER_2, damaged[i]));
}

TEST(a_method_that_may_be_unloaded_does_not_name_its_successor)
{
	uint64_t sampled_at = clock_now();
	struct hotspot_method *method;

	unloaded_classes++;
	hotspot_methods_begin(jvm, memory, sampled_at);
	assert_null(hotspot_method_read(jvm, memory, ADDRESS(methods[0])));
	class.body[2] = 'C';
	hotspot_methods_begin(jvm, memory, clock_now());
	method = hotspot_method_get(jvm, memory, ADDRESS(methods[0]));
	class.body[2] = 'B';
	assert_string_equal(method->name, "a.C.outer");
	hotspot_method_unref(method);
}

static struct {
	uint64_t count, last_start;
} pauses[HOTSPOT_PAUSE_KINDS];

/* Returns the time since which compiled code is certain. */
static uint64_t add_pause(enum hotspot_pause_kind kind, uint64_t start)
{
	pauses[kind].count++;
	pauses[kind].last_start = start;
	return hotspot_code_stable_since(jvm, memory, jvm->heaps);
}

TEST(a_cycle_of_g1_puts_only_code_from_before_its_start_in_doubt)
{
	uint64_t before = clock_now(), after, since;

	unloaded_classes = 0;
	jvm->version = 25;
	jvm->uses_g1 = true;
	for (int i = 0; i < HOTSPOT_PAUSE_KINDS; i++)
		jvm->pauses[i] =
			(struct hotspot_pauses){ .count.address = ADDRESS(pauses[i].count),
						 .last_start = ADDRESS(pauses[i].last_start) };
	assert_int_equal(add_pause(HOTSPOT_PAUSE_YOUNG, 100), 0);
	after = clock_now();
	since = add_pause(HOTSPOT_PAUSE_IN_CYCLE, 101);
	assert_in_range(since, before, after);

	/* Both pauses come between two reads. */
	pauses[HOTSPOT_PAUSE_YOUNG].count++;
	pauses[HOTSPOT_PAUSE_YOUNG].last_start = 200;
	g_usleep(20000);
	before = clock_now();
	since = add_pause(HOTSPOT_PAUSE_IN_CYCLE, 200 + 10 * NSEC_PER_MSEC);
	assert_in_range(since + 10 * NSEC_PER_MSEC, before, clock_now());

	before = clock_now();
	assert_true(add_pause(HOTSPOT_PAUSE_FULL, NSEC_PER_SEC) >= before);
	jvm->uses_g1 = false;
	before = clock_now();
	assert_true(add_pause(HOTSPOT_PAUSE_IN_CYCLE, 2 * NSEC_PER_SEC) >= before);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup_teardown(
			a_leaf_has_only_the_frames_that_its_neighbours_share, set_up, tear_down),
		cmocka_unit_test_setup_teardown(
			between_two_rounds_of_a_loop_no_inlined_method_is_certain, set_up,
			tear_down),
		cmocka_unit_test_setup_teardown(with_all_scopes_the_next_one_covers_the_leaf,
						set_up, tear_down),
		cmocka_unit_test_setup_teardown(damaged_scopes_are_refused, set_up, tear_down),
		cmocka_unit_test_setup_teardown(
			a_method_that_may_be_unloaded_does_not_name_its_successor, set_up,
			tear_down),
		cmocka_unit_test_setup_teardown(
			a_cycle_of_g1_puts_only_code_from_before_its_start_in_doubt, set_up,
			tear_down),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
