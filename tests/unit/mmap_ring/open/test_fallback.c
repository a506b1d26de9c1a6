/* Old kernels, odd PMUs, low limits and little privilege, played by the fake kernel. */
#include <errno.h>
#include <unistd.h>

#include "mmap_ring/open/kernel_features.h"
#include "tests/unit/support/fake_kernel.h"
#include "tests/unit/support/unit.h"

#define KIB UINT64_C(1024)

static const struct perf_event_attr *sampled(struct fake_kernel *fake)
{
	return &fake_kernel_sampling(fake, -1, 0)->attr;
}

static uint64_t ring_size(struct fake_kernel *fake, int cpu)
{
	return fake_kernel_sampling(fake, -1, cpu)->output->ring->data_size;
}

static bool logged(struct fake_kernel *fake, const char *words)
{
	return strstr(fake->log->str, words);
}

static void want_stacks(struct fake_kernel *fake, enum stack_method method)
{
	fake->settings.stacks.enabled = true;
	fake->settings.stacks.method = method;
}

TEST(a_willing_kernel_gives_precise_cycles)
{
	struct fake_kernel *fake = *state;
	const struct sampling *sampling = fake_kernel_open(fake);

	assert_string_equal(sampling->events->name, "cycles");
	assert_int_equal(sampling->events->frequency, 997);
	assert_true(sampling->kernel && sampling->cpu_wide && !sampling->events->weighs_time);
	assert_null(sampling->shortfall);
	assert_null(sampler_processes(fake->sampler));
	assert_int_equal(sampled(fake)->precise_ip, 3);
	assert_false(sampled(fake)->exclude_idle || sampled(fake)->exclude_guest);
	assert_false(logged(fake, "cycles"));
}

TEST(cycles_give_way_to_the_clock)
{
	struct fake_kernel *fake = *state;

	fake->has_pmu = false;
	assert_string_equal(fake_kernel_open(fake)->events->name, "cpu-clock");
	assert_true(logged(fake, "no hardware counters") && !logged(fake, "!"));
	assert_int_equal(fake_kernel_tracking(fake, -1, 0)->attr.config, PERF_COUNT_SW_DUMMY);

	fake->settings.event.name = "cycles:u";
	assert_string_equal(fake_kernel_open(fake)->events->name, "cpu-clock:u");
	assert_true(sampled(fake)->exclude_kernel && logged(fake, "!cannot sample cycles"));

	fake->settings.event.name = "instructions";
	fake_kernel_refuses(fake, "cannot sample instructions: this machine has no such counter");
}

TEST(cycles_must_fire)
{
	struct fake_kernel *fake = *state;

	fake->firing_precisions = 1;
	assert_string_equal(fake_kernel_open(fake)->events->name, "cycles");
	assert_int_equal(sampled(fake)->precise_ip, 0);

	fake->firing_precisions = 0;
	assert_true(fake_kernel_open(fake)->events->weighs_time);
	assert_true(logged(fake, "never fires"));
}

TEST(old_kernels_lose_only_what_they_refuse)
{
	static const int versions[] = { LINUX(4, 1), LINUX(4, 8), LINUX(5, 12), LINUX(6, 0) };
	struct fake_kernel *fake = *state;

	want_stacks(fake, STACKS_FP);
	for (unsigned int i = 0; i < G_N_ELEMENTS(versions) * 8; i++) {
		bool stacks = fake->settings.stacks.enabled = i / 4 % 2;

		fake->version = versions[i / 8];
		fake->max_precision = i % 4;
		assert_string_equal(fake_kernel_open(fake)->events->name, "cycles");
		assert_int_equal(sampled(fake)->precise_ip, stacks ? 0 : fake->max_precision);
		assert_int_equal(sampled(fake)->sample_max_stack > 0,
				 stacks && fake->version >= LINUX(4, 8));
		assert_int_equal(fake_kernel_tracking(fake, -1, 0)->attr.ATTR_BUILD_ID,
				 fake->version >= LINUX(5, 12));
		assert_int_equal(!!(sampled(fake)->read_format & PERF_FORMAT_LOST),
				 fake->version >= LINUX(6, 0));
		assert_int_equal(logged(fake, "PERF_FORMAT_LOST"), fake->version < LINUX(6, 0));
	}
	fake->version = LINUX(3, 16);
	fake_kernel_refuses(fake, "Linux 4.1");
}

