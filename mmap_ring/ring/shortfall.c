#include "mmap_ring/ring/shortfall.h"

/* A timer that fires late skips periods too, but only a few. */
#define NOISE_PERCENT 3

uint64_t shortfall_step(struct shortfall *shortfall, uint64_t counted, struct period_sum unread,
			bool steady, uint64_t slack)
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
	if (!steady && last.seen.longest > period)
		period = last.seen.longest;
	missing = lead / period;
	return missing > slack + (samples + missing) * NOISE_PERCENT / 100 ? missing : 0;
}
