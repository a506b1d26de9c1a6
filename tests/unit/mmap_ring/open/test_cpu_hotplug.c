/* CPUs that come and go, and a rate limit that falls, on the fake kernel. */
#include <errno.h>

#include "tests/unit/support/fake_kernel.h"
#include "tests/unit/support/unit.h"

static void count_gaps(void *gaps, const struct record *record)
{
	if (record->kind == RECORD_LOST_TRACKING)
		*(uint64_t *)gaps += record->count;
}

/* Returns the tracking records that were told as lost. */
static uint64_t look_at(struct fake_kernel *fake, uint64_t second, const char *online)
{
	uint64_t gaps = 0;

	fake_kernel_put_file(fake, "/sys/devices/system/cpu/online", online);
	sampler_follow_cpus(fake->sampler, second * NSEC_PER_SEC, count_gaps, &gaps);
	sampler_drain(fake->sampler, second * NSEC_PER_SEC, count_gaps, &gaps);
	return gaps;
}

static void start(struct fake_kernel *fake)
{
	fake_kernel_put_file(fake, "/sys/devices/system/cpu/possible", "0-3\n");
	fake->settings.output.batch = false;
	fake->settings.stacks.method = STACKS_DWARF;
	fake_kernel_open(fake);
	sampler_start(fake->sampler);
}

static void add_stacks(struct fake_kernel *fake)
{
	assert_true(sampler_add_stacks(fake->sampler, &fake->error));
	sampler_switch_to_stacks(fake->sampler, 1);
}

/* The one event that samples on the CPU, or NULL. */
static const struct perf_event_attr *firing(const struct fake_kernel *fake, int cpu)
{
	const struct perf_event_attr *found = NULL;

	for (unsigned int i = 0; i < fake->events->len; i++) {
		const struct fake_event *event = fake->events->pdata[i];

		if (event->enabled && event->cpu == cpu && !event->attr.mmap) {
			assert_null(found);
			found = &event->attr;
		}
	}
	return found;
}

static int lacks_cpu_2(struct fake_kernel *fake G_GNUC_UNUSED, const struct fake_event *event)
{
	return event->cpu == 2 && event->pid == -1 ? ENODEV : 0;
}

static int allows_100_hz(struct fake_kernel *fake G_GNUC_UNUSED, const struct fake_event *event)
{
	return event->attr.freq && event->attr.sample_freq > 100 ? EINVAL : 0;
}

TEST(a_latecomer_costs_nothing_until_it_is_ready)
{
	struct fake_kernel *fake = *state;

	start(fake);
	assert_int_equal(fake->events->len, 2 * 4);
	assert_int_equal(look_at(fake, 1, "0-1\n"), 0);
	fake->quirk = lacks_cpu_2;
	look_at(fake, 2, "0-2\n");
	assert_null(firing(fake, 2));
	fake->quirk = NULL;
	assert_int_equal(look_at(fake, 3, "0-2\n"), 1);
	assert_non_null(firing(fake, 2));
	assert_true(fake_kernel_tracking(fake, -1, 2)->enabled);
	assert_int_equal(look_at(fake, 4, "0-2\n"), 0);
	assert_int_equal(fake->events->len, 3 * 4);
}

TEST(stacks_reach_latecomers_on_the_level_in_force)
{
	struct fake_kernel *fake = *state;
	unsigned int open;

	start(fake);
	look_at(fake, 1, "0-2\n");
	add_stacks(fake);
	assert_int_equal(firing(fake, 2)->sample_stack_user, 8192);
	sampler_set_level(fake->sampler, 1, 2);
	look_at(fake, 2, "0-3\n");
	assert_int_equal(firing(fake, 3)->sample_stack_user, 32768);

	open = fake->events->len;
	look_at(fake, 3, "0,2-3\n");
	assert_int_equal(look_at(fake, 4, "0-3\n"), 1);
	assert_int_equal(firing(fake, 1)->sample_stack_user, 32768);
	assert_int_equal(fake->events->len, open);
}

static void add_stacks_under_a_lower_limit(struct fake_kernel *fake)
{
	start(fake);
	fake_kernel_put_file(fake, "/proc/sys/kernel/perf_event_max_sample_rate", "100\n");
	fake->quirk = allows_100_hz;
	add_stacks(fake);
}

TEST(a_counter_takes_the_lower_limit)
{
	add_stacks_under_a_lower_limit(*state);
	assert_int_equal(firing(*state, 0)->sample_freq, 100);
}

TEST(a_clock_keeps_its_tick)
{
	struct fake_kernel *fake = *state;

	fake->has_pmu = false;
	add_stacks_under_a_lower_limit(fake);
	assert_float_equal(fake_kernel_clock_rate(fake, 0), 997, 0.5);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		ON_FAKE_KERNEL(a_latecomer_costs_nothing_until_it_is_ready),
		ON_FAKE_KERNEL(stacks_reach_latecomers_on_the_level_in_force),
		ON_FAKE_KERNEL(a_counter_takes_the_lower_limit),
		ON_FAKE_KERNEL(a_clock_keeps_its_tick),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
