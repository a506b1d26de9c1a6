/* The walker and the reader, on a made-up process like 3.11 that is caught at awkward moments. */
#include "symbols/runtime/walker/python.h"

#include "symbols/runtime/python/code.h"
#include "tests/unit/support/saved_walk.h"
#include "tests/unit/support/unit.h"

#define BASE UINT64_C(0x7f0000010000)
#define THREAD_ID 0x7f0000900000
#define CODE_TYPE 0x500000
#define ASCII_STATE (1 | 8 | 16)
#define DEPTH 3

struct fake_string {
	uint64_t length, state;
	char data[80];
};

struct fake_code {
	uint64_t references, type, size, name, file, lines, first_line, flags;
};

struct fake_frame {
	uint64_t code, previous, instruction;
	uint64_t owner;
};

struct fake_thread {
	uint64_t prev, next, interpreter, cframe, id;
};

struct fake_cframe {
	uint64_t frame, previous;
};

/* main() calls step(), and through C that calls leaf(). The sampled thread is last in the list. */
static struct fake_process {
	uint64_t interpreters;
	struct {
		uint64_t next, threads;
	} interpreter, subinterpreter;
	struct fake_thread other, thread;
	struct fake_cframe root, other_root;
	char rest_of_thread[PYTHON_THREAD_SIZE];
	struct fake_cframe inner, outer;
	struct fake_frame frames[DEPTH];
	struct fake_code codes[DEPTH];
	struct fake_string names[DEPTH], file;
	struct {
		uint64_t references, type, size;
		uint8_t data[8];
	} lines;
} * fake;

#define AT(member) (BASE + offsetof(struct fake_process, member))
#define AT_INDEX(array, i) (AT(array) + (i) * sizeof(fake->array[0]))

static const struct python_layout layout = {
	.runtime = BASE,
	.code_type = CODE_TYPE,
	.code_dealloc = 1,
	.minor = 11,
	.at = {
		.interpreter = { .threads = 8 },
		.thread = { .next = 8, .interpreter = 16, .frame = 24, .id = 32 },
		.cframe = { .previous = 8 },
		.frame = { .size = sizeof(struct fake_frame), .previous = 8, .instruction = 16 },
		.code = { sizeof(struct fake_code), .name = 24, .file = 32, .lines = 40, .first_line = 48 },
		.object = { .type = 8, .size = 16 },
		.string = { .state = 8, .ascii_data = 16, .compact_data = 16 },
		.bytes = { .data = 24 },
	},
};

static struct saved_memory *memory;
static struct interpreter_process process;
static struct walker_record *record;
static uint64_t hint;

static void set_string(struct fake_string *string, const char *text)
{
	*string = (struct fake_string){ .length = strlen(text), .state = ASCII_STATE };
	g_strlcpy(string->data, text, sizeof(string->data));
}

static int set_up(G_GNUC_UNUSED void **state)
{
	static const char *const names[DEPTH] = { "leaf", "step", "main" };

	memory = saved_memory_new();
	fake = saved_memory_add(memory, BASE, NULL, sizeof(*fake));
	*fake = (struct fake_process){
		.interpreters = AT(interpreter),
		.interpreter.threads = AT(other),
		.other = { 0, AT(thread), AT(interpreter), AT(other_root), THREAD_ID + (8 << 20) },
		.thread = { AT(other), 0, AT(interpreter), AT(inner), THREAD_ID },
		.inner = { AT(frames[0]), AT(outer) },
		.outer = { AT(frames[1]), AT(root) },
		.lines = { .size = 4,
			   .data = { 0xe8, 0, 0xe8, 4 } }, /* the first line, then 2 on */
	};
	set_string(&fake->file, "/srv/app.py");
	for (int i = 0; i < DEPTH; i++) {
		set_string(&fake->names[i], names[i]);
		fake->codes[i] = (struct fake_code){ 1,	       CODE_TYPE, 2,  AT_INDEX(names, i),
						     AT(file), AT(lines), 10, 0 };
		fake->frames[i] = (struct fake_frame){ AT_INDEX(codes, i),
						       i + 1 < DEPTH ? AT_INDEX(frames, i + 1) : 0,
						       AT_INDEX(codes, i + 1) + 2, 0 };
	}
	process = (struct interpreter_process){
		.memory = saved_memory_reader(memory),
		.entry = { .language = WALKER_PYTHON, .max_frames = WALKER_MAX_FRAMES },
	};
	memcpy(process.entry.layout, &layout, sizeof(layout));
	hint = 0;
	return 0;
}

