/* Tasks, surveys and parking, on made-up records. */
#include "tests/unit/support/playback.h"
#include "tests/unit/support/unit.h"

enum {
	PARENT = PLAYBACK_PID,
	CHILD,
	THREAD
};

static void expect_rows(struct playback *playback, const char *expected)
{
	struct query query = playback_query();
	g_autofree char *rows = playback_rows(playback, &query);

	assert_string_equal(rows, expected);
}

static void exit_thread(struct playback *playback, int32_t pid, int32_t tid)
{
	playback_record(playback, (struct record){ .kind = RECORD_EXIT, .pid = pid, .tid = tid });
}

TEST(a_child_keeps_its_parents_code_until_it_execs)
{
	playback_exec(*state, PARENT, "sh");
	playback_fork(*state, CHILD, CHILD, PARENT);
	playback_exec(*state, PARENT, "vi");
	playback_sample(*state, CHILD, CHILD, 4, PLAYBACK_STACK(1));
	playback_sample(*state, PARENT, PARENT, 2, PLAYBACK_STACK(1));
	playback_exec(*state, CHILD, "ls");
	playback_sample(*state, CHILD, CHILD, 1, PLAYBACK_STACK(1));
	playback_seal(*state, false);
	expect_rows(*state, "sh sh_1 4 4, vi vi_1 2 2, ls ls_1 1 1");
}

TEST(a_process_outlives_its_main_thread)
{
	struct playback *playback = *state;

	playback_exec(playback, PARENT, "db");
	playback_fork(playback, PARENT, THREAD, PARENT);
	exit_thread(playback, PARENT, PARENT);
	playback_sample(playback, PARENT, THREAD, 1, PLAYBACK_STACK(3));
	exit_thread(playback, PARENT, THREAD);
	playback_seal(playback, false);
	expect_rows(playback, "db db_3 1 1");

	tasks_forget_exited(&playback->collector->tasks, playback->time + EXITED_KEPT);
	assert_int_equal(g_hash_table_size(playback->collector->tasks.processes), 0);
	assert_int_equal(g_hash_table_size(playback->collector->tasks.threads), 0);
}

TEST(an_exec_from_another_thread_leaves_one)
{
	struct playback *playback = *state;

	playback_exec(playback, PARENT, "old");
	playback_fork(playback, PARENT, THREAD, PARENT);
	exit_thread(playback, PARENT, PARENT);
	playback_exec(playback, PARENT, "new");
	playback_sample(playback, PARENT, PARENT, 1, PLAYBACK_STACK(2));
	exit_thread(playback, PARENT, PARENT);
	playback_seal(playback, false);
	expect_rows(playback, "new new_2 1 1");
	assert_int_equal(g_hash_table_size(playback->collector->tasks.processes), 0);
}

TEST(a_reused_pid_starts_afresh)
{
	playback_exec(*state, PARENT, "sh");
	playback_exec(*state, CHILD, "old");
	exit_thread(*state, CHILD, CHILD);
	playback_fork(*state, CHILD, CHILD, PARENT);
	playback_sample(*state, CHILD, CHILD, 1, PLAYBACK_STACK(1));
	playback_seal(*state, false);
	expect_rows(*state, "sh sh_1 1 1");
}

TEST(a_new_name_leaves_earlier_samples_alone)
{
	playback_exec(*state, PARENT, "db");
	playback_sample(*state, PARENT, PARENT, 2, PLAYBACK_STACK(1));
	playback_record(*state, (struct record){ .kind = RECORD_COMM,
						 .pid = PARENT,
						 .tid = PARENT,
						 .comm = { "writer", false } });
	playback_sample(*state, PARENT, PARENT, 1, PLAYBACK_STACK(1));
	playback_seal(*state, false);
	expect_rows(*state, "db db_1 2 2, writer db_1 1 1");
}

/* Says that `pid` runs the program that playback_exec() made as "db". */
static void apply_reading(struct playback *playback, int32_t pid)
{
	struct read_thread thread = { pid, "db" };
	struct read_mapping mapping = {
		.file = { "/nowhere/db",
			  { .build_id = "db", .build_id_size = 2 },
			  PLAYBACK_BASE,
			  0 },
		.end = PLAYBACK_BASE + PLAYBACK_FUNCTIONS * PLAYBACK_FUNCTION_SIZE,
	};
	g_autoptr(GArray) threads = g_array_new(false, false, sizeof(thread));
	g_autoptr(GArray) mappings = g_array_new(false, false, sizeof(mapping));
	struct proc_reading reading = { .pid = pid, .threads = threads, .mappings = mappings };

	reading.began = reading.ended = ++playback->time;
	g_array_append_val(threads, thread);
	g_array_append_val(mappings, mapping);
	tasks_apply_reading(&playback->collector->tasks, &reading, playback->time);
}

TEST(a_snapshot_names_the_samples_that_waited_for_it)
{
	playback_exec(*state, THREAD, "db");
	playback_sample(*state, PARENT, PARENT, 2, PLAYBACK_STACK(1));
	playback_fork(*state, CHILD, CHILD, PARENT);
	playback_sample(*state, CHILD, CHILD, 1, PLAYBACK_STACK(2));
	exit_thread(*state, CHILD, CHILD);
	apply_reading(*state, PARENT);
	playback_seal(*state, false);
	expect_rows(*state, "db db_1 2 2, db db_2 1 1");
}

TEST(a_snapshot_from_after_an_exec_names_nothing_before_it)
{
	playback_sample(*state, PARENT, PARENT, 1, PLAYBACK_STACK(1));
	playback_exec(*state, PARENT, "db");
	apply_reading(*state, PARENT);
	playback_seal(*state, false);
	expect_rows(*state, "[unknown] [unknown] 1 1");
}

TEST(a_slice_waits_for_parked_samples_and_then_counts_them)
{
	playback_sample(*state, PARENT, PARENT, 1, PLAYBACK_STACK(1));
	playback_seal(*state, false);
	expect_rows(*state, "");
	playback_seal(*state, true);
	expect_rows(*state, "[unknown] [unknown] 1 1");
}

TEST(lost_records_discard_the_mappings)
{
	playback_exec(*state, THREAD, "db");
	playback_exec(*state, PARENT, "sh");
	playback_record(*state, (struct record){ .kind = RECORD_LOST_TRACKING, .count = 1 });
	playback_sample(*state, PARENT, PARENT, 1, PLAYBACK_STACK(1));
	apply_reading(*state, PARENT);
	playback_seal(*state, false);
	expect_rows(*state, "db db_1 1 1");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		PLAYBACK_TEST(a_child_keeps_its_parents_code_until_it_execs),
		PLAYBACK_TEST(a_process_outlives_its_main_thread),
		PLAYBACK_TEST(an_exec_from_another_thread_leaves_one),
		PLAYBACK_TEST(a_reused_pid_starts_afresh),
		PLAYBACK_TEST(a_new_name_leaves_earlier_samples_alone),
		PLAYBACK_TEST(a_snapshot_names_the_samples_that_waited_for_it),
		PLAYBACK_TEST(a_snapshot_from_after_an_exec_names_nothing_before_it),
		PLAYBACK_TEST(a_slice_waits_for_parked_samples_and_then_counts_them),
		PLAYBACK_TEST(lost_records_discard_the_mappings),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