static int refuse_build_ids(struct fake_kernel *fake G_GNUC_UNUSED, const struct fake_event *event)
{
	return event->attr.ATTR_BUILD_ID ? EINVAL : 0;
}

static int refuse_dummy(struct fake_kernel *fake G_GNUC_UNUSED, const struct fake_event *event)
{
	bool software = event->attr.type == PERF_TYPE_SOFTWARE;

	return software && event->attr.config == PERF_COUNT_SW_DUMMY ? ENOENT : 0;
}

TEST(backports_keep_their_newer_bits)
{
	struct fake_kernel *fake = *state;

	fake->quirk = refuse_build_ids;
	fake_kernel_open(fake);
	assert_true(sampled(fake)->read_format & PERF_FORMAT_LOST);
	assert_int_equal(sampled(fake)->precise_ip, 3);

	fake->quirk = refuse_dummy;
	assert_string_equal(fake_kernel_open(fake)->events->name, "cycles");
	assert_int_equal(fake_kernel_tracking(fake, -1, 0)->attr.config, PERF_COUNT_SW_CPU_CLOCK);
	assert_int_equal(fake_kernel_tracking(fake, -1, 0)->attr.sample_period, 0);
}

static int refuse_excludes(struct fake_kernel *fake G_GNUC_UNUSED, const struct fake_event *event)
{
	const struct perf_event_attr *attr = &event->attr;
	bool excludes = attr->exclude_user || attr->exclude_kernel || attr->exclude_hv ||
			attr->exclude_guest || attr->exclude_idle;

	return attr->type == PERF_TYPE_HARDWARE && excludes ? EINVAL : 0;
}

static int demand_no_guests(struct fake_kernel *fake G_GNUC_UNUSED, const struct fake_event *event)
{
	return event->attr.type == PERF_TYPE_HARDWARE && !event->attr.exclude_guest ? EOPNOTSUPP
										    : 0;
}

TEST(pmus_differ_on_the_exclude_bits)
{
	struct fake_kernel *fake = *state;

	fake->quirk = demand_no_guests;
	assert_string_equal(fake_kernel_open(fake)->events->name, "cycles");
	assert_true(sampled(fake)->exclude_guest && sampled(fake)->precise_ip == 3);

	fake->quirk = refuse_excludes;
	fake->version = LINUX(5, 10);
	assert_string_equal(fake_kernel_open(fake)->events->name, "cycles");
	fake->settings.event.name = "cycles:uk";
	assert_string_equal(fake_kernel_open(fake)->events->name, "cycles:uk");
	fake->settings.event.name = "cycles:u";
	assert_string_equal(fake_kernel_open(fake)->events->name, "cpu-clock:u");
	fake->settings.event.name = "branches:u";
	fake_kernel_refuses(fake, "other modifiers");
}

static int weak_small_cores(struct fake_kernel *fake G_GNUC_UNUSED, const struct fake_event *event)
{
	return event->cpu >= 4 && event->attr.precise_ip > 1 ? EOPNOTSUPP : 0;
}

static int refuse_pmu_types(struct fake_kernel *fake G_GNUC_UNUSED, const struct fake_event *event)
{
	return event->attr.config >> 32 ? ENOENT : 0;
}

