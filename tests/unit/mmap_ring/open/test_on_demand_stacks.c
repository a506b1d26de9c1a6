/* Stacks that start in the middle of a run, on the fake kernel. */
#include <errno.h>

#include "tests/unit/support/fake_kernel.h"
#include "tests/unit/support/unit.h"

#define TICK (NSEC_PER_SEC / 997)
#define CGROUP 7

struct sums {
	uint64_t samples;
	uint64_t ticks;
	uint64_t addresses;
	uint64_t lost;
};

static void start_on_screen(struct fake_kernel *fake)
{
	fake->settings.output.batch = false;
	fake->settings.stacks.method = STACKS_DWARF;
	fake_kernel_open(fake);
	sampler_start(fake->sampler);
}

static void target_threads(struct fake_kernel *fake, pid_t count)
{
	fake->settings.target.pids = g_array_new(false, false, sizeof(pid_t));
	g_array_append_vals(fake->settings.target.pids, &(pid_t){ 100 }, 1);
	for (pid_t i = 0; i < count; i++)
		fake_kernel_add_thread(fake, 100, 100 + i, 0);
}

/* The one event that samples on CPU 0 with chains, or without; NULL if none does. */
static struct fake_event *firing(const struct fake_kernel *fake, bool chains)
{
	struct fake_event *found = NULL;

	for (unsigned int i = 0; i < fake->events->len; i++) {
		struct fake_event *event = fake->events->pdata[i];

		if (event->enabled && !event->cpu && !event->attr.mmap && event->pid <= 100 &&
		    !!(event->attr.sample_type & PERF_SAMPLE_CALLCHAIN) == chains) {
			assert_null(found);
			found = event;
		}
	}
	return found;
}

static unsigned int count_spares(const struct fake_kernel *fake)
{
	unsigned int count = 0;

	for (unsigned int i = 0; i < fake->events->len; i++)
		count += ((struct fake_event *)fake->events->pdata[i])->attr.sample_stack_user > 0;
	return count;
}

static void add_up(void *context, const struct record *record)
{
	struct sums *sums = context;

	if (record->kind == RECORD_LOST_SAMPLES) {
		sums->lost += record->count;
		return;
	}
	assert_int_equal(record->sample.cgroup, CGROUP);
	sums->samples++;
	sums->ticks += record->sample.ticks;
	sums->addresses += record->sample.ip;
}

static void write_flat(struct fake_event *event, uint64_t ip, uint64_t time)
{
	fake_ring_write(event->output->ring,
			FAKE_RECORD(PERF_RECORD_SAMPLE, PERF_RECORD_MISC_KERNEL, ip, PAIR(2, 2),
				    time, TICK, CGROUP));
}

static void write_stack(struct fake_event *event, uint64_t ip, uint64_t time, uint64_t weight)
{
	fake_ring_write(event->output->ring,
			FAKE_RECORD(PERF_RECORD_SAMPLE, PERF_RECORD_MISC_KERNEL, ip, PAIR(2, 2),
				    time, weight, 0, 0, 0, CGROUP));
}

static void start_stacks(struct fake_kernel *fake, uint64_t time)
{
	assert_true(sampler_add_stacks(fake->sampler, NULL));
	sampler_switch_to_stacks(fake->sampler, time);
}

static void assert_refused(struct fake_kernel *fake, const char *words)
{
	unsigned int others = fake->events->len - count_spares(fake);

	assert_false(sampler_add_stacks(fake->sampler, &fake->error));
	if (!strstr(fake->error->message, words))
		fail_msg("no '%s' in '%s'", words, fake->error->message);
	assert_int_equal(fake->events->len, others);
	assert_non_null(firing(fake, false));
}

