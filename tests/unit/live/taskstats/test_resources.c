/* Limits, pressure and paging from made-up files, and their sums on the screen. */
#include "display/screen/ui_state.h"
#include "live/query/resource_table.h"
#include "live/taskstats/limit_tracker.h"
#include "live/taskstats/machine_reading.h"
#include "tests/unit/support/fake_kernel.h"
#include "tests/unit/support/fake_screen.h"
#include "tests/unit/support/unit.h"

#define MS NSEC_PER_MSEC
#define PRESSURE(some, full) "some avg10=1.00 total=" #some "\nfull avg10=1.00 total=" #full "\n"

/* Files up to a NULL, each with its text. */
static void put_files(struct fake_kernel *fake, const char *const *files)
{
	for (; *files; files += 2)
		fake_kernel_put_file(fake, files[0], files[1]);
}

#define PUT(...) put_files(*state, (const char *const[]){ __VA_ARGS__, NULL })

/* Two processes of the cgroup ask for it. Its parent must have the only limit. */
static struct cgroup_limit read_limit(struct limit_tracker *tracker, uint64_t now)
{
	struct resource_batch *batch = resource_batch_new();
	struct cgroup_limit limit;

	limit_tracker_read(tracker, "/pod/a", now, batch);
	limit_tracker_read(tracker, "/pod/b", now, batch);
	assert_int_equal(batch->limits->len, 1);
	limit = g_array_index(batch->limits, struct cgroup_limit, 0);
	assert_string_equal(limit.path, "/pod");
	resource_batch_free(batch);
	return limit;
}

static void expect_change(struct fake_kernel *fake, enum limit_kind kind, const char *const *later,
			  struct cgroup_limit expected)
{
	struct limit_tracker tracker;
	struct cgroup_limit limit;

	limit_tracker_init(&tracker, &fake->kernel, kind);
	assert_int_equal(read_limit(&tracker, 1).hits, 0);
	put_files(fake, later);
	limit = read_limit(&tracker, 2);
	assert_int_equal(limit.limit, expected.limit);
	assert_int_equal(limit.period, expected.period);
	assert_int_equal(limit.used, expected.used);
	assert_int_equal(limit.hits, expected.hits);
	assert_int_equal(limit.stalled, expected.stalled);
	assert_int_equal(limit.oom_kills, expected.oom_kills);
	limit_tracker_clear(&tracker);
}

#define LATER(...) ((const char *const[]){ __VA_ARGS__, NULL })

static const struct cgroup_limit throttled = {
	.limit = 20 * MS, .period = 100 * MS, .hits = 10, .stalled = 800 * MS
};

TEST(limits_of_version_2)
{
	PUT("/proc/self/mountinfo", "30 1 0:2 / /v2 rw - cgroup2 cgroup2 rw\n", "/v2/pod/a/cpu.max",
	    "max 100000\n", "/v2/pod/cpu.max", "20000 100000\n", "/v2/pod/cpu.stat",
	    "nr_periods 9\nnr_throttled 5\nthrottled_usec 100\n", "/v2/pod/a/memory.max", "max\n",
	    "/v2/pod/memory.max", "8192\n", "/v2/pod/memory.high", "4096\n",
	    "/v2/pod/memory.events", "high 1\nmax 1\noom 0\noom_kill 0\n",
	    "/v2/pod/memory.pressure", PRESSURE(5, 1));
	expect_change(*state, LIMIT_CPU,
		      LATER("/v2/pod/cpu.stat", "nr_throttled 15\nthrottled_usec 800100\n"),
		      throttled);
	expect_change(
		*state, LIMIT_MEMORY,
		LATER("/v2/pod/memory.events", "high 3\nmax 2\noom 4\noom_kill 1\n",
		      "/v2/pod/memory.current", "4000\n", "/v2/pod/memory.pressure",
		      PRESSURE(1005, 2)),
		(struct cgroup_limit){
			.limit = 4096, .used = 4000, .hits = 3, .stalled = MS, .oom_kills = 1 });
}

/* As in a container, the mounts begin at its own cgroup. */
TEST(limits_of_version_1)
{
	const char *mounts = "29 1 0:1 / /set rw - cgroup cgroup rw,cpuset\n"
			     "30 1 0:2 /pod /cpu rw - cgroup cgroup rw,cpu,cpuacct\n"
			     "31 1 0:3 /pod /mem rw - cgroup cgroup rw,memory\n";

	PUT("/proc/self/mountinfo", mounts, "/cpu/a/cpu.cfs_quota_us", "-1\n",
	    "/cpu/cpu.cfs_quota_us", "20000\n", "/cpu/cpu.cfs_period_us", "100000\n",
	    "/cpu/cpu.stat", "nr_throttled 5\nthrottled_time 7\n", "/mem/a/memory.limit_in_bytes",
	    "9223372036854771712\n", "/mem/memory.limit_in_bytes", "4096\n", "/mem/memory.failcnt",
	    "9\n");
	expect_change(*state, LIMIT_CPU,
		      LATER("/cpu/cpu.stat", "nr_throttled 15\nthrottled_time 800000007\n"),
		      throttled);
	expect_change(
		*state, LIMIT_MEMORY,
		LATER("/mem/memory.failcnt", "12\n", "/mem/memory.usage_in_bytes", "4000\n",
		      "/mem/memory.oom_control", "oom_kill_disable 5\noom_kill 1\n"),
		(struct cgroup_limit){ .limit = 4096, .used = 4000, .hits = 3, .oom_kills = 1 });
}