static int tear_down(G_GNUC_UNUSED void **state)
{
	g_clear_pointer(&record, g_free);
	saved_memory_free(memory);
	return 0;
}

static void sample(uint64_t thread_pointer)
{
	struct walk_thread thread = { .pointer = thread_pointer };

	g_free(record);
	record = saved_walk_run(process.memory, &process.entry, &thread, &hint);
}

/* Each frame is "NAME FILE:LINE", and a "|" follows an entry. */
static void assert_frames(enum walker_end end, const char *expected)
{
	g_autoptr(GString) text = g_string_new("");
	const struct walker_frame *frame = NULL;

	while ((frame = walker_record_next(record, frame))) {
		struct script_code code = {};

		assert_true(python_read_code(&process, frame, &code));
		g_string_append_printf(text, "%s %s:%u%s", code.name, code.file ?: "",
				       python_line(&code, frame),
				       frame->flags & WALKER_FRAME_ENTRY ? " | " : ", ");
		g_free(code.name);
		g_free(code.file);
		g_bytes_unref(code.lines);
	}
	assert_string_equal(text->str, expected);
	assert_int_equal(record->end, end);
}

#define CALLERS "step /srv/app.py:12, main /srv/app.py:12 | "
#define WHOLE "leaf /srv/app.py:12 | " CALLERS

TEST(test_a_stack_has_its_lines_and_entries)
{
	sample(THREAD_ID);
	assert_frames(WALKER_COMPLETE, WHOLE);
	assert_int_equal(walker_record_next(record, NULL)->native_sp, AT(inner));
	assert_int_equal(hint, AT(thread));

	process.entry.max_frames = 1;
	fake->frames[0].instruction -= 4;
	sample(THREAD_ID);
	assert_frames(WALKER_CUT, "leaf /srv/app.py:10 | ");
}

TEST(test_the_thread_pointer_of_arm64_lies_past_the_id)
{
	sample(THREAD_ID + 0x7c0);
	assert_frames(WALKER_COMPLETE, WHOLE);
	sample(THREAD_ID + 0x20000);
	assert_frames(WALKER_NO_THREAD, "");
}

TEST(test_a_thread_that_has_yet_to_start_has_the_id_of_its_parent)
{
	fake->other.id = THREAD_ID;
	sample(THREAD_ID);
	assert_frames(WALKER_COMPLETE, WHOLE);
}

TEST(test_a_state_that_has_left_the_list_is_not_used)
{
	sample(THREAD_ID);
	fake->other.next = 0;
	sample(THREAD_ID);
	assert_frames(WALKER_NO_THREAD, "");
}

TEST(test_a_loop_that_has_not_yet_linked_its_frame_breaks_the_stack)
{
	fake->frames[0].previous = 0;
	sample(THREAD_ID);
	assert_frames(WALKER_BROKEN, "leaf /srv/app.py:12, ");
	fake->inner.frame = AT(file);
	sample(THREAD_ID);
	assert_frames(WALKER_BROKEN, "");
}

/* As in the versions without a _PyCFrame. */
static struct python_layout *link_frames_to_thread(void)
{
	struct python_layout *changed = (void *)process.entry.layout;

	changed->at.cframe.previous = 0;
	fake->thread.cframe = AT(frames[0]);
	return changed;
}