TEST(one_instant_decides_which_sample_counts)
{
	struct fake_kernel *fake = *state;
	struct fake_event *flat, *stacked;
	struct sums sums = {};

	start_on_screen(fake);
	assert_int_equal(count_spares(fake), 0);
	assert_true(sampler_add_stacks(fake->sampler, NULL));
	flat = firing(fake, false);
	stacked = firing(fake, true);
	write_flat(flat, 0x1, 999);
	write_flat(flat, 0x10, 1000);
	write_stack(stacked, 0x100, 999, TICK);
	write_stack(stacked, 0x1000, 1000, TICK);
	fake_ring_write(flat->output->ring,
			FAKE_RECORD(PERF_RECORD_LOST, 0, 1, 5, PAIR(2, 2), 1001));
	sampler_switch_to_stacks(fake->sampler, 1000);
	assert_null(firing(fake, false));

	sampler_drain(fake->sampler, 2000, add_up, &sums);
	assert_int_equal(sums.addresses, 0x1001);
	assert_int_equal(sums.lost, 5);
	assert_true(stacked->output->attr.wakeup_watermark > flat->output->attr.wakeup_watermark);
	assert_true(flat->attr.precise_ip && !stacked->attr.precise_ip);
	sampler_stop(fake->sampler);
	assert_null(firing(fake, true));
}

TEST(a_tick_stays_as_long_at_the_lower_rate_of_a_large_machine)
{
	struct fake_kernel *fake = *state;
	struct sums sums = {};

	fake_kernel_put_file(fake, "/sys/devices/system/cpu/online", "0-15\n");
	start_on_screen(fake);
	start_stacks(fake, 1000);
	assert_int_equal(firing(fake, true)->attr.sample_freq, 501);
	for (int i = 0; i < 501; i++)
		write_stack(firing(fake, true), 1, 2000, 12345);
	sampler_drain(fake->sampler, 3000, add_up, &sums);
	assert_int_equal(sums.samples, 501);
	assert_in_range(sums.ticks, 996, 997);
}

TEST(tasks_pass_their_spares_on_from_the_start)
{
	struct fake_kernel *fake = *state;
	unsigned int opened;

	target_threads(fake, 3);
	start_on_screen(fake);
	assert_int_equal(count_spares(fake), 3 * 2 * DUMP_LEVELS_MAX);
	assert_null(firing(fake, true));
	opened = fake->events->len;
	start_stacks(fake, 1000);
	assert_int_equal(fake->events->len, opened + 2); /* the rings */
	assert_true(firing(fake, true)->attr.inherit);
	sampler_set_level(fake->sampler, 2, 2000);
	assert_int_equal(firing(fake, true)->attr.sample_stack_user, 65528);
	assert_null(firing(fake, false));
}

TEST(an_exec_enables_no_spare)
{
	struct fake_kernel *fake = *state;

	fake->settings.target.command = (char *[]){ "true", NULL };
	fake->command = 100;
	start_on_screen(fake);
	assert_int_equal(count_spares(fake), 2 * DUMP_LEVELS_MAX);
	for (unsigned int i = 0; i < fake->events->len; i++) {
		const struct fake_event *event = fake->events->pdata[i];

		assert_false(event->attr.sample_stack_user && event->attr.enable_on_exec);
	}
}

TEST(a_batch_run_keeps_nothing_ready)
{
	struct fake_kernel *fake = *state;

	target_threads(fake, 1);
	fake->settings.stacks.method = STACKS_DWARF;
	fake_kernel_open(fake);
	assert_int_equal(count_spares(fake), 0);
	assert_false(fake_kernel_sampling(fake, 100, 0)->attr.sample_type & PERF_SAMPLE_CGROUP);
}

static void note_dump(void *sizes, const struct record *record)
{
	assert_int_equal(record->sample.cgroup, CGROUP);
	assert_int_equal(!!record->sample.registers, !!record->sample.stack_size);
	g_string_append_printf(sizes, "%u ", record->sample.stack_size);
}