TEST(throttled_time_is_not_summed_over_cpus)
{
	/* Periods, milliseconds, and the percent of a second. */
	static const int cases[][3] = {
		{ 0, 0, 0 }, { 10, 800, 80 }, { 10, 1800, 90 }, { 5, 400, 40 }, { 10, 50, 5 },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		struct cgroup_limit quota = throttled;

		quota.span = NSEC_PER_SEC;
		quota.hits = cases[i][0];
		quota.stalled = cases[i][1] * MS;
		assert_float_equal(100 * quota_throttled_share(&quota), cases[i][2], 0.01);
	}
}

TEST(the_machine_s_figures_are_changes)
{
	const struct kernel *kernel = &((struct fake_kernel *)*state)->kernel;
	struct machine_resources last = {}, change;

	PUT("/proc/pressure/cpu", PRESSURE(7, 0), "/proc/pressure/io", PRESSURE(7, 7),
	    "/proc/pressure/memory", PRESSURE(0, 0), "/proc/vmstat",
	    "thp_pswpin 9\npswpin 1\nallocstall_normal 1\npgfault 10\n");
	assert_int_equal(machine_read_resources(kernel, "/none", &last, 0).paging[PAGING_FAULTS],
			 0);
	PUT("/proc/pressure/io", PRESSURE(500007, 250007), "/proc/meminfo", "MemTotal:   8 kB\n",
	    "/proc/vmstat",
	    "thp_pswpin 99\npswpin 4\nallocstall_normal 2\nallocstall_movable 3\npgfault 30\n");
	change = machine_read_resources(kernel, "/none", &last, NSEC_PER_SEC);
	assert_float_equal(pressure_share(&change.pressure, PRESSURE_CPU), 0, 0);
	assert_float_equal(pressure_share(&change.pressure, PRESSURE_IO), 0.5, 0);
	assert_float_equal(pressure_share(&change.pressure, PRESSURE_IO_FULL), 0.25, 0);
	assert_int_equal(change.target_pressure.span, 0);
	assert_int_equal(change.paging[PAGING_FAULTS], 20);
	assert_int_equal(change.paging[PAGING_SWAPPED_IN], 3);
	assert_int_equal(change.paging[PAGING_RECLAIM_STALLS], 4);
	assert_int_equal(change.memory, 8192);
}

static void add_quota(struct resource_batch *batch, const char *path, struct cgroup_limit quota)
{
	quota.path = task_stats_name_new(path);
	g_array_append_val(batch->limits, quota);
}

TEST(the_screen_shows_what_matters)
{
	struct task_stats_batch *stats = task_stats_batch_new();
	struct resource_batch *batch = stats->resources = resource_batch_new();
	struct process_resources app = { APP, true, .growth = 3 << 20 };
	struct slice *slice;
	FAKE_SCREEN(screen);

	fake_screen_type(&screen, "4");
	assert_false(fake_screen_shows(&screen, "pressure") || fake_screen_shows(&screen, "Quota"));

	slice = screen.playback->history->slices.tail->data;
	slice->usage = (struct cpu_usage){ .all = 100, .iowait = 9, .steal = 12 };
	stats->start = slice->start;
	batch->span = NSEC_PER_SEC;
	batch->machine.pressure = (struct pressure){ { 200 * MS, 300 * MS }, batch->span };
	app.controlled[LIMIT_CPU] = task_stats_name_new("/pod/a");
	g_array_append_val(batch->processes, app);
	add_quota(batch, "/pod/a", (struct cgroup_limit){ .limit = 10 * MS, .period = 100 * MS });
	add_quota(batch, "/pod", throttled);
	history_add_task_stats(screen.playback->history, stats);
	ui_update(screen.ui, screen.playback->history);
	fake_screen_draw(&screen);
	assert_true(fake_screen_shows(&screen, "steal 12%  pressure io 30%"));
	assert_false(fake_screen_shows(&screen, "iowait"));
	assert_true(fake_screen_shows(&screen, "Quota  Throttled"));
	assert_true(fake_screen_shows(&screen, " 0.20        80%"));
	fake_screen_type(&screen, "www");
	assert_true(fake_screen_shows(&screen, "+3.0M"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		ON_FAKE_KERNEL(limits_of_version_2),
		ON_FAKE_KERNEL(limits_of_version_1),
		cmocka_unit_test(throttled_time_is_not_summed_over_cpus),
		ON_FAKE_KERNEL(the_machine_s_figures_are_changes),
		cmocka_unit_test(the_screen_shows_what_matters),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
