/* Which tasks and CPUs get events, and what comes back from them, on the fake kernel. */
#include <errno.h>
#include <poll.h>

#include "mmap_ring/sys/cgroup.h"
#include "tests/unit/support/fake_kernel.h"
#include "tests/unit/support/unit.h"

#define USER 1000

static void append(GArray **list, int id)
{
	if (!*list)
		*list = g_array_new(false, false, sizeof(int));
	g_array_append_val(*list, id);
}

/* Process 10 has the threads 10 and 11; 20 has one; 30 belongs to someone else. */
static struct fake_kernel *with_processes(void **state)
{
	fake_kernel_add_thread(*state, 10, 10, USER);
	fake_kernel_add_thread(*state, 10, 11, USER);
	fake_kernel_add_thread(*state, 20, 20, USER);
	fake_kernel_add_thread(*state, 30, 30, USER + 1);
	return *state;
}

static GArray *drain(struct fake_kernel *fake)
{
	GArray *records = g_array_new(false, false, sizeof(struct record));

	sampler_drain(fake->sampler, UINT64_MAX, fake_ring_collect, records);
	sampler_count_losses(fake->sampler, fake_ring_collect, records);
	return records;
}

static uint64_t drain_count(struct fake_kernel *fake, enum record_kind kind)
{
	g_autoptr(GArray) records = drain(fake);
	uint64_t count = 0;

	for (unsigned int i = 0; i < records->len; i++)
		if (g_array_index(records, struct record, i).kind == kind)
			count += g_array_index(records, struct record, i).count;
	return count;
}

TEST(each_thread_is_sampled_once)
{
	struct fake_kernel *fake = with_processes(state);

	append(&fake->settings.target.pids, 11);
	append(&fake->settings.target.pids, 10);
	append(&fake->settings.target.tids, 11);
	assert_false(fake_kernel_open(fake)->cpu_wide);
	assert_int_equal(sampler_processes(fake->sampler)->len, 1);
	assert_int_equal(g_array_index(sampler_processes(fake->sampler), pid_t, 0), 10);
	assert_ptr_equal(fake_kernel_sampling(fake, 10, 1)->output,
			 fake_kernel_sampling(fake, 11, 1)->output);
	assert_true(fake_kernel_sampling(fake, 11, 0)->attr.inherit);
	assert_null(fake_kernel_tracking(fake, 20, 0));

	append(&fake->settings.target.pids, 99);
	fake_kernel_refuses(fake, "no such process: 99");
}

TEST(siblings_and_other_cpus_are_tracked_but_not_sampled)
{
	struct fake_kernel *fake = with_processes(state);

	append(&fake->settings.target.tids, 11);
	append(&fake->settings.target.cpus, 1);
	fake->settings.target.no_inherit = true;
	fake_kernel_open(fake);
	assert_false(fake_kernel_sampling(fake, 11, 1)->attr.inherit);
	assert_null(fake_kernel_sampling(fake, 11, 0));
	assert_null(fake_kernel_sampling(fake, 10, 1));
	assert_true(fake_kernel_tracking(fake, 10, 0)->attr.inherit);

	append(&fake->settings.target.cpus, 7);
	fake_kernel_refuses(fake, "CPU 7 is not online; choose from 0-1");
}

/* Thread 12 is born once 10 has its events, so it may have inherited them. */
static int give_birth(struct fake_kernel *fake, const struct fake_event *event)
{
	struct fake_event *parents = fake_kernel_sampling(fake, 10, 0);

	if (event->pid == 11 && !fake->births++) {
		fake_kernel_add_thread(fake, 10, 12, USER);
		parents->inherited = true;
	}
	if (event->pid == 12)
		assert_false(parents->inherited);
	return 0;
}

static int never_pause(struct fake_kernel *fake, const struct fake_event *event)
{
	if (event->pid == 10)
		fake_kernel_add_thread(fake, 10, 100 + fake->births++, USER);
	return 0;
}

TEST(a_birth_while_attaching_starts_it_afresh)
{
	struct fake_kernel *fake = with_processes(state);

	append(&fake->settings.target.pids, 10);
	fake->quirk = give_birth;
	fake_kernel_open(fake);
	assert_non_null(fake_kernel_sampling(fake, 12, 1));

	fake->quirk = never_pause;
	fake_kernel_open(fake);
	assert_non_null(fake_kernel_sampling(fake, 10, 1));
	assert_non_null(strstr(fake->log->str, "keep starting"));
}

static int dead_and_secret(struct fake_kernel *fake G_GNUC_UNUSED, const struct fake_event *event)
{
	return event->pid == 10 ? ESRCH : event->pid >= 20 ? EACCES : 0;
}