TEST(a_hybrid_cpu_with_gaps_is_covered)
{
	struct fake_kernel *fake = *state;

	fake_kernel_put_file(fake, "/sys/devices/system/cpu/online", "0,2,4-5\n");
	fake_kernel_put_file(fake, "/sys/bus/event_source/devices/cpu_core/cpus", "0,2\n");
	fake_kernel_put_file(fake, "/sys/bus/event_source/devices/cpu_core/type", "4\n");
	fake_kernel_put_file(fake, "/sys/bus/event_source/devices/cpu_atom/cpus", "4-5\n");
	fake_kernel_put_file(fake, "/sys/bus/event_source/devices/cpu_atom/type", "10\n");
	fake->quirk = weak_small_cores;
	fake_kernel_open(fake);
	assert_null(fake_kernel_sampling(fake, -1, 1));
	assert_int_equal(fake_kernel_sampling(fake, -1, 2)->attr.config, PAIR(0, 4));
	assert_int_equal(fake_kernel_sampling(fake, -1, 5)->attr.config, PAIR(0, 10));
	assert_int_equal(sampled(fake)->precise_ip, 1);

	fake->quirk = refuse_pmu_types;
	assert_string_equal(fake_kernel_open(fake)->events->name, "cycles");
	assert_int_equal(fake_kernel_sampling(fake, -1, 5)->attr.config, 0);
}

TEST(rings_fit_the_rate_and_the_lock_limit)
{
	struct fake_kernel *fake = *state;

	want_stacks(fake, STACKS_DWARF);
	fake_kernel_open(fake);
	assert_int_equal(ring_size(fake, 0), 4096 * KIB);

	fake->settings.event.ring_size = 8 * KIB;
	fake_kernel_refuses(fake, "cannot hold one sample");

	fake->settings.event.ring_size = 0;
	fake->lockable = 2 * (512 * KIB + 2 * getpagesize());
	fake_kernel_open(fake);
	assert_int_equal(ring_size(fake, 0), 256 * KIB);
	assert_int_equal(ring_size(fake, 1), 256 * KIB);
	assert_true(logged(fake, "ulimit -l"));

	g_clear_pointer(&fake->sampler, sampler_close);
	fake->lockable = 32 * KIB;
	fake_kernel_refuses(fake, "perf_event_mlock_kb");
}

TEST(the_file_limit_is_raised)
{
	struct fake_kernel *fake = *state;

	fake->files = (struct rlimit){ 3, 100 };
	fake_kernel_open(fake);
	assert_int_equal(fake->files.rlim_cur, 100);

	fake->files = (struct rlimit){ 6, 6 };
	fake_kernel_refuses(fake, "ulimit -Hn");
}

TEST(without_privilege_own_processes_remain)
{
	struct fake_kernel *fake = *state;
	const struct sampling *sampling;
	pid_t mine = getpid() + 1;

	fake->privileged = false;
	want_stacks(fake, STACKS_DWARF);
	fake_kernel_add_thread(fake, getpid(), getpid(), geteuid());
	fake_kernel_add_thread(fake, mine + 1, mine + 1, geteuid() + 1);
	fake_kernel_refuses(fake, "no other process");

	fake_kernel_add_thread(fake, mine, mine, geteuid());
	sampling = fake_kernel_open(fake);
	assert_false(sampling->cpu_wide || sampling->kernel);
	assert_non_null(strstr(sampling->shortfall, "only your processes, no kernel"));
	assert_int_equal(sampler_processes(fake->sampler)->len, 1);
	assert_int_equal(fake_kernel_sampling(fake, mine, 1)->attr.sample_stack_user, 8192);

	fake->paranoid = 1;
	assert_true(fake_kernel_open(fake)->kernel);
	fake->paranoid = 0;
	assert_null(fake_kernel_open(fake)->shortfall);
}

TEST(a_command_without_privilege_loses_the_kernel)
{
	struct fake_kernel *fake = *state;

	fake->privileged = false;
	fake->command = 50;
	fake->settings.target.command = (char *[]){ "ls", NULL };
	assert_non_null(strstr(fake_kernel_open(fake)->shortfall, "perf_event_paranoid=1"));
	fake->settings.event.name = "cycles:u";
	assert_null(fake_kernel_open(fake)->shortfall);
	fake->settings.event.name = "cycles:k";
	fake_kernel_refuses(fake, "no permission to sample the kernel");
}

static int seccomp(struct fake_kernel *fake G_GNUC_UNUSED,
		   const struct fake_event *event G_GNUC_UNUSED)
{
	return EPERM;
}

static int selinux(struct fake_kernel *fake G_GNUC_UNUSED,
		   const struct fake_event *event G_GNUC_UNUSED)
{
	return EACCES;
}

