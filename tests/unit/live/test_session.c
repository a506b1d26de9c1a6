/* What a running session adds on demand, on the real kernel, while a child of its target spins. */
#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "live/history/history.h"
#include "live/session.h"
#include "symbols/unwind/unwind.h"
#include "tests/unit/support/unit.h"

#define PATIENCE_MS 30000
#define SAMPLES_WANTED 100

struct sums {
	uint64_t samples[2]; /* without stacks, and with */
	uint64_t complete;
	uint64_t weight;
	uint64_t ticks;
};

static G_GNUC_NO_INLINE void spin(void)
{
	for (;;)
		__asm__ volatile("");
}

/* Has a child once told to, so that the spinner's events are inherited ones. */
static pid_t start_parent(int *go)
{
	int ends[2];
	pid_t pid;

	assert_int_equal(pipe(ends), 0);
	*go = ends[1];
	pid = fork();
	if (pid) {
		close(ends[0]);
		return pid;
	}
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	if (read(ends[0], &(char){ 0 }, 1) == 1 && !fork()) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		spin();
	}
	pause();
	_exit(0);
}

static void add_epoch_samples(struct sums *sums, const struct epoch_samples *samples)
{
	for (const struct entry *entry = samples->entries;
	     entry < samples->entries + samples->count; entry++) {
		bool has_caller = samples->epoch->nodes[entry->stack].parent != NODE_ROOT;

		assert_false(samples->flat && has_caller);
		sums->samples[!samples->flat] += entry->samples;
		sums->complete += has_caller && entry->end == UNWIND_COMPLETE ? entry->samples : 0;
		sums->weight += entry->weight;
		sums->ticks += (uint64_t)entry->samples * entry->ticks;
	}
}

static struct sums add_up(struct session *session)
{
	const struct event_info *info = session_events(session);
	uint64_t time = info->run->start;
	struct sums sums = {};

	for (GList *link = session_history(session)->slices.head; link; link = link->next) {
		const struct slice *slice = link->data;
		bool flat = !info->status->stacks || slice->start < info->status->stacks_since;

		assert_int_equal(slice->start, time);
		time = slice->end;
		assert_false(info->status->stacks && flat &&
			     slice->end > info->status->stacks_since);
		for (size_t i = 0; i < slice->by_epoch->len; i++) {
			assert_int_equal(
				g_array_index(slice->by_epoch, struct epoch_samples, i).flat, flat);
			add_epoch_samples(&sums,
					  &g_array_index(slice->by_epoch, struct epoch_samples, i));
		}
	}
	return sums;
}

static void wait_for_news(struct session *session)
{
	struct pollfd news = { session_fd(session), POLLIN, 0 };

	assert_int_equal(poll(&news, 1, PATIENCE_MS), 1);
	session_update(session);
}

static void wait_for_samples(struct session *session, bool stacks)
{
	for (int turns = 0; add_up(session).samples[stacks] < SAMPLES_WANTED; turns++) {
		assert_in_range(turns, 0, 1000);
		wait_for_news(session);
	}
}

static uint64_t stacks_in_totals(struct session *session)
{
	struct query query = { .to = UINT64_MAX, .sort = { .keys = { SORT_PID }, .count = 1 } };
	struct table *table = query_table(session_history(session), &query);
	uint64_t stacks = 0;

	for (enum stack_end end = 0; end < STACK_END_COUNT; end++)
		stacks += table->totals.stacks[end];
	table_free(table);
	return stacks;
}

static void switch_and_check(struct session *session)
{
	const struct event_info *info = session_events(session);
	struct sums sums;

	wait_for_samples(session, false);
	assert_false(info->status->stacks);
	session_start_stacks(session);
	wait_for_samples(session, true);
	session_start_stacks(session);
	session_stop(session);

	sums = add_up(session);
	assert_null(info->status->stacks_refusal);
	assert_int_equal(stacks_in_totals(session), sums.samples[true]);
	assert_int_equal(info->status->dump_size, info->run->settings->stacks.dump_size);
	assert_true(sums.complete >= sums.samples[true] * 9 / 10);
	/*
	 * One thread cannot have run for longer than the run, as it would if both events counted.
	 */
	assert_true(sums.weight <= session_newest(session) - info->run->start + 10 * NSEC_PER_MSEC);
	assert_true(sums.ticks >= sums.samples[false] + sums.samples[true]);
}

static bool top_row_is(struct session *session, enum sort_key key, const char *pattern)
{
	struct query query = { .to = UINT64_MAX, .sort = { .keys = { key }, .count = 1 } };
	struct table *table;
	bool matches;

	table = query_table(session_history(session), &query);
	matches = g_regex_match_simple(pattern, table->rows[0].values[key], 0, 0);
	table_free(table);
	return matches;
}

/* Sampling has stopped, so only the past can be mended. */
static void regroup_and_check(struct session *session)
{
	static const char *const patterns[SORT_PAYLOAD] = {
		[SORT_PROCESS] = "^test_session$",
		[SORT_COMM] = "^test_session$",
		[SORT_PID] = "^\\d+$",
		[SORT_TID] = "^\\d+$",
		[SORT_CPU] = "^\\d+$",
		[SORT_CGROUP] = "^/",
		[SORT_CONTAINER] = ".",
		[SORT_HOST] = ".",
		[SORT_DSO] = "^test_session$",
		[SORT_SYMBOL] = "^spin",
		[SORT_SRCLINE] = "^test_session.c:\\d+$",
		[SORT_SRCFILE] = "^test_session.c$",
	};

	wait_for_samples(session, false);
	session_stop(session);
	for (enum sort_key key = 0; key < SORT_PAYLOAD; key++) {
		if (key == SORT_CGROUP && access("/sys/fs/cgroup/cgroup.controllers", F_OK))
			continue;
		while (!top_row_is(session, key, patterns[key]))
			wait_for_news(session);
	}
	session_start_stacks(session);
	assert_non_null(strstr(session_status(session)->stacks_refusal, "-g"));
}

static void run_session(void (*check)(struct session *session))
{
	int go;
	pid_t parent = start_parent(&go);
	g_autofree char *pid = g_strdup_printf("%d", parent);
	char *argv[] = { "ktop", "--config=/dev/null", "-e", "cpu-clock:u", "-d", "0.1", "-p", pid,
			 NULL };
	struct settings *settings = settings_read(G_N_ELEMENTS(argv) - 1, argv, NULL);
	g_autoptr(GError) error = NULL;
	struct session *session;

	assert_non_null(settings);
	settings->output.batch = false;
	session = session_start(settings, &error);
	if (session) {
		assert_int_equal(write(go, "", 1), 1);
		check(session);
		session_destroy(session);
	}
	kill(parent, SIGKILL);
	waitpid(parent, NULL, 0);
	close(go);
	settings_free(settings);
	if (error) {
		print_message("%s\n", error->message);
		assert_true(error->domain == G_FILE_ERROR && (error->code == G_FILE_ERROR_ACCES ||
							      error->code == G_FILE_ERROR_PERM ||
							      error->code == G_FILE_ERROR_NOSYS));
		g_clear_error(&error);
		g_clear_pointer(&pid, g_free);
		skip();
	}
}

TEST(slices_part_where_stacks_start)
{
	run_session(switch_and_check);
}

TEST(any_key_regroups_the_past)
{
	run_session(regroup_and_check);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(slices_part_where_stacks_start),
		cmocka_unit_test(any_key_regroups_the_past),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