TEST(only_a_named_process_must_be_traceable)
{
	struct fake_kernel *fake = with_processes(state);

	fake->privileged = false;
	fake->quirk = dead_and_secret;
	fake->settings.target.has_uid = true;
	fake->settings.target.uid = USER;
	assert_non_null(strstr(fake_kernel_open(fake)->shortfall, "1 of the user's threads"));
	assert_non_null(fake_kernel_sampling(fake, 11, 0));
	assert_int_equal(sampler_processes(fake->sampler)->len, 1);
	assert_false(sampler_targets_ended(fake->sampler));

	fake->settings.target.uid = USER + 1;
	fake_kernel_refuses(fake, "no permission to sample the processes of user 1001");
	fake->settings.target.uid = USER + 2;
	fake->settings.target.no_inherit = true;
	fake_kernel_refuses(fake, "has no process");
	append(&fake->settings.target.pids, 20);
	fake_kernel_refuses(fake, "process 20: Permission denied");
}

TEST(many_cpus_move_fewer_threads_onto_whole_cpus)
{
	struct fake_kernel *fake = *state;
	const struct sampling *sampling;

	fake->files = (struct rlimit){ 1 << 20, 1 << 20 };
	fake_kernel_put_file(fake, "/sys/devices/system/cpu/online", "0-63\n");
	for (pid_t tid = 10; tid < 210; tid++)
		fake_kernel_add_thread(fake, 10, tid, USER);
	append(&fake->settings.target.pids, 10);
	sampling = fake_kernel_open(fake);
	assert_true(sampling->filtered && !sampling->cpu_wide);
	assert_non_null(strstr(sampling->shortfall, "200 threads would take 25600 descriptors"));
	assert_int_equal(fake->events->len, 4 * 64);
	assert_false(fake_kernel_sampling(fake, -1, 63)->attr.inherit);
	assert_int_equal(sampler_processes(fake->sampler)->len, 1);
}

TEST(the_end_comes_with_the_last_hang_up)
{
	struct fake_kernel *fake = with_processes(state);

	append(&fake->settings.target.pids, 10);
	fake_kernel_open(fake);
	for (pid_t tid = 10; tid <= 11; tid++) {
		struct pollfd wake = { sampler_fd(fake->sampler), POLLIN, 0 };

		assert_false(sampler_targets_ended(fake->sampler));
		fake_kernel_hang_up(fake_kernel_sampling(fake, tid, 0));
		assert_int_equal(poll(&wake, 1, 0), 1);
		g_array_unref(drain(fake));
		assert_int_equal(poll(&wake, 1, 0), 0);
	}
	assert_true(sampler_targets_ended(fake->sampler));
}

TEST(a_command_waits_for_its_exec_unless_it_only_sets_the_time)
{
	struct fake_kernel *fake = *state;

	fake->command = 50;
	fake->settings.target.command = (char *[]){ "ls", NULL };
	fake_kernel_open(fake);
	sampler_start(fake->sampler);
	assert_true(fake_kernel_tracking(fake, 50, 0)->attr.enable_on_exec);
	assert_false(fake_kernel_sampling(fake, 50, 0)->enabled);

	fake->settings.target.whole_system = true;
	fake_kernel_open(fake);
	assert_false(fake_kernel_sampling(fake, -1, 0)->enabled);
	sampler_start(fake->sampler);
	assert_true(fake_kernel_sampling(fake, -1, 1)->enabled);
	assert_true(fake_kernel_tracking(fake, -1, 1)->enabled);
	sampler_stop(fake->sampler);
	assert_false(fake_kernel_sampling(fake, -1, 1)->enabled);
}

#define UNIFIED "30 1 0:2 / /c\\040g rw shared:4 - cgroup2 cgroup2 rw\n"
#define VERSION_1 "31 1 0:3 / /v1 rw - cgroup cgroup rw,cpu,perf_event\n"

TEST(a_cgroup_is_found_in_the_right_hierarchy)
{
	static char *const names[] = { "web", "/web", "/c g/web" };
	struct fake_kernel *fake = *state;

	fake->settings.target.cgroup = "web";
	fake_kernel_refuses(fake, "neither is mounted");

	fake_kernel_put_file(fake, "/proc/self/mountinfo", UNIFIED);
	fake_kernel_put_file(fake, "/c g/web/cgroup.procs", "");
	for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
		fake->settings.target.cgroup = names[i];
		fake_kernel_open(fake);
		assert_int_equal(fake_kernel_sampling(fake, -1, 0)->flags, PERF_FLAG_PID_CGROUP);
		assert_int_equal(fake_kernel_tracking(fake, -1, 0)->flags, 0);
	}
	fake_kernel_put_file(fake, "/proc/self/mountinfo", UNIFIED VERSION_1);
	fake->settings.target.cgroup = "web";
	fake_kernel_refuses(fake, "name a folder under /v1");
}

