#include "mmap_ring/ring/shortfall.h"

/* A timer that fires late skips periods too, but only a few. */
#define NOISE_PERCENT 3

/* A longer gap is rather a sleep. */
#define GAP_PERIODS_MAX 8

/* A gap is in step if it is within this part of a period. */
#define JITTER_PARTS 24

static void add_gap(struct sample_gaps *gaps, uint64_t gap, uint64_t period)
{
	uint64_t periods = (gap + period / 2) / period, whole = periods * period;

	if (periods < 2 || periods > GAP_PERIODS_MAX)
		return;
	gaps->late++;
	if ((gap > whole ? gap - whole : whole - gap) > period / JITTER_PARTS)
		return;
	gaps->in_step++;
	gaps->skipped += periods - 1;
}

void shortfall_add_sample(struct shortfall *shortfall, const struct record *sample)
{
	typeof(shortfall->gaps.last[0]) *last = &shortfall->gaps.last[sample->sample.supplement];
	uint64_t period = sample->sample.weight, gap = sample->time - last->time;

	period_sum_add(&shortfall->seen, period);
	if (sample->tid == last->tid && period && gap > period)
		add_gap(&shortfall->gaps, gap, period);
	last->tid = sample->tid;
	last->time = sample->time;
}

/* By chance, one late sample in twelve would be in step. */
static uint64_t confirm(const struct sample_gaps *gaps, uint64_t missing)
{
	if (3 * gaps->in_step <= gaps->late)
		return 0;
	return missing < gaps->skipped ? missing : gaps->skipped;
}

uint64_t shortfall_step(struct shortfall *shortfall, uint64_t counted, struct period_sum unread,
			enum shortfall_kind kind, uint64_t slack)
{
	const struct shortfall last = *shortfall;
	int64_t samples = (int64_t)(last.seen.samples + unread.samples - last.unread.samples);
	int64_t periods = (int64_t)(last.seen.periods + unread.periods - last.unread.periods);
	int64_t lead = (int64_t)(counted - last.counted) - periods;
	uint64_t period, missing;

	*shortfall = (struct shortfall){ .unread = unread, .counted = counted, .comparable = true };
	if (!last.comparable || lead <= 0 || samples <= 0 || periods < samples)
		return 0;
	period = periods / samples;
	if (kind == SHORTFALL_COUNTER && last.seen.longest > period)
		period = last.seen.longest;
	missing = lead / period;
	if (kind == SHORTFALL_SWITCHED_CLOCK)
		missing = confirm(&last.gaps, missing);
	return missing > slack + (samples + missing) * NOISE_PERCENT / 100 ? missing : 0;
}