TEST(test_an_entry_frame_with_a_stale_link_breaks_the_stack)
{
	struct python_layout *changed = link_frames_to_thread();

	changed->entry_owner = fake->frames[1].owner = 3;
	changed->at.frame.owner = offsetof(struct fake_frame, owner);
	fake->frames[1].previous = AT(frames[0]);
	sample(THREAD_ID);
	assert_int_equal(record->end, WALKER_BROKEN);
	assert_int_equal(record->count, 2);
}

TEST(test_a_generator_without_a_caller_breaks_the_stack)
{
	link_frames_to_thread()->at.code.flags = offsetof(struct fake_code, flags);
	fake->codes[0].flags = 0x20;
	sample(THREAD_ID);
	assert_int_equal(record->end, WALKER_COMPLETE);
	fake->frames[0].previous = 0;
	sample(THREAD_ID);
	assert_frames(WALKER_BROKEN, "leaf /srv/app.py:12 | ");
}

TEST(test_a_subinterpreter_is_nested_only_if_its_id_is_that_of_who_runs_it)
{
	struct python_layout *changed = link_frames_to_thread();

	fake->interpreters = AT(subinterpreter);
	fake->subinterpreter.next = AT(interpreter);
	fake->subinterpreter.threads = AT(other);
	fake->other = (struct fake_thread){ 0, 0, AT(subinterpreter), AT(frames[0]), THREAD_ID };
	fake->interpreter.threads = AT(thread);
	fake->thread.cframe = AT(frames[1]);
	fake->frames[0].previous = 0;

	changed->minor = 13;
	sample(THREAD_ID);
	assert_int_equal(record->count, DEPTH);
	changed->minor = 10;
	sample(THREAD_ID);
	assert_int_equal(record->count, DEPTH - 1);
	assert_int_equal(walker_record_next(record, NULL)->code, AT(codes[1]));
}

TEST(test_cycles_end)
{
	fake->frames[2].previous = AT(frames[1]);
	sample(THREAD_ID);
	assert_int_equal(record->end, WALKER_CUT);
	fake->other.next = AT(other);
	sample(THREAD_ID);
	assert_int_equal(record->count, 0);
	assert_int_not_equal(record->end, WALKER_COMPLETE);
}

TEST(test_code_that_is_gone_keeps_only_its_name)
{
	sample(THREAD_ID);
	fake->codes[0].references = AT(codes[1]);
	assert_frames(WALKER_COMPLETE, "leaf :0 | " CALLERS);

	fake->codes[0].references = 1;
	set_string(&fake->names[0], "leak");
	assert_frames(WALKER_COMPLETE, "leaf :0 | " CALLERS);

	set_string(&fake->names[0], "leaf");
	set_string(&fake->file, "/srv/api.py");
	assert_frames(WALKER_COMPLETE, "leaf :0 | step :0, main :0 | ");
}

TEST(test_sizes_are_bounded)
{
	fake->lines.size = UINT64_MAX;
	fake->file.length = UINT32_MAX;
	process.entry.max_frames = 1;
	sample(THREAD_ID);
	assert_frames(WALKER_CUT, "leaf :0 | ");
}

#define CASE(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		CASE(test_a_stack_has_its_lines_and_entries),
		CASE(test_the_thread_pointer_of_arm64_lies_past_the_id),
		CASE(test_a_thread_that_has_yet_to_start_has_the_id_of_its_parent),
		CASE(test_a_state_that_has_left_the_list_is_not_used),
		CASE(test_a_loop_that_has_not_yet_linked_its_frame_breaks_the_stack),
		CASE(test_an_entry_frame_with_a_stale_link_breaks_the_stack),
		CASE(test_a_generator_without_a_caller_breaks_the_stack),
		CASE(test_a_subinterpreter_is_nested_only_if_its_id_is_that_of_who_runs_it),
		CASE(test_cycles_end),
		CASE(test_code_that_is_gone_keeps_only_its_name),
		CASE(test_sizes_are_bounded),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