TEST(names_and_threads_have_the_same_cgroup_paths)
{
	static const char *const names[][2] = {
		{ "web", "/web" }, { "//web/", "/web" },     { "/c g/web/.", "/web" },
		{ "/c g", "/" },   { "/c gate", "/c gate" },
	};
	static const char *const listings[][2] = {
		{ "1:cpu:/other\n0::/a:b\n", "/a:b" },
		{ "0::/unified\n2:cpu,perf_event:/old\n", "/old" },
	};
	struct fake_kernel *fake = *state;

	fake_kernel_put_file(fake, "/proc/self/mountinfo", UNIFIED);
	for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
		g_autofree char *path = cgroup_path_of_name(&fake->kernel, names[i][0]);

		assert_string_equal(path, names[i][1]);
	}
	assert_null(cgroup_path_of_thread(&fake->kernel, 7, 8));
	for (size_t i = 0; i < G_N_ELEMENTS(listings); i++) {
		g_autofree char *path = NULL;

		fake_kernel_put_file(fake, "/proc/7/task/8/cgroup", listings[i][0]);
		path = cgroup_path_of_thread(&fake->kernel, 7, 8);
		assert_string_equal(path, listings[i][1]);
	}
	assert_true(cgroup_is_within("/web/a", "/web") && cgroup_is_within("/web", "/"));
	assert_false(cgroup_is_within("/webs", "/web"));
}

TEST(a_fixed_period_is_the_weight)
{
	struct fake_kernel *fake = *state;
	g_autoptr(GArray) records = NULL;
	struct fake_event *event;

	fake->settings.event = (struct event_settings){ .name = "faults", .period = 500 };
	assert_int_equal(fake_kernel_open(fake)->events->period, 500);
	event = fake_kernel_sampling(fake, -1, 1);
	assert_false(event->attr.sample_type & PERF_SAMPLE_PERIOD);
	fake_ring_write(event->output->ring,
			FAKE_RECORD(PERF_RECORD_SAMPLE, 0, 0x10, PAIR(1, 1), 5));
	records = drain(fake);
	assert_int_equal(records->len, 1);
	assert_int_equal(g_array_index(records, struct record, 0).sample.weight, 500);
	assert_int_equal(g_array_index(records, struct record, 0).cpu, 1);
}

static void overflow(struct fake_event *event, uint64_t lost)
{
	while (fake_ring_write(event->output->ring, FAKE_RECORD(PERF_RECORD_SWITCH, 0, 0, 1)))
		;
	event->lost += lost;
}

TEST(a_loss_is_counted_once_and_only_then_asked_for)
{
	struct fake_kernel *fake = *state;
	struct fake_event *event;

	fake_kernel_open(fake);
	event = fake_kernel_sampling(fake, -1, 0);
	assert_int_equal(drain_count(fake, RECORD_LOST_SAMPLES), 0);
	assert_int_equal(fake->reads, 0);

	overflow(event, 7);
	assert_int_equal(drain_count(fake, RECORD_LOST_SAMPLES), 7);
	event->lost += 2;
	fake_ring_write(event->output->ring, FAKE_RECORD(PERF_RECORD_LOST, 0, 1, 9, 0, 1));
	assert_int_equal(drain_count(fake, RECORD_LOST_SAMPLES), 2);
	overflow(event, 0);
	assert_int_equal(drain_count(fake, RECORD_LOST_SAMPLES), 0);

	overflow(fake_kernel_tracking(fake, -1, 1), 3);
	assert_int_equal(drain_count(fake, RECORD_LOST_TRACKING), 3);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		ON_FAKE_KERNEL(each_thread_is_sampled_once),
		ON_FAKE_KERNEL(siblings_and_other_cpus_are_tracked_but_not_sampled),
		ON_FAKE_KERNEL(a_birth_while_attaching_starts_it_afresh),
		ON_FAKE_KERNEL(only_a_named_process_must_be_traceable),
		ON_FAKE_KERNEL(many_cpus_move_fewer_threads_onto_whole_cpus),
		ON_FAKE_KERNEL(the_end_comes_with_the_last_hang_up),
		ON_FAKE_KERNEL(a_command_waits_for_its_exec_unless_it_only_sets_the_time),
		ON_FAKE_KERNEL(a_cgroup_is_found_in_the_right_hierarchy),
		ON_FAKE_KERNEL(names_and_threads_have_the_same_cgroup_paths),
		ON_FAKE_KERNEL(a_fixed_period_is_the_weight),
		ON_FAKE_KERNEL(a_loss_is_counted_once_and_only_then_asked_for),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
