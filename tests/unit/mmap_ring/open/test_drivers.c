/* Hardware events under the rules of Intel's, AMD's and Arm's drivers. */
#include <errno.h>

#include "live/collect/multiplexing.h"
#include "mmap_ring/events/available_events.h"
#include "tests/unit/support/fake_kernel.h"
#include "tests/unit/support/unit.h"

#define TASK 50

static struct fake_kernel *boot(void **state, enum fake_driver driver)
{
	struct fake_kernel *fake;

	assert_int_equal(fake_kernel_tear_down(state), 0);
	fake_kernel_set_up(state);
	fake = *state;
	fake_kernel_use_driver(fake, driver);
	fake_kernel_put_file(fake, "/proc/self/mountinfo", "1 2 0:3 / /cg rw - cgroup2 none rw\n");
	fake_kernel_put_file(fake, "/cg/web/cgroup.procs", "");
	return fake;
}

static void choose_task(struct fake_kernel *fake)
{
	fake_kernel_add_thread(fake, TASK, TASK, 0);
	fake->settings.target.pids = g_array_new(false, false, sizeof(pid_t));
	g_array_append_vals(fake->settings.target.pids, &(pid_t){ TASK }, 1);
}

/* Opens `events`, and returns the one that samples on CPU 0. */
static struct fake_event *open_events(struct fake_kernel *fake, char *events)
{
	fake->settings.event.name = events;
	fake_kernel_open(fake);
	return fake_kernel_sampling(fake, fake->settings.target.pids ? TASK : -1, 0);
}

static bool told(const struct fake_kernel *fake)
{
	return strchr(fake->log->str, '!');
}

/* The best precision of cycles: on whole CPUs, and on a cgroup or a task. */
static const unsigned int best[DRIVER_COUNT][2] = {
	[DRIVER_INTEL] = { 3, 3 },   [DRIVER_INTEL_SPR] = { 3, 3 }, [DRIVER_INTEL_ADL] = { 3, 3 },
	[DRIVER_AMD_6_1] = { 2, 0 }, [DRIVER_AMD_6_12] = { 2, 2 },  [DRIVER_AMD_BRS] = { 2, 2 },
};

static void check_precisions(struct fake_kernel *fake, unsigned int most)
{
	static char *const asked[] = { "cycles", "cycles:p", "cycles:pp", "cycles:ppp" };
	const struct fake_event *event = open_events(fake, NULL);

	assert_int_equal(event->attr.type, PERF_TYPE_HARDWARE);
	assert_int_equal(event->attr.precise_ip, most);
	assert_false(told(fake));
	for (unsigned int i = 0; i < G_N_ELEMENTS(asked); i++) {
		assert_int_equal(open_events(fake, asked[i])->attr.precise_ip, MIN(i, most));
		assert_int_equal(told(fake), i > most);
	}
	assert_int_equal(open_events(fake, "cycles:P")->attr.precise_ip, most);
	assert_int_equal(told(fake), !most);
}

TEST(every_target_gets_the_best_precision_and_is_told_of_less)
{
	for (enum fake_driver driver = DRIVER_INTEL; driver < DRIVER_COUNT; driver++) {
		struct fake_kernel *fake = boot(state, driver);

		check_precisions(fake, best[driver][0]);
		fake->settings.target.cgroup = "web";
		check_precisions(fake, best[driver][1]);
		fake->settings.target.cgroup = NULL;
		choose_task(fake);
		check_precisions(fake, best[driver][1]);
	}
}

TEST(amd_is_precise_only_for_cycles_of_all_levels)
{
	struct fake_kernel *fake = boot(state, DRIVER_AMD_6_12);

	assert_int_equal(open_events(fake, "instructions:pp")->attr.precise_ip, 0);
	assert_non_null(strstr(fake->log->str, "!instructions:pp: the PMU gives no precision"));
	assert_true(open_events(fake, "cycles:upp")->attr.exclude_kernel && told(fake));
	assert_int_equal(open_events(fake, "cycles:ukpp")->attr.precise_ip, 2);
	assert_false(told(fake));
}

