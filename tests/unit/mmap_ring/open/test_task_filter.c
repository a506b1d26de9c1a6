/* Which records of whole CPUs pass for a target of tasks. */
#include "config/base/clock.h"
#include "mmap_ring/open/task_filter.h"
#include "tests/unit/support/fake_kernel.h"
#include "tests/unit/support/unit.h"

static struct machine machine;
static struct plan plan;
static struct task_filter *filter;
static struct record last;
static unsigned int passed;

static void take(void *context G_GNUC_UNUSED, const struct record *record)
{
	last = *record;
	passed++;
}

/* Process 10 has the threads 10 and 11. */
static void start(struct fake_kernel *fake, GArray **list, pid_t id)
{
	fake_kernel_add_thread(fake, 10, 10, 0);
	fake_kernel_add_thread(fake, 10, 11, 0);
	*list = g_array_new(false, false, sizeof(pid_t));
	g_array_append_val(*list, id);
	machine = (struct machine){ .kernel = &fake->kernel };
	plan = (struct plan){ &fake->settings, &machine, .scope = SCOPE_TASKS };
	filter = task_filter_new(&plan, 1, NULL);
	task_filter_start(filter);
	task_filter_begin(filter, take, NULL);
}

static bool passes(enum record_kind kind, pid_t pid, pid_t tid, struct record record)
{
	unsigned int before = passed;

	record.kind = kind;
	record.pid = pid;
	record.tid = tid;
	record.time = clock_now() + NSEC_PER_SEC * (passed + 1);
	task_filter_handle(filter, &record);
	return passed > before;
}

static bool is_sampled(pid_t pid, pid_t tid)
{
	return passes(RECORD_SAMPLE, pid, tid, (struct record){});
}

static bool forks(pid_t parent_pid, pid_t parent_tid, pid_t pid, pid_t tid)
{
	return passes(RECORD_FORK, pid, tid, (struct record){ .fork = { parent_pid, parent_tid } });
}

static bool exits(pid_t pid, pid_t tid)
{
	return passes(RECORD_EXIT, pid, tid, (struct record){});
}

static void execs(pid_t pid)
{
	assert_true(passes(RECORD_COMM, pid, pid, (struct record){ .comm = { "x", true } }));
}

TEST(only_a_sampled_thread_passes_sampling_on)
{
	struct fake_kernel *fake = *state;

	start(fake, &fake->settings.target.tids, 11);
	assert_true(forks(10, 10, 10, 12) && forks(10, 11, 10, 13) && forks(10, 11, 20, 20));
	assert_false(forks(10, 10, 30, 30));
	assert_true(is_sampled(10, 11) && is_sampled(10, 13) && is_sampled(20, 20));
	assert_false(is_sampled(10, 10) || is_sampled(10, 12) || is_sampled(30, 30));
	assert_true(passes(RECORD_MMAP, 10, 10, (struct record){}));
	assert_true(exits(10, 11) && exits(10, 13));
	assert_false(task_filter_is_empty(filter));
	assert_true(exits(20, 20) && task_filter_is_empty(filter));
	task_filter_free(filter);
}

TEST(a_thread_that_calls_exec_takes_the_leaders_tid)
{
	struct fake_kernel *fake = *state;

	start(fake, &fake->settings.target.tids, 11);
	exits(10, 10);
	execs(10);
	assert_true(is_sampled(10, 10) && passes(RECORD_MMAP, 10, 10, (struct record){}));
	assert_true(exits(10, 10) && task_filter_is_empty(filter));
	task_filter_free(filter);
}

TEST(a_pid_that_comes_again_is_another_process)
{
	struct fake_kernel *fake = *state;

	start(fake, &fake->settings.target.pids, 10);
	forks(10, 10, 20, 20);
	assert_false(forks(1, 1, 20, 20) || is_sampled(20, 20));
	assert_false(is_sampled(0, 0) || is_sampled(10, -1));
	task_filter_free(filter);
}

TEST(an_exit_inside_an_exec_counts_once_proc_agrees)
{
	struct fake_kernel *fake = *state;

	start(fake, &fake->settings.target.pids, 10);
	forks(10, 10, 20, 20);
	execs(20);
	assert_false(exits(20, 20));
	task_filter_check(filter, clock_now());
	assert_true(is_sampled(20, 20));
	for (int i = 0; i < 200 && last.kind != RECORD_EXIT; i++) {
		g_usleep(G_USEC_PER_SEC / 20);
		task_filter_check(filter, clock_now());
	}
	assert_true(last.pid == 20 && !is_sampled(20, 20) && is_sampled(10, 11));
	task_filter_free(filter);
}

TEST(a_loss_is_the_targets_by_its_share_and_a_switch_names_no_other)
{
	struct fake_kernel *fake = *state;

	start(fake, &fake->settings.target.pids, 10);
	for (pid_t pid = 10; pid < 20; pid++)
		is_sampled(pid, pid);
	passes(RECORD_LOST_SAMPLES, 30, 30, (struct record){ .count = 1001 });
	assert_true(last.count == 101 && last.pid == -1);
	passes(RECORD_SWITCH, 10, 10, (struct record){ .switched = { .other_pid = 7, 7 } });
	assert_true(last.switched.other_pid == -1 && last.switched.other_tid == -1);
	task_filter_free(filter);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		ON_FAKE_KERNEL(only_a_sampled_thread_passes_sampling_on),
		ON_FAKE_KERNEL(a_thread_that_calls_exec_takes_the_leaders_tid),
		ON_FAKE_KERNEL(a_pid_that_comes_again_is_another_process),
		ON_FAKE_KERNEL(an_exit_inside_an_exec_counts_once_proc_agrees),
		ON_FAKE_KERNEL(a_loss_is_the_targets_by_its_share_and_a_switch_names_no_other),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
