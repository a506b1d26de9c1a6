/*
 * Estimates the CPU time of tasks whose clocks could not be read, in two ways. One is from the
 * samples' periods, and is good over a short time. The other is the busy time that the known clocks
 * leave over, which is counted in coarse steps and is good over a long time. The two are weighted
 * by their variances.
 */
#include <math.h>

#include "live/cputime/estimator.h"

/* With fewer samples, the time of a task says little about the speed of its cycles. */
#define SPEED_TICKS_MIN 4
#define SPEED_ERROR 0.1

/* /proc/stat counts in such steps, and a running task's clock lags by up to as much. */
#define COUNT_STEP (10.0 * NSEC_PER_MSEC)

static bool read_busy(struct estimator *estimator, struct busy_time *busy)
{
	const GArray *cpus = estimator->event->cpus;

	*busy = (struct busy_time){};
	if (estimator->source == BUSY_OF_CPUS)
		*busy = cpu_meter_busy(estimator->meter, cpus);
	else if (estimator->source == BUSY_OF_TASKS)
		return sampler_time_running(estimator->sampler, cpus, &busy->all);
	return estimator->source != BUSY_UNKNOWN;
}

void estimator_start(struct estimator *estimator)
{
	estimator->has_last = read_busy(estimator, &estimator->last);
}

void estimator_learn(struct estimator *estimator, const struct cpu_account *account,
		     const struct sampled_time *reading)
{
	estimator->time_read += reading->time;
	if (account->measured.ticks >= SPEED_TICKS_MIN)
		sampled_time_add(&estimator->recent, reading);
}

static bool knows_speed(const struct estimator *estimator)
{
	return estimator->event->weighs_time || estimator->recent.ticks >= SPEED_TICKS_MIN;
}

static double by_periods(const struct estimator *estimator, const struct cpu_account *account,
			 const struct sampled_time *samples)
{
	const struct sampled_time *known = account->measured.ticks >= SPEED_TICKS_MIN
						   ? &account->measured
						   : &estimator->recent;

	if (estimator->event->weighs_time)
		return (double)samples->weight;
	if (known->ticks < SPEED_TICKS_MIN || !known->weight)
		return (double)(samples->ticks * sampled_event_interval(estimator->event));
	return (double)samples->weight * (double)known->time / (double)known->weight;
}

static bool is_thin(const struct share *share)
{
	return share->measured.ticks && share->measured.ticks <= THIN_TICKS_MAX &&
	       !share->unread.ticks;
}

/*
 * Of many tasks that each run for less than a period, the few that were sampled represent all.
 * Their own clocks would leave out the others, so where those clocks fall clearly short, they are
 * ignored.
 */
static void weigh_thin_shares(struct estimator *estimator, const GPtrArray *shares)
{
	struct sampled_time thin = {};
	double expected = 0;

	for (unsigned int i = 0; i < shares->len; i++) {
		const struct share *share = shares->pdata[i];

		if (is_thin(share)) {
			sampled_time_add(&thin, &share->measured);
			expected += by_periods(estimator, share->account, &share->measured);
		}
	}
	if (!thin.ticks || (double)thin.time >= expected * (1 - 2 / sqrt((double)thin.ticks)))
		return;
	estimator->time_read -= MIN(thin.time, estimator->time_read);
	for (unsigned int i = 0; i < shares->len; i++) {
		struct share *share = shares->pdata[i];

		if (is_thin(share)) {
			share->unread = share->measured;
			share->measured = (struct sampled_time){};
		}
	}
}

/* Samples of the idle task are not busy time. */
static bool takes_busy_time(const struct share *share)
{
	return share->unread.ticks && share->account->pid;
}

/* The busy time that no clock explains, and its variance. False if it is unknown. */
static bool find_rest(struct estimator *estimator, const GPtrArray *shares, uint64_t delay,
		      double *rest, double *variance)
{
	const struct busy_time last = estimator->last;
	bool has_last = estimator->has_last;
	double interval = (double)sampled_event_interval(estimator->event);

	estimator->has_last = read_busy(estimator, &estimator->last);
	*rest = (double)(int64_t)(estimator->last.all - last.all - estimator->time_read);
	/* Interrupts may be in the tasks' clocks or not, and unsampled tasks are read late. */
	*variance = pow((double)(estimator->last.interrupts - last.interrupts), 2) +
		    shares->len * interval * interval / 4 +
		    MIN(estimator->meter->online, shares->len) *
			    pow(COUNT_STEP + (double)(delay + estimator->last_delay), 2);
	estimator->last_delay = delay;
	return has_last && estimator->has_last;
}

static struct sampled_time guess_all(struct estimator *estimator, const GPtrArray *shares)
{
	struct sampled_time sum = {};

	for (unsigned int i = 0; i < shares->len; i++) {
		struct share *share = shares->pdata[i];

		share->unread.time = llround(by_periods(estimator, share->account, &share->unread));
		if (takes_busy_time(share))
			sampled_time_add(&sum, &share->unread);
	}
	return sum;
}

static void share_rest(struct estimator *estimator, const GPtrArray *shares,
		       const struct sampled_time *guess, double rest, double variance,
		       uint64_t exits)
{
	double time = (double)guess->time;
	double own_variance = time * time * (1 / (double)guess->ticks + SPEED_ERROR * SPEED_ERROR);
	double trust = knows_speed(estimator) ? own_variance / (own_variance + variance) : 1;
	bool by_time = knows_speed(estimator) && guess->time;
	double unfinished = 0;

	/* A per-task event ends with its task, in mid-period, on each CPU it used. */
	if (estimator->source == BUSY_OF_TASKS && exits && knows_speed(estimator))
		unfinished = CLAMP((rest - time) / (double)exits, 0,
				   2 * (double)sampled_event_interval(estimator->event));
	time += trust * (MAX(rest - unfinished * (double)exits, 0) - time);
	for (unsigned int i = 0; i < shares->len; i++) {
		struct share *share = shares->pdata[i];
		double part =
			by_time ? (double)share->unread.time / (double)guess->time
				: (double)share->unread.weight / (double)MAX(guess->weight, 1);

		if (takes_busy_time(share))
			share->unread.time =
				llround(time * part + unfinished * share->account->gone);
	}
	if (!knows_speed(estimator))
		estimator->recent =
			(struct sampled_time){ llround(time), guess->weight, guess->ticks };
}

/* The speed follows the CPUs' frequency, but is not forgotten while they are idle. */
static void fade(struct sampled_time *recent)
{
	if (recent->ticks >= 64 * SPEED_TICKS_MIN)
		*recent = (struct sampled_time){ recent->time / 2, recent->weight / 2,
						 recent->ticks / 2 };
}

void estimator_run(struct estimator *estimator, const GPtrArray *shares, uint64_t exits, bool lossy,
		   uint64_t delay)
{
	bool has_rest = !lossy && estimator->source != BUSY_UNKNOWN;
	struct sampled_time guess;
	double rest, variance;

	if (knows_speed(estimator) || (has_rest && estimator->source == BUSY_OF_CPUS))
		weigh_thin_shares(estimator, shares);
	guess = guess_all(estimator, shares);
	/* Reading the tasks' events takes a system call for each, so it needs a reason. */
	if (estimator->source == BUSY_OF_TASKS && !guess.ticks && !exits)
		has_rest = false;
	if (!has_rest)
		estimator->has_last = false;
	else if (find_rest(estimator, shares, delay, &rest, &variance) && guess.ticks)
		share_rest(estimator, shares, &guess, rest, variance, exits);
	estimator->time_read = 0;
	fade(&estimator->recent);
}