TEST(a_refusal_names_cause_and_cure)
{
	struct fake_kernel *fake = *state;

	fake->quirk = seccomp;
	fake_kernel_refuses(fake, "seccomp");
	fake->quirk = selinux;
	fake_kernel_refuses(fake, "SELinux");

	fake->quirk = NULL;
	fake->privileged = false;
	fake->paranoid = 3;
	fake_kernel_refuses(fake, "is 3; run as root, or `sysctl kernel.perf_event_paranoid=2`");
	fake->paranoid = 2;
	fake->settings.target.whole_system = true;
	fake_kernel_refuses(fake, "is 2; run as root, or `sysctl kernel.perf_event_paranoid=0`");
}

TEST(rates_follow_the_machine)
{
	struct fake_kernel *fake = *state;

	fake_kernel_put_file(fake, "/proc/sys/kernel/perf_event_max_sample_rate", "5000\n");
	fake->settings.event.frequency = FREQUENCY_MAX;
	assert_int_equal(fake_kernel_open(fake)->events->frequency, 5000);
	assert_false(logged(fake, "!"));
	fake->settings.event.frequency = 6000;
	assert_int_equal(fake_kernel_open(fake)->events->frequency, 5000);
	assert_true(logged(fake, "!-F 6000"));

	fake_kernel_put_file(fake, "/sys/devices/system/cpu/online", "0-63\n");
	fake->settings.event.frequency = 4000;
	assert_int_equal(fake_kernel_open(fake)->events->frequency, 4000);
	fake->settings.event.frequency = 0;
	assert_int_equal(fake_kernel_open(fake)->events->frequency, 313);
	want_stacks(fake, STACKS_DWARF);
	assert_int_equal(fake_kernel_open(fake)->events->frequency, 125);
}

TEST(bad_requests_are_usage_errors)
{
	static const struct {
		struct event_settings event;
		const char *words;
	} cases[] = {
		{ { .name = "cylces" }, "did you mean 'cycles'" },
		{ { .name = "zzzzzz" }, "choose one of" },
		{ { .name = "cycles:x" }, "bad modifiers" },
		{ { .name = "cycles:pppp" }, "bad modifiers" },
		{ { .name = "task-clock", .period = 9999 }, "10000 or more" },
		{ { .name = "cpu-clock" }, "lbr call graphs need a hardware event" },
	};
	struct fake_kernel *fake = *state;

	want_stacks(fake, STACKS_LBR);
	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		fake->settings.event = cases[i].event;
		fake_kernel_refuses(fake, cases[i].words);
		assert_true(fake->error && fake->error->domain == G_OPTION_ERROR);
	}
}

TEST(chains_are_one_frame_longer_than_wanted)
{
	struct fake_kernel *fake = *state;

	want_stacks(fake, STACKS_FP);
	fake_kernel_open(fake);
	assert_int_equal(sampled(fake)->sample_max_stack, 127);
	fake->settings.stacks.max_frames = 5;
	fake_kernel_open(fake);
	assert_int_equal(sampled(fake)->sample_max_stack, 6);
}

