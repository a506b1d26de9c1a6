/* Tasks, /proc snapshots, parking and record filters, on synthetic records. */
#include <sys/eventfd.h>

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

static bool symtab_wakes_collector(struct playback *playback)
{
	struct load_requests *requests = playback->requests;
	struct mailbox inbox;
	eventfd_t wakes = 0;

	mailbox_init(&inbox, NULL);
	requests->collector = &inbox;
	requests->context.announce(requests->context.listener, IMAGE_SYMTAB);
	requests->collector = &playback->mailbox;
	eventfd_read(inbox.fd, &wakes);
	mailbox_clear(&inbox, NULL);
	return wakes;
}

TEST(a_symbol_table_wakes_the_collector_only_while_samples_wait)
{
	assert_false(symtab_wakes_collector(*state));
	playback_sample(*state, PARENT, PARENT, 1, PLAYBACK_STACK(1));
	playback_seal(*state, false);
	assert_true(symtab_wakes_collector(*state));
	playback_seal(*state, true);
	assert_false(symtab_wakes_collector(*state));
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

struct submitted {
	unsigned int finished;
	unsigned int released;
	uint32_t depth;
};

static bool finish_submitted(struct sample_ctx *ctx, bool may_wait)
{
	struct submitted *submitted = ctx->owner;

	if (!sample_unwind(ctx, may_wait))
		return false;
	submitted->finished++;
	submitted->depth = ctx->stack->depth;
	return true;
}

static void release_submitted(void *submitted)
{
	((struct submitted *)submitted)->released++;
}

TEST(a_submitted_sample_goes_once_to_its_owner_and_to_no_slice)
{
	static const struct sample_ops ops = { .finish = finish_submitted,
					       .release = release_submitted };
	struct playback *playback = *state;
	struct collector *collector = playback->collector;
	const uint64_t chain[] = { PLAYBACK_BASE + 8, PLAYBACK_BASE + 72 };
	const struct record sample = {
		.kind = RECORD_SAMPLE,
		.time = playback->time,
		.pid = PARENT,
		.tid = PARENT,
		.sample = { .ip = chain[0], .weight = 1, .user_chain = { chain, 2 } },
	};
	struct submitted parked = {}, direct = {};

	pipeline_submit(&collector->pipeline, &sample, collector->open, &ops, &parked);
	assert_int_equal(parked.finished + parked.released, 0);

	playback_exec(playback, PARENT, "db");
	pipeline_submit(&collector->pipeline, &sample, collector->open, &ops, &direct);
	assert_true(direct.finished == 1 && direct.released == 1 && direct.depth == 2);

	playback_seal(playback, true);
	assert_true(parked.finished == 1 && parked.released == 1);
	expect_rows(playback, "");
}

/* Appends each CPU to the string, and drops the records of the one that the string begins with. */
static const struct record *drop_cpu(void *state, const struct record *record)
{
	GString *seen = state;

	g_string_append_printf(seen, "%u", record->cpu);
	return record->cpu == (uint32_t)(seen->str[0] - '0') ? NULL : record;
}

static void free_seen(void *seen)
{
	g_string_free(seen, true);
}

TEST(the_newest_filter_runs_first_and_a_dropped_record_goes_no_further)
{
	static const struct record_filter_ops ops = { .filter = drop_cpu, .free = free_seen };
	struct collector *collector = ((struct playback *)*state)->collector;
	GString *older = g_string_new("1:"), *newer = g_string_new("2:");

	collector_add_filter(collector, &ops, older);
	collector_add_filter(collector, &ops, newer);
	assert_null(collector_filter(collector, &(struct record){ .cpu = 1 }));
	assert_null(collector_filter(collector, &(struct record){ .cpu = 2 }));
	assert_non_null(collector_filter(collector, &(struct record){ .cpu = 3 }));
	assert_string_equal(newer->str, "2:123");
	assert_string_equal(older->str, "1:13");
	assert_int_equal(collector_poll(collector, 0), UINT64_MAX);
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
		PLAYBACK_TEST(a_symbol_table_wakes_the_collector_only_while_samples_wait),
		PLAYBACK_TEST(lost_records_discard_the_mappings),
		PLAYBACK_TEST(a_submitted_sample_goes_once_to_its_owner_and_to_no_slice),
		PLAYBACK_TEST(the_newest_filter_runs_first_and_a_dropped_record_goes_no_further),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