static int refuse_cgroups(struct fake_kernel *fake G_GNUC_UNUSED, const struct fake_event *event)
{
	return event->flags & PERF_FLAG_PID_CGROUP ? EINVAL : 0;
}

TEST(the_config_is_blamed_only_if_no_event_opens_on_a_cgroup)
{
	struct fake_kernel *fake = boot(state, DRIVER_AMD_6_1);

	fake->settings.target.cgroup = "web";
	fake->settings.event.memory = true;
	fake_kernel_refuses(fake, "IBS cannot follow");
	fake->settings.event.memory = false;
	fake->quirk = refuse_cgroups;
	fake_kernel_refuses(fake, "CONFIG_CGROUP_PERF");
}

TEST(branches_stay_away_from_ibs)
{
	struct fake_kernel *fake;
	const struct fake_event *event;

	for (enum fake_driver driver = DRIVER_AMD_OLD; driver <= DRIVER_AMD_6_12; driver++) {
		fake = boot(state, driver);
		fake->settings.event.branches = "any";
		assert_false(open_events(fake, NULL)->attr.precise_ip || told(fake));
		assert_true(!open_events(fake, "cycles:pp")->attr.precise_ip && told(fake));
		fake->settings.event.name = "ibs_op//";
		fake_kernel_refuses(fake, "records branches");
	}
	fake = boot(state, DRIVER_AMD_BRS);
	fake->settings.event.branches = "any";
	event = open_events(fake, NULL);
	assert_true(event->attr.config == 0xc4 && !event->attr.freq);
	fake->settings.event.name = "cycles";
	fake_kernel_refuses(fake, "without -e and -F");

	fake = boot(state, DRIVER_INTEL);
	fake->settings.event.branches = "any";
	assert_int_equal(open_events(fake, "cycles:pp")->attr.precise_ip, 2);
	fake = boot(state, DRIVER_ARM64);
	fake->settings.event.branches = "any";
	fake_kernel_refuses(fake, "records branches");
}

TEST(guests_never_become_the_host)
{
	struct fake_kernel *fake = NULL;

	for (enum fake_driver driver = DRIVER_INTEL; driver < DRIVER_COUNT; driver++) {
		const struct fake_event *event =
			open_events(fake = boot(state, driver), "cycles:G");

		assert_true(event->attr.type == PERF_TYPE_HARDWARE && event->attr.exclude_host);
	}
	fake->has_pmu = false;
	fake_kernel_refuses(fake, "no other event can leave out the host");
	fake->settings.event.name = "cpu-clock:G";
	fake_kernel_refuses(fake, "needs a hardware event");
}

static void check_loads_have_leader(struct fake_kernel *fake, char *events)
{
	const struct fake_event *loads = open_events(fake, events);

	assert_true(loads->attr.config == 0x1cd && loads->attr.precise_ip == 2);
	assert_false(loads->leader->enabled || loads->leader->attr.sample_period);
	sampler_start(fake->sampler);
	assert_true(loads->enabled && loads->leader->enabled);
	sampler_stop(fake->sampler);
	assert_false(loads->enabled || loads->leader->enabled);
}

TEST(loads_get_their_leader_where_they_need_one)
{
	struct fake_kernel *fake = boot(state, DRIVER_INTEL_SPR);

	fake->settings.event.memory = true;
	check_loads_have_leader(fake, NULL);
	check_loads_have_leader(fake, "cpu/mem-loads,ldlat=30/pp");
	choose_task(fake);
	/* The screen keeps events ready for stacks. */
	fake->settings.output.batch = false;
	fake_kernel_open(fake);
	assert_true(sampler_add_stacks(fake->sampler, NULL));

	fake = boot(state, DRIVER_INTEL_ADL);
	fake->settings.event.memory = true;
	check_loads_have_leader(fake, NULL);
	assert_int_equal(fake_kernel_sampling(fake, -1, 1)->attr.config, 0x5d0);
	assert_null(fake_kernel_sampling(fake, -1, 1)->leader);

	fake = boot(state, DRIVER_INTEL);
	fake->settings.event.memory = true;
	assert_null(open_events(fake, NULL)->leader);
}

