/* The duty cycle of probes, on made-up programs and a made-up clock. */
#include "config/base/clock.h"
#include "live/probe/duty_cycle.h"
#include "tests/unit/support/unit.h"

#define STEP (NSEC_PER_MSEC / 4)
#define SECONDS 200
#define LIMIT 0.1

struct program {
	double demand; /* what the probe costs while it is in and the program works */
	uint64_t period;
	uint64_t work; /* at the start of each period */
	uint64_t close_time;
};

/* In nanoseconds of work, since hits come at a steady rate. */
struct outcome {
	double real;
	double estimate;
	double cost;
	bool was_out;
};

static struct outcome simulate(struct program program)
{
	struct outcome outcome = {};
	struct duty_probe *probe;
	struct duty duty;
	uint64_t due = 0;

	g_random_set_seed(1);
	duty_init(&duty, LIMIT, 1, 2 + (unsigned int)program.demand, NSEC_PER_SEC);
	probe = duty.probes;
	for (uint64_t now = NSEC_PER_SEC; now < (SECONDS + 1) * NSEC_PER_SEC; now += STEP) {
		bool was_in = probe->attached;

		if (now >= due) {
			duty_step(&duty, now, (now / NSEC_PER_SEC + 1) * NSEC_PER_SEC);
			if (was_in && !probe->attached) {
				duty_close(&duty, probe, program.close_time);
				outcome.cost += program.demand * (double)program.close_time;
				outcome.was_out = true;
			}
			if (probe->opens_at <= now)
				duty_open(&duty, probe, now);
			due = duty_due(&duty);
		}
		if (now % program.period >= program.work)
			continue;
		outcome.real += STEP;
		if (!probe->attached)
			continue;
		duty_charge(&duty, probe, (uint64_t)(program.demand * STEP));
		outcome.cost += program.demand * STEP;
		outcome.estimate +=
			probe->scale * (double)MIN(STEP, probe->to - MIN(now, probe->to));
	}
	duty_clear(&duty);
	return outcome;
}

static void assert_held(struct program program, unsigned int percent_off)
{
	struct outcome outcome = simulate(program);
	/* The free half second, the bucket, and the debt. */
	double allowed = (LIMIT * SECONDS + 0.55 * program.demand + 0.8) * NSEC_PER_SEC;

	assert_true(outcome.was_out);
	assert_true(outcome.cost <= allowed);
	assert_in_range(100 * outcome.estimate / outcome.real, 100 - percent_off,
			100 + percent_off);
}

TEST(a_probe_under_the_limit_stays_in)
{
	const struct program steady = { 0.095, STEP, STEP, 0 };
	const struct program bursts = { 1, 5 * NSEC_PER_SEC, 400 * NSEC_PER_MSEC, 0 };

	assert_false(simulate(steady).was_out);
	assert_false(simulate(bursts).was_out);
	assert_true(simulate(bursts).estimate == simulate(bursts).real);
}

TEST(a_steady_program_is_estimated_closely_on_any_number_of_cores)
{
	assert_held((struct program){ 0.15, STEP, STEP, 0 }, 2);
	assert_held((struct program){ 1, STEP, STEP, 0 }, 2);
	assert_held((struct program){ 400, STEP, STEP, 0 }, 10);
}

TEST(a_slow_kernel_is_paid_for)
{
	assert_held((struct program){ 1, STEP, STEP, 30 * NSEC_PER_MSEC }, 2);
}

/*
 * The other probe spends all the credit that this one would have to save for a second slow close.
 */
TEST(one_slow_close_does_not_keep_a_probe_out_for_good)
{
	unsigned int closes = 0;
	struct duty duty;

	g_random_set_seed(1);
	duty_init(&duty, LIMIT, 2, 2, 0);
	for (uint64_t now = 0; now < 20 * NSEC_PER_SEC; now += STEP) {
		bool was_in = duty.probes[0].attached;

		duty_step(&duty, now, (now / NSEC_PER_SEC + 1) * NSEC_PER_SEC);
		if (was_in && !duty.probes[0].attached)
			duty_close(&duty, duty.probes, (++closes == 5 ? 200 : 10) * NSEC_PER_MSEC);
		for (struct duty_probe *probe = duty.probes; probe < duty.probes + 2; probe++) {
			if (probe->opens_at <= now)
				duty_open(&duty, probe, now);
			if (probe->attached)
				duty_charge(&duty, probe, STEP);
		}
	}
	duty_clear(&duty);
	assert_true(closes > 10);
}

TEST(windows_do_not_fall_in_step_with_a_timer)
{
	assert_held((struct program){ 1, 200 * NSEC_PER_MSEC, 60 * NSEC_PER_MSEC, 0 }, 15);
	assert_held((struct program){ 1, NSEC_PER_SEC, 300 * NSEC_PER_MSEC, 0 }, 15);
	assert_held((struct program){ 2, 5 * NSEC_PER_SEC, NSEC_PER_SEC, 0 }, 15);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_probe_under_the_limit_stays_in),
		cmocka_unit_test(a_steady_program_is_estimated_closely_on_any_number_of_cores),
		cmocka_unit_test(a_slow_kernel_is_paid_for),
		cmocka_unit_test(one_slow_close_does_not_keep_a_probe_out_for_good),
		cmocka_unit_test(windows_do_not_fall_in_step_with_a_timer),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
