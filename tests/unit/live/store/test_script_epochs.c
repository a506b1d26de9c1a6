/* A script can make up functions without end, and their names go only with their epochs. */
#include "live/history/epoch_symbols.h"
#include "live/store/stack_interner.h"
#include "symbols/runtime/managed_frames.h"
#include "tests/unit/support/unit.h"

static void run_functions(struct interner *interner, struct managed_frames *frames, int count)
{
	for (int i = 0; i < count; i++) {
		g_autofree char *name = g_strdup_printf("made_%d", i);
		struct frame frame = managed_frames_get(
			frames, &(struct source_frame){ .name = name, .file = name, .line = 1 });
		struct stack stack = { &frame, 1, 1 };

		interner_make_room(interner, &stack);
		interner_add_stack(interner, &stack);
	}
}

TEST(only_new_script_frames_end_an_epoch)
{
	struct managed_frames *frames = managed_frames_new("python");
	struct interner interner;

	interner_init(&interner);
	for (int round = 0; round < 3; round++)
		run_functions(&interner, frames, EPOCH_SCRIPT_FRAMES / 2);
	assert_int_equal(interner.serial, 1);
	run_functions(&interner, frames, EPOCH_SCRIPT_FRAMES + 10);
	assert_int_equal(interner.serial, 2);
	assert_int_equal(interner.epoch->fill.frames, 10);
	interner_clear(&interner);
	managed_frames_free(frames);
}

TEST(the_history_counts_the_names_of_script_frames)
{
	g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
	struct managed_frames *frames = managed_frames_new("python");
	struct epoch_symbols *symbols;
	struct interner interner;

	interner_init(&interner);
	run_functions(&interner, frames, 1000);
	symbols = epoch_symbols_new(interner.epoch, NULL);
	epoch_symbols_extend(symbols, &interner.epoch->fill);
	assert_true(epoch_symbols_count_images(symbols, seen) >
		    1000 * (sizeof(struct location) + 300));
	epoch_symbols_free(symbols);
	interner_clear(&interner);
	managed_frames_free(frames);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(only_new_script_frames_end_an_epoch),
		cmocka_unit_test(the_history_counts_the_names_of_script_frames),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