TEST(samples_with_and_without_a_leaf_dump_share_a_ring)
{
	uint64_t words[64] = { 0, 1, PAIR(2, 2), 20, TICK, PERF_SAMPLE_REGS_ABI_64 };
	g_autoptr(GString) sizes = g_string_new("");
	struct fake_kernel *fake = *state;
	struct fake_event *plain, *leaf;
	size_t count = 6;

	fake->settings.symbols.runtimes = RUNTIMES_SCRIPT;
	start_on_screen(fake);
	plain = firing(fake, false);
	assert_false(plain->attr.sample_type & (PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER));
	sampler_set_level(fake->sampler, 1, 15);
	leaf = firing(fake, false);
	assert_int_equal(leaf->attr.sample_stack_user, LEAF_DUMP_SIZE);
	assert_int_equal(leaf->attr.sample_freq, plain->attr.sample_freq);
	assert_ptr_equal(leaf->output, plain->output);

	count += __builtin_popcountll(leaf->attr.sample_regs_user);
	memcpy(words + count, (uint64_t[]){ 16, 0, 0, 8, CGROUP }, 5 * sizeof(uint64_t));
	words[0] = HEADER(PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER, 8 * (count + 5));
	write_flat(plain, 1, 10);
	fake_ring_write(leaf->output->ring, words);
	/* A kernel thread has neither registers nor a stack. */
	fake_ring_write(leaf->output->ring, FAKE_RECORD(PERF_RECORD_SAMPLE, PERF_RECORD_MISC_KERNEL,
							1, PAIR(2, 2), 30, TICK, 0, 0, CGROUP));
	sampler_drain(fake->sampler, 2000, note_dump, sizes);
	assert_string_equal(sizes->str, "0 8 0 ");

	start_stacks(fake, 3000);
	assert_null(firing(fake, false));
}

TEST(without_lockable_memory_the_run_goes_on)
{
	struct fake_kernel *fake = *state;

	target_threads(fake, 1);
	start_on_screen(fake);
	fake->lockable = 0;
	assert_refused(fake, "ulimit -l");
}

TEST(small_rings_shorten_the_dump_levels)
{
	struct fake_kernel *fake = *state;

	target_threads(fake, 1);
	start_on_screen(fake);
	fake->lockable = 2 * 70000;
	start_stacks(fake, 1000);
	assert_int_equal(sampler_dump_levels(fake->sampler)->count, 1);
}

TEST(spares_give_way_to_a_low_limit_on_files)
{
	struct fake_kernel *fake = *state;

	fake->privileged = false;
	target_threads(fake, 10);
	fake->files = (struct rlimit){ 100, 100 };
	start_on_screen(fake);
	assert_refused(fake, "too many threads");
}

static int refuse_second_spare(struct fake_kernel *fake G_GNUC_UNUSED,
			       const struct fake_event *event)
{
	return event->attr.sample_stack_user && event->pid == 101 ? ENOMEM : 0;
}

TEST(spares_are_all_or_none)
{
	struct fake_kernel *fake = *state;

	target_threads(fake, 3);
	fake->quirk = refuse_second_spare;
	start_on_screen(fake);
	assert_int_equal(count_spares(fake), 0);
	assert_refused(fake, "start ktop with -g");
}

TEST(a_kernel_that_has_turned_strict_refuses)
{
	struct fake_kernel *fake = *state;

	start_on_screen(fake);
	fake->privileged = false;
	assert_refused(fake, "run as root");
}

TEST(an_old_kernel_does_without_cgroups_in_silence)
{
	struct fake_kernel *fake = *state;

	fake->version = LINUX(4, 4);
	start_on_screen(fake);
	start_stacks(fake, 1000);
	assert_false(firing(fake, true)->attr.sample_type & PERF_SAMPLE_CGROUP);
	assert_null(strchr(fake->log->str, '!'));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		ON_FAKE_KERNEL(one_instant_decides_which_sample_counts),
		ON_FAKE_KERNEL(a_tick_stays_as_long_at_the_lower_rate_of_a_large_machine),
		ON_FAKE_KERNEL(tasks_pass_their_spares_on_from_the_start),
		ON_FAKE_KERNEL(an_exec_enables_no_spare),
		ON_FAKE_KERNEL(a_batch_run_keeps_nothing_ready),
		ON_FAKE_KERNEL(samples_with_and_without_a_leaf_dump_share_a_ring),
		ON_FAKE_KERNEL(without_lockable_memory_the_run_goes_on),
		ON_FAKE_KERNEL(small_rings_shorten_the_dump_levels),
		ON_FAKE_KERNEL(spares_give_way_to_a_low_limit_on_files),
		ON_FAKE_KERNEL(spares_are_all_or_none),
		ON_FAKE_KERNEL(a_kernel_that_has_turned_strict_refuses),
		ON_FAKE_KERNEL(an_old_kernel_does_without_cgroups_in_silence),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
