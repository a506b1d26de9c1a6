#include "live/taskstats/reading.h"

#include <linux/taskstats.h>
#include <string.h>

/* Version 15 put new fields among the old ones, and 16 undid that. All others only append. */
#define VERSION_OUT_OF_ORDER 15

/* What versions 11 to 13 appended, which the build's headers may lack. */
#define AT_COMPACT_COUNT 352
#define AT_TGID 368
#define AT_WPCOPY_COUNT 400
#define KNOWN_SIZE 416
#define FLAG_LAST_OF_GROUP 0x20

union padded {
	struct taskstats stats;
	uint32_t words[KNOWN_SIZE / 4];
	uint64_t longs[KNOWN_SIZE / 8];
};

bool reading_decode(struct taskstats_reading *reading, const void *bytes, size_t size)
{
	union padded copy;
	const struct taskstats *stats = &copy.stats;

	memset(&copy, 0, sizeof(copy));
	memcpy(&copy, bytes, MIN(size, sizeof(copy)));
	if (size < offsetof(struct taskstats, thrashing_count) ||
	    stats->version == VERSION_OUT_OF_ORDER)
		return false;
	*reading = (struct taskstats_reading){
		.tid = stats->ac_pid,
		.pid = copy.words[AT_TGID / 4],
		.parent = stats->ac_ppid,
		.uid = stats->ac_uid,
		.ends_process = stats->ac_flag & FLAG_LAST_OF_GROUP,
		.has_delays = stats->blkio_count || stats->swapin_count || stats->freepages_count ||
			      copy.longs[AT_COMPACT_COUNT / 8] || copy.longs[AT_WPCOPY_COUNT / 8],
		.has_schedule = stats->cpu_count,
		.age = stats->ac_etime * NSEC_PER_USEC,
		.runtime = stats->cpu_run_virtual_total,
		.totals = {
			[COUNTER_CPU_WAIT] = stats->cpu_delay_total,
			[COUNTER_IO_WAIT] = stats->blkio_delay_total,
			[COUNTER_SWAP_WAIT] = stats->swapin_delay_total,
			[COUNTER_RECLAIM_WAIT] = stats->freepages_delay_total,
			[COUNTER_READ] = stats->read_char,
			[COUNTER_WRITTEN] = stats->write_char,
			[COUNTER_DISK_READ] = stats->read_bytes,
			[COUNTER_DISK_WRITTEN] = stats->write_bytes,
			[COUNTER_VOLUNTARY] = stats->nvcsw,
			[COUNTER_FORCED] = stats->nivcsw,
		},
	};
	memcpy(reading->comm, stats->ac_comm, sizeof(stats->ac_comm));
	return true;
}

void reading_advance(struct taskstats_reading *last, const struct taskstats_reading *now,
		     struct task_stats *task_stats)
{
	struct taskstats_reading next = *now;

	for (size_t i = 0; i < G_N_ELEMENTS(next.totals); i++) {
		next.totals[i] = MAX(now->totals[i], last->totals[i]);
		task_stats->values[i] += next.totals[i] - last->totals[i];
	}
	next.runtime = MAX(now->runtime, last->runtime);
	task_stats->runtime += next.runtime - last->runtime;
	*last = next;
}
