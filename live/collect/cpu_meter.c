#include "live/collect/cpu_meter.h"

#include <fcntl.h>
#include <unistd.h>

#include "config/clock.h"

/* The columns of /proc/stat's first line. Guest time, which follows, is in USER and NICE too. */
enum {
	USER,
	NICE,
	SYSTEM,
	IDLE,
	IOWAIT,
	IRQ,
	SOFTIRQ,
	STEAL,
	COLUMNS
};

void cpu_meter_open(struct cpu_meter *meter)
{
	*meter = (struct cpu_meter){ .stat_fd = open("/proc/stat", O_RDONLY | O_CLOEXEC) };
	cpu_meter_read(meter);
}

void cpu_meter_close(struct cpu_meter *meter)
{
	if (meter->stat_fd >= 0)
		close(meter->stat_fd);
}

static struct cpu_usage read_totals(int stat_fd)
{
	struct cpu_usage usage = { .own = clock_read(CLOCK_PROCESS_CPUTIME_ID) };
	char text[256] = {}, *next = text + strlen("cpu");

	if (pread(stat_fd, text, sizeof(text) - 1, 0) <= 0)
		return usage;
	for (int column = 0; column < COLUMNS; column++) {
		uint64_t ticks = strtoull(next, &next, 10);

		usage.all += ticks;
		if (column != IDLE && column != IOWAIT && column != STEAL)
			usage.busy += ticks;
	}
	return usage;
}

struct cpu_usage cpu_meter_read(struct cpu_meter *meter)
{
	struct cpu_usage last = meter->last, now = read_totals(meter->stat_fd);
	struct cpu_usage used = { .own = now.own - last.own };

	/* The kernel's iowait can go backwards. */
	if (now.all > last.all && now.busy >= last.busy) {
		used.all = now.all - last.all;
		used.busy = MIN(now.busy - last.busy, used.all);
	}
	meter->last = now;
	return used;
}
