#include "live/collect/slice_schedule.h"

struct schedule schedule_make(const struct settings *settings, uint64_t start)
{
	const struct time_settings *time = &settings->time;
	uint64_t length = UINT64_MAX - start, all_iterations;

	if (time->duration)
		length = MIN(length, time->duration);
	if (time->iterations &&
	    g_uint64_checked_mul(&all_iterations, time->iterations, time->refresh))
		length = MIN(length, all_iterations);
	return (struct schedule){
		.start = start,
		.refresh = time->refresh,
		.slice = NSEC_PER_SEC,
		.end = start + length,
	};
}

uint64_t schedule_last_refresh(const struct schedule *schedule, uint64_t time)
{
	return time - (time - schedule->start) % schedule->refresh;
}

uint64_t schedule_slice_start(const struct schedule *schedule, uint64_t time)
{
	return time - (time - schedule_last_refresh(schedule, time)) % schedule->slice;
}

uint64_t schedule_slice_end(const struct schedule *schedule, uint64_t slice_start)
{
	uint64_t refreshed = schedule_last_refresh(schedule, slice_start);
	uint64_t next = ((slice_start - refreshed) / schedule->slice + 1) * schedule->slice;
	uint64_t end = MIN(refreshed + MIN(next, schedule->refresh), schedule->end);

	return slice_start < schedule->early ? MIN(end, schedule->early) : end;
}
