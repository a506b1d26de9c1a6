#include <malloc.h>

#include "config/base/clock.h"
#include "symbols/core/srcline_cache.h"
#include "symbols/core/symbolize.h"
#include "symbols/runtime/script_cache.h"
#include "tests/unit/support/unit.h"

/* The identity of a frame tells what reading its code gives. */
enum {
	FREED = 1,
	TOO_LONG,
	LARGE, /* has the largest line table, which differs with its address */
	PLAIN,
};

static unsigned int reads;

static bool name_code(const struct walker_frame *frame, struct script_code *code)
{
	code->name = g_strndup(walker_frame_text(frame), frame->text_size);
	return frame->text_size;
}

static bool read_code(G_GNUC_UNUSED struct interpreter_process *process,
		      const struct walker_frame *frame, struct script_code *code)
{
	reads++;
	code->name = frame->identity == TOO_LONG ? g_strnfill(SCRIPT_NAME_MAX + 1, 'x')
						 : g_strdup_printf("f%d", (int)frame->identity);
	code->file = g_strdup("/app/main.py");
	if (frame->identity == LARGE) {
		code->lines = g_bytes_new_take(g_malloc0(SCRIPT_LINES_MAX), SCRIPT_LINES_MAX);
		code->first_line = frame->code;
	}
	return frame->identity != FREED;
}

static const struct interpreter_ops ops = { .name = "toy",
					    .name_code = name_code,
					    .read_code = read_code };

struct one_frame {
	struct walker_record record;
	struct walker_frame frame;
	char text[8];
};

static struct one_frame frame_of(uint64_t code, uint64_t identity)
{
	return (struct one_frame){ .record = { .size = sizeof(struct walker_frame) },
				   .frame = { .code = code, .identity = identity, .position = 7 } };
}

static void read_wanted(struct script_cache *cache)
{
	const struct interpreter_binary binary = { .ops = &ops };
	struct script_batch *batch = script_cache_take_batch(cache);

	script_batch_read(batch, &(struct interpreter_process){ .binary = &binary });
	script_cache_add_batch(cache, batch);
}

/* As the driver does it: a sample that waits is tried again after the read. */
static struct frame name_at(struct script_cache *cache, struct one_frame sample, uint64_t time)
{
	static struct script_stack script;

	if (!script_cache_name(cache, &sample.record, time, 1, &script)) {
		read_wanted(cache);
		assert_true(script_cache_name(cache, &sample.record, time, 1, &script));
	}
	assert_int_equal(script.depth, 1);
	return script.frames[0];
}

static void assert_named(struct frame frame, const char *expected)
{
	struct frame_name name = symbolize(frame.module, frame.offset, true);

	assert_string_equal(name.symbol, expected);
	assert_string_equal(name.dso, "[toy]");
	g_ref_string_release(name.symbol);
	g_ref_string_release(name.dso);
}

struct fixture {
	struct script_store *store;
	struct script_cache *one, *other;
};

static struct fixture fixture_new(void)
{
	struct script_store *store = script_store_new();

	reads = 0;
	return (struct fixture){ store, script_cache_new(store, &ops),
				 script_cache_new(store, &ops) };
}

static void fixture_clear(struct fixture *fixture)
{
	script_cache_free(fixture->one);
	script_cache_free(fixture->other);
	script_store_free(fixture->store);
}

#define FIXTURE(name) __attribute__((cleanup(fixture_clear))) struct fixture name = fixture_new()

TEST(code_is_read_once_for_each_process_and_its_frames_are_shared)
{
	FIXTURE(caches);
	struct one_frame sample = frame_of(0x100, PLAIN);
	struct frame first = name_at(caches.one, sample, 1), again;

	assert_named(first, "f4");
	assert_int_equal(symbolize_managed(&first)->line, 7);
	sample.frame.position = 9;
	again = name_at(caches.one, sample, 1);
	assert_int_equal(symbolize_managed(&again)->line, 9);
	assert_int_equal(reads, 1);
	again = name_at(caches.other, frame_of(0x200, PLAIN), 1);
	assert_int_equal(reads, 2);
	assert_memory_equal(&first, &again, sizeof(first));
}

