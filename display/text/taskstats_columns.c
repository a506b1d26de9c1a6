#include "display/text/taskstats_columns.h"

static const struct {
	const char *title;
	const char *key;
	unsigned int base; /* of its K, M and G; 0 for a wait */
} counters[COUNTER_COUNT] = {
	[COUNTER_CPU_WAIT] = { "CPUwait", "cpu_wait_ns", 0 },
	[COUNTER_IO_WAIT] = { "IOwait", "io_wait_ns", 0 },
	[COUNTER_SWAP_WAIT] = { "Swapin", "swap_wait_ns", 0 },
	[COUNTER_RECLAIM_WAIT] = { "Reclaim", "reclaim_wait_ns", 0 },
	[COUNTER_READ] = { "Read/s", "read_bytes", 1024 },
	[COUNTER_WRITTEN] = { "Write/s", "written_bytes", 1024 },
	[COUNTER_DISK_READ] = { "DiskR/s", "disk_read_bytes", 1024 },
	[COUNTER_DISK_WRITTEN] = { "DiskW/s", "disk_written_bytes", 1024 },
	[COUNTER_VOLUNTARY] = { "Vol/s", "voluntary_switches", 1000 },
	[COUNTER_FORCED] = { "Forced/s", "forced_switches", 1000 },
	[COUNTER_RESIDENT] = { "RSS", "resident_bytes", 1024 },
};

const char *taskstats_column_title(enum counter counter)
{
	return counters[counter].title;
}

const char *taskstats_column_key(enum counter counter)
{
	return counters[counter].key;
}

bool taskstats_column_known(const struct task_row *task, enum counter counter)
{
	return task->task_stats.known & 1U << counter;
}

/*
 * The kernel accounts a wait when it ends, so one that began before the window counts whole. That
 * shows once the sum is more than the row's threads can have waited, with some slack for late
 * readings.
 */
static bool began_earlier(const struct task_table *task_table, const struct task_row *task,
			  uint64_t wait)
{
	return wait / MAX(task->threads, 1) > task_table->accounted + task_table->accounted / 20;
}

char *taskstats_scale_figure(char text[FIGURE_SIZE], double amount, unsigned int base)
{
	static const char *const units[] = { "", "K", "M", "G", "T" };
	size_t unit = 0;

	for (; amount >= 999.5 && unit + 1 < G_N_ELEMENTS(units); unit++)
		amount /= base;
	return figures_fixed(text, amount, amount > 0 && amount < 9.95, units[unit]);
}

char *taskstats_column_figure(char text[FIGURE_SIZE], const struct task_table *task_table,
			      const struct task_row *task, enum counter counter)
{
	uint64_t value = task->task_stats.values[counter];
	double amount = (double)value;

	if (!taskstats_column_known(task, counter))
		return memcpy(text, "-", sizeof("-"));
	if (!counters[counter].base)
		return figures_fixed(text, figures_percent(value, task_table->accounted), 1,
				     began_earlier(task_table, task, value) ? "%*" : "%");
	if (counter != COUNTER_RESIDENT)
		amount *= (double)NSEC_PER_SEC / (double)task_table->accounted;
	return taskstats_scale_figure(text, amount, counters[counter].base);
}
