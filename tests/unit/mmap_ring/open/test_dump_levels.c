/* The events behind a growing dump, on the fake kernel. */
#include "tests/unit/support/fake_kernel.h"
#include "tests/unit/support/unit.h"

#define MIB (UINT64_C(1) << 20)

static const struct dump_levels *open_dwarf(struct fake_kernel *fake)
{
	fake->settings.stacks.enabled = true;
	fake->settings.stacks.method = STACKS_DWARF;
	fake_kernel_open(fake);
	return sampler_dump_levels(fake->sampler);
}

static void target_threads(struct fake_kernel *fake, pid_t count)
{
	fake->settings.target.pids = g_array_new(false, false, sizeof(pid_t));
	g_array_append_vals(fake->settings.target.pids, &(pid_t){ 100 }, 1);
	for (pid_t i = 0; i < count; i++)
		fake_kernel_add_thread(fake, 100, 100 + i, 0);
}

/* The one event that samples on CPU 0, or NULL. */
static struct fake_event *firing(const struct fake_kernel *fake)
{
	struct fake_event *found = NULL;

	for (unsigned int i = 0; i < fake->events->len; i++) {
		struct fake_event *event = fake->events->pdata[i];

		if (event->enabled && event->attr.sample_stack_user && !event->cpu) {
			assert_true(!found || fake_event_is_other_timer(event, found));
			found = event;
		}
	}
	return found;
}

static void add_ticks(void *sum, const struct record *record)
{
	*(uint64_t *)sum += record->sample.ticks;
}

/* The ticks of so many samples of a kernel thread, which has no dump to tell the level by. */
static uint64_t ticks_of(struct fake_kernel *fake, int count, uint64_t time, uint64_t weight)
{
	uint64_t sum = 0;

	while (count--)
		fake_ring_write(firing(fake)->output->ring,
				FAKE_RECORD(PERF_RECORD_SAMPLE, PERF_RECORD_MISC_KERNEL, 0x1000,
					    PAIR(2, 2), time, weight, 0, 0, 0));
	sampler_drain(fake->sampler, time + 1, add_ticks, &sum);
	return sum;
}

TEST(a_counter_goes_by_the_time_of_the_shift)
{
	struct fake_kernel *fake = *state;

	open_dwarf(fake);
	sampler_start(fake->sampler);
	assert_int_equal(firing(fake)->attr.sample_stack_user, 8192);
	sampler_set_level(fake->sampler, 2, 1000);
	assert_int_equal(firing(fake)->attr.sample_stack_user, 65528);
	assert_int_equal(firing(fake)->attr.sample_freq, 125);
	assert_int_equal(ticks_of(fake, 10, 999, 12345), 10);
	assert_int_equal(ticks_of(fake, 125, 1001, 12345), 997);
	sampler_stop(fake->sampler);
	assert_null(firing(fake));
}

TEST(a_clock_goes_by_the_weight)
{
	struct fake_kernel *fake = *state;
	uint64_t period;

	fake->has_pmu = false;
	open_dwarf(fake);
	sampler_set_level(fake->sampler, 1, 1000);
	assert_false(firing(fake)->attr.freq);
	assert_float_equal(fake_kernel_clock_rate(fake, 0), 997 / 4.0, 0.1);
	period = firing(fake)->attr.sample_period;
	assert_int_equal(ticks_of(fake, 1, 2000, period / 4), 1);
	assert_int_equal(ticks_of(fake, 1, 2000, period), 4);
	assert_int_equal(ticks_of(fake, 1, 2000, 2 * period), 8);
	assert_int_equal(ticks_of(fake, 1, 2000, 250 * period), 255);
}

TEST(a_shift_is_repeated_for_a_fork_that_missed_it)
{
	struct fake_kernel *fake = *state;

	target_threads(fake, 1);
	open_dwarf(fake);
	sampler_set_level(fake->sampler, 1, NSEC_PER_SEC);
	fake_kernel_sampling(fake, 100, 0)->enabled = true;
	sampler_drain(fake->sampler, NSEC_PER_SEC + 10 * NSEC_PER_MSEC, NULL, NULL);
	assert_int_equal(firing(fake)->attr.sample_stack_user, 32768);
	sampler_stop(fake->sampler);
	sampler_drain(fake->sampler, 9 * NSEC_PER_SEC, NULL, NULL);
	assert_null(firing(fake));
}

TEST(a_given_rate_needs_rings_that_cope)
{
	struct fake_kernel *fake = *state;

	fake->settings.event.frequency = 1000;
	assert_int_equal(open_dwarf(fake)->levels[2].frequency, 1000);
	assert_int_equal(fake_kernel_sampling(fake, -1, 0)->output->ring->data_size, 16 * MIB);
	fake->settings.event.ring_size = 2 * MIB;
	assert_int_equal(open_dwarf(fake)->count, 2);
	fake->settings.event.frequency = 10000;
	assert_int_equal(open_dwarf(fake)->count, 1);
}

TEST(levels_give_way_to_the_file_limit)
{
	struct fake_kernel *fake = *state;

	fake->privileged = false;
	target_threads(fake, 20);
	assert_int_equal(open_dwarf(fake)->count, 3);
	fake->files = (struct rlimit){ 280, 280 };
	assert_int_equal(open_dwarf(fake)->count, 2);
	assert_int_equal(sampler_dump_levels(fake->sampler)->levels[1].dump_size, 65528);
	fake->files = (struct rlimit){ 90, 90 };
	assert_int_equal(open_dwarf(fake)->count, 1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		ON_FAKE_KERNEL(a_counter_goes_by_the_time_of_the_shift),
		ON_FAKE_KERNEL(a_clock_goes_by_the_weight),
		ON_FAKE_KERNEL(a_shift_is_repeated_for_a_fork_that_missed_it),
		ON_FAKE_KERNEL(a_given_rate_needs_rings_that_cope),
		ON_FAKE_KERNEL(levels_give_way_to_the_file_limit),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