TEST(cgroups_and_kernel_symbols_are_reported)
{
	struct fake_kernel *fake = *state;
	g_autoptr(GArray) records = g_array_new(false, false, sizeof(struct record));
	struct perf_event_mmap_page *tracking;
	const struct record *got;

	fake_kernel_put_file(fake, "/proc/self/mountinfo", "1 2 0:3 / /cg rw - cgroup2 none rw\n");
	assert_null(fake_kernel_open(fake)->cgroup_mount);
	assert_false(sampled(fake)->sample_type & PERF_SAMPLE_CGROUP);
	fake->settings.rows.cgroups = true;
	assert_string_equal(fake_kernel_open(fake)->cgroup_mount, "/cg");

	tracking = fake_kernel_tracking(fake, -1, 0)->output->ring;
	fake_ring_write(tracking, FAKE_RECORD(PERF_RECORD_KSYMBOL, 0, 0xf000, PAIR(64, 0x10001),
					      'b', PAIR(5, 5), 1));
	fake_ring_write(tracking, FAKE_RECORD(PERF_RECORD_CGROUP, 0, 77, '/', PAIR(5, 5), 2));
	fake_ring_write(fake_kernel_sampling(fake, -1, 0)->output->ring,
			FAKE_RECORD(PERF_RECORD_SAMPLE, 0, 0x1000, PAIR(5, 5), 3, 1, 77));
	sampler_drain(fake->sampler, 9, fake_ring_collect, records);
	got = (const struct record *)records->data;
	assert_int_equal(records->len, 3);
	assert_true(got[0].kind == RECORD_KSYMBOL && got[0].ksymbol.bpf && got[0].ksymbol.removed);
	assert_true(got[0].ksymbol.start == 0xf000 && got[0].ksymbol.length == 64);
	assert_string_equal(got[0].ksymbol.name, "b");
	assert_true(got[1].kind == RECORD_CGROUP && got[1].cgroup.id == 77);
	assert_string_equal(got[1].cgroup.path, "/");
	assert_int_equal(got[2].sample.cgroup, 77);

	fake->version = LINUX(5, 4);
	assert_null(fake_kernel_open(fake)->cgroup_mount);
	assert_true(logged(fake, "!samples carry no cgroup"));
	assert_true(fake_kernel_tracking(fake, -1, 0)->attr.ksymbol);
	fake->version = LINUX(4, 19);
	fake_kernel_open(fake);
	assert_false(fake_kernel_tracking(fake, -1, 0)->attr.ksymbol);
}

TEST(features_go_by_what_opens)
{
	struct fake_kernel *fake = *state;
	struct kernel_features features;

	kernel_features_find_on(&fake->kernel, &fake->settings, &features);
	assert_true(features.paranoid == 2 && features.own_tasks && features.kernel &&
		    features.cpu_wide);
	assert_true(features.hardware_counters && features.build_ids && features.cgroup_ids);
	assert_true(features.lockable_bytes == UINT64_MAX && !features.refusal);

	fake->privileged = false;
	fake->firing_precisions = 0;
	fake->version = LINUX(5, 10);
	fake->lockable = 1024 * KIB + getpagesize();
	kernel_features_find_on(&fake->kernel, &fake->settings, &features);
	assert_true(features.own_tasks && features.cgroup_ids);
	assert_false(features.kernel || features.cpu_wide || features.hardware_counters ||
		     features.build_ids);
	assert_int_equal(features.lockable_bytes, 1024 * KIB);

	fake->quirk = seccomp;
	kernel_features_find_on(&fake->kernel, &fake->settings, &features);
	assert_true(features.refusal == EPERM && !features.own_tasks);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		ON_FAKE_KERNEL(a_willing_kernel_gives_precise_cycles),
		ON_FAKE_KERNEL(cycles_give_way_to_the_clock),
		ON_FAKE_KERNEL(cycles_must_fire),
		ON_FAKE_KERNEL(old_kernels_lose_only_what_they_refuse),
		ON_FAKE_KERNEL(backports_keep_their_newer_bits),
		ON_FAKE_KERNEL(pmus_differ_on_the_exclude_bits),
		ON_FAKE_KERNEL(a_hybrid_cpu_with_gaps_is_covered),
		ON_FAKE_KERNEL(rings_fit_the_rate_and_the_lock_limit),
		ON_FAKE_KERNEL(the_file_limit_is_raised),
		ON_FAKE_KERNEL(without_privilege_own_processes_remain),
		ON_FAKE_KERNEL(a_command_without_privilege_loses_the_kernel),
		ON_FAKE_KERNEL(a_refusal_names_cause_and_cure),
		ON_FAKE_KERNEL(rates_follow_the_machine),
		ON_FAKE_KERNEL(bad_requests_are_usage_errors),
		ON_FAKE_KERNEL(chains_are_one_frame_longer_than_wanted),
		ON_FAKE_KERNEL(cgroups_and_kernel_symbols_are_reported),
		ON_FAKE_KERNEL(features_go_by_what_opens),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