TEST(memory_needs_a_precise_sample)
{
	struct fake_kernel *fake = boot(state, DRIVER_ARM64);

	fake->settings.event.memory = true;
	fake->settings.event.name = "cycles";
	fake_kernel_refuses(fake, "-e page-faults --mem");
	fake = boot(state, DRIVER_INTEL);
	fake->settings.event.memory = true;
	fake->max_precision = 0;
	fake_kernel_refuses(fake, "-e page-faults --mem");
}

static void note_name(const struct available_event *available, void *names)
{
	g_string_append_printf(names, "%s ", available->name);
}

static bool has_libpfm(void)
{
	g_autofree char *maps = NULL;

	assert_true(g_file_get_contents("/proc/self/maps", &maps, NULL, NULL));
	return strstr(maps, "libpfm");
}

/* The codes are those of Intel's manual for Skylake. */
TEST(vendors_names_open_and_are_listed)
{
	struct fake_kernel *fake = boot(state, DRIVER_INTEL);
	g_autoptr(GString) names = NULL;
	const struct fake_event *event;

#ifndef __x86_64__
	skip();
#endif
	open_events(fake, "cpu/event=0xd1,umask=0x20,cmask/");
	open_events(fake, "mem-loads");
	assert_false(has_libpfm());
	g_setenv("LIBPFM_FORCE_PMU", "skl", true);
	event = open_events(fake, "mem_load_retired.l3_miss:upp");
	assert_true(event->attr.type == PERF_TYPE_RAW && event->attr.config == 0x20d1);
	assert_true(event->attr.exclude_kernel && event->attr.precise_ip == 2);
	assert_int_equal(
		open_events(fake, "MEM_LOAD_RETIRED.L3_MISS/period=9/")->attr.sample_period, 9);
	assert_int_equal(open_events(fake, "cpu/cmask=2,mem_load_retired.l3_miss/")->attr.config,
			 0x20020d1);
	fake->settings.event.name = "mem_load_retired.l3_mis";
	fake_kernel_refuses(fake, "did you mean 'mem_load_retired.l3_miss'");
	fake->settings.event.name = "no_such.event_at_all";
	fake_kernel_refuses(fake, "ktop --list vendor");
	names = g_string_new("");
	available_events_visit(&fake->kernel, "mem_load_retired.l3*", note_name, names, NULL);
	assert_string_equal(names->str, "mem_load_retired.l3_hit mem_load_retired.l3_miss ");

	/* The same code would be another event on the small cores. */
	fake = boot(state, DRIVER_INTEL_ADL);
	assert_int_equal(open_events(fake, "mem_load_retired.l3_miss")->attr.config, 0x20d1);
	assert_null(fake_kernel_sampling(fake, -1, 1));
	assert_string_equal(sampler_describe(fake->sampler)->events->name,
			    "cpu_core/mem_load_retired.l3_miss/");
}

static void count(struct fake_event *event, uint64_t enabled, uint64_t running)
{
	event->time_enabled += enabled;
	event->time_running += running;
}

static void check_times(struct fake_kernel *fake, bool tasks_ended, const char *expected)
{
	g_autoptr(GArray) times = sampler_read_counter_times(fake->sampler, tasks_ended);
	g_autoptr(GString) text = g_string_new("");

	for (unsigned int i = 0; i < times->len; i++) {
		const struct counter_time *time = &g_array_index(times, struct counter_time, i);

		g_string_append_printf(text, "%d:%d/%d ", time->cpu, (int)time->running,
				       (int)time->enabled);
	}
	assert_string_equal(text->str, expected);
}