TEST(other_code_at_the_same_address_has_its_own_name)
{
	FIXTURE(caches);
	struct one_frame sample = frame_of(0x100, PLAIN);

	assert_named(name_at(caches.one, sample, 1), "f4");
	assert_named(name_at(caches.one, frame_of(0x100, PLAIN + 1), 1), "f5");
	sample.record.size += sizeof(sample.text);
	sample.frame.text_size = 3;
	strcpy(sample.text, "oneXX");
	assert_named(name_at(caches.one, sample, 1), "one");
	strcpy(sample.text, "onaXX");
	assert_named(name_at(caches.one, sample, 1), "ona");
	assert_int_equal(reads, 2);
}

TEST(code_that_cannot_be_read_is_unknown_and_is_asked_for_ever_less)
{
	FIXTURE(caches);

	assert_named(name_at(caches.one, frame_of(0x100, TOO_LONG), 1), NAME_UNKNOWN);
	for (int i = 0; i < 10; i++)
		assert_named(name_at(caches.one, frame_of(0x100, FREED), 1), NAME_UNKNOWN);
	assert_int_equal(reads, 2);
	name_at(caches.one, frame_of(0x100, FREED), clock_now());
	assert_int_equal(reads, 3);
}

TEST(a_process_that_fills_its_cache_costs_only_its_own_names)
{
	FIXTURE(caches);

	for (uint64_t code = 0; code < 100; code++)
		name_at(caches.one, frame_of(code, LARGE), 1);
	assert_in_range(reads, 8, 17);
	assert_named(name_at(caches.one, frame_of(0x100, PLAIN), 1), NAME_UNKNOWN);
	assert_named(name_at(caches.other, frame_of(0x100, PLAIN), 1), "f4");
	script_cache_trim(caches.one);
	assert_named(name_at(caches.one, frame_of(0x100, PLAIN), 1), "f4");
}

TEST(a_process_brings_only_so_many_new_lines_at_a_time)
{
	FIXTURE(caches);
	struct one_frame sample = frame_of(0x100, PLAIN);

	while (++sample.frame.position < 70000)
		name_at(caches.one, sample, 1);
	assert_named(name_at(caches.one, sample, 1), NAME_UNKNOWN);
	assert_named(name_at(caches.other, sample, 1), "f4");
	script_cache_trim(caches.one);
	assert_named(name_at(caches.one, sample, 1), "f4");
}

static size_t bytes_in_use(void)
{
	return mallinfo2().uordblks + mallinfo2().hblkhd;
}

TEST(memory_stays_level_under_endless_new_code)
{
	FIXTURE(caches);
	struct frame early = name_at(caches.other, frame_of(0x100, PLAIN), 1), late;
	size_t before = bytes_in_use();

	module_ref(early.module);
	for (int i = 0; i < 250000; i++) {
		struct frame frame = name_at(caches.one, frame_of(0x100, PLAIN + 1 + i), 1);

		assert_int_equal(strtol(symbolize_managed(&frame)->name + 1, NULL, 10),
				 PLAIN + 1 + i);
		if (i % 4000 == 0)
			script_cache_trim(caches.one);
	}
	assert_in_range(bytes_in_use() - before, 0, 48 << 20);
	late = name_at(caches.other, frame_of(0x100, PLAIN), 1);
	assert_ptr_not_equal(late.module, early.module);
	assert_named(late, "f4");
	assert_named(early, "f4");
	module_unref(early.module);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(code_is_read_once_for_each_process_and_its_frames_are_shared),
		cmocka_unit_test(other_code_at_the_same_address_has_its_own_name),
		cmocka_unit_test(code_that_cannot_be_read_is_unknown_and_is_asked_for_ever_less),
		cmocka_unit_test(a_process_that_fills_its_cache_costs_only_its_own_names),
		cmocka_unit_test(a_process_brings_only_so_many_new_lines_at_a_time),
		cmocka_unit_test(memory_stays_level_under_endless_new_code),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