TEST(time_without_a_counter_is_told_from_time_on_other_cpus)
{
	struct fake_kernel *fake = boot(state, DRIVER_INTEL_ADL);

	count(open_events(fake, NULL), 100, 100);
	count(fake_kernel_sampling(fake, -1, 1), 100, 25);
	check_times(fake, false, "0:100/100 1:25/100 ");
	check_times(fake, false, "");

	/* The second CPU is read 5 later than the first. */
	choose_task(fake);
	count(open_events(fake, NULL), 100, 30);
	count(fake_kernel_sampling(fake, TASK, 1), 105, 75);
	check_times(fake, false, "-1:100/100 ");
	count(fake_kernel_sampling(fake, TASK, 0), 100, 0);
	count(fake_kernel_sampling(fake, TASK, 1), 95, 95);
	check_times(fake, false, "-1:100/100 ");
	count(fake_kernel_sampling(fake, TASK, 0), 100, 10);
	count(fake_kernel_sampling(fake, TASK, 1), 100, 40);
	check_times(fake, false, "-1:50/100 ");

	/* A child that ends leaves its time enabled only on the CPU where it ran. */
	count(fake_kernel_sampling(fake, TASK, 1), 100, 50);
	count(fake_kernel_tracking(fake, TASK, 1), 100, 100);
	check_times(fake, true, "-1:50/100 ");
	count(fake_kernel_sampling(fake, TASK, 1), 97, 97);
	count(fake_kernel_tracking(fake, TASK, 1), 100, 100);
	check_times(fake, true, "-1:97/97 ");

	count(open_events(fake, "cpu_core/cycles/"), 100, 20);
	count(fake_kernel_tracking(fake, TASK, 0), 100, 40);
	count(fake_kernel_tracking(fake, TASK, 1), 100, 60);
	check_times(fake, false, "-1:20/40 ");

	open_events(fake, "cpu-clock");
	assert_false(sampler_has_counters(fake->sampler));
}

TEST(each_cpu_is_scaled_by_its_own_time)
{
	static const struct counter_time list[] = { { 0, 0, 100, 99 },
						    { 0, 1, 100, 25 },
						    { 0, 2, 100, 0 } };
	g_autoptr(GArray) times = g_array_new(false, false, sizeof(*list));
	struct entry *entries = g_new(struct entry, 2);
	const struct epoch_samples samples = { epoch_new(), .entries = entries, .count = 2 };
	struct slice *slice = slice_new(0, 3000);

	entries[0] = (struct entry){ .weight = 1000, .cpu = 0 };
	entries[1] = (struct entry){ .weight = 1000, .cpu = 1 };
	samples.epoch->tasks[0].pid = 1;
	g_array_append_val(slice->by_epoch, samples);
	multiplexing_scale(slice, g_array_append_vals(times, list, G_N_ELEMENTS(list)));
	assert_true(entries[0].weight == 1000 && entries[1].weight == 4000);
	assert_int_equal(slice_counts(slice, 0)->unwatched, 1750);
	assert_int_equal(slice_counts(slice, 0)->task_weight, 3000);
	slice_free(slice);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		ON_FAKE_KERNEL(every_target_gets_the_best_precision_and_is_told_of_less),
		ON_FAKE_KERNEL(amd_is_precise_only_for_cycles_of_all_levels),
		ON_FAKE_KERNEL(the_config_is_blamed_only_if_no_event_opens_on_a_cgroup),
		ON_FAKE_KERNEL(branches_stay_away_from_ibs),
		ON_FAKE_KERNEL(guests_never_become_the_host),
		ON_FAKE_KERNEL(loads_get_their_leader_where_they_need_one),
		ON_FAKE_KERNEL(memory_needs_a_precise_sample),
		ON_FAKE_KERNEL(vendors_names_open_and_are_listed),
		ON_FAKE_KERNEL(time_without_a_counter_is_told_from_time_on_other_cpus),
		ON_FAKE_KERNEL(each_cpu_is_scaled_by_its_own_time),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
