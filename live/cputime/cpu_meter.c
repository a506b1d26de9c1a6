#include "live/cputime/cpu_meter.h"

#include <fcntl.h>
#include <unistd.h>

#include "config/base/clock.h"
#include "config/base/id_list.h"
#include "mmap_ring/sys/cpus.h"

/* The columns of a CPU's line in /proc/stat. Guest time, which follows, is in USER and NICE too. */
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

#define GUEST_COLUMNS 2
#define LINE_LIMIT 256

struct cpu_reading {
	uint64_t serial;
	uint64_t busy;
	uint64_t all;
	uint64_t interrupts;
	uint64_t ticks[COLUMNS];
	struct busy_time sum;
};

void cpu_meter_open(struct cpu_meter *meter)
{
	*meter = (struct cpu_meter){
		.stat_fd = open("/proc/stat", O_RDONLY | O_CLOEXEC),
		.last = g_array_new(false, true, sizeof(struct cpu_reading)),
		.readings = 1,
		.room = (sysconf(_SC_NPROCESSORS_CONF) + 2) * LINE_LIMIT,
	};
	meter->text = g_malloc(meter->room);
}

void cpu_meter_close(struct cpu_meter *meter)
{
	if (meter->stat_fd >= 0)
		close(meter->stat_fd);
	g_array_unref(meter->last);
	g_free(meter->text);
}

static uint64_t ticks_since(const struct cpu_reading *now, const struct cpu_reading *last,
			    int column)
{
	return now->ticks[column] - MIN(last->ticks[column], now->ticks[column]);
}

/* `next` is at the CPU's number. */
static void add_cpu(struct cpu_meter *meter, char *next, struct cpu_usage *used, uint64_t elapsed)
{
	const uint64_t tick = NSEC_PER_SEC / sysconf(_SC_CLK_TCK);
	unsigned long number = strtoul(next, &next, 10);
	struct cpu_reading now = { .serial = meter->readings }, *last;

	if (number >= CPU_NUMBER_LIMIT)
		return;
	for (int column = 0; column < COLUMNS; column++) {
		uint64_t ticks = strtoull(next, &next, 10);

		now.ticks[column] = ticks;
		now.all += ticks;
		if (column != IDLE && column != IOWAIT && column != STEAL)
			now.busy += ticks;
		if (column == IRQ || column == SOFTIRQ)
			now.interrupts += ticks;
	}
	for (int column = 0; column < GUEST_COLUMNS; column++)
		meter->has_guests |= strtoull(next, &next, 10) > 0;
	g_array_set_size(meter->last, MAX(meter->last->len, number + 1));
	last = &g_array_index(meter->last, struct cpu_reading, number);
	now.sum = last->sum;
	/* The kernel's iowait can go backwards, and so can the idle time of a CPU that was away. */
	if (last->serial == now.serial - 1 && now.all >= last->all && now.busy >= last->busy) {
		used->all += now.all - last->all;
		used->busy += now.busy - last->busy;
		used->kernel += ticks_since(&now, last, SYSTEM) + now.interrupts - last->interrupts;
		used->iowait += MIN(ticks_since(&now, last, IOWAIT), now.all - last->all);
		used->steal += ticks_since(&now, last, STEAL);
		/* Idle time is exact. The other columns count ticks, which a program can miss. */
		now.sum.all += elapsed - (now.all - now.busy - (last->all - last->busy)) * tick;
		now.sum.interrupts += (now.interrupts - last->interrupts) * tick;
	}
	*last = now;
	meter->online++;
}

/* Sums the lines of the CPUs, since the idle time in the first line jumps at CPU hotplug. */
static struct cpu_usage measure(struct cpu_meter *meter, uint64_t elapsed)
{
	struct cpu_usage used = { .own = clock_read(CLOCK_PROCESS_CPUTIME_ID) - meter->own };
	ssize_t size = pread(meter->stat_fd, meter->text, meter->room - 1, 0);

	meter->own += used.own;
	meter->readings++;
	meter->online = 0;
	meter->text[MAX(size, 0)] = '\0';
	for (char *line = meter->text; (line = strstr(line, "\ncpu"));)
		add_cpu(meter, line += strlen("\ncpu"), &used, elapsed);
	used.busy = MIN(used.busy, used.all);
	return used;
}

struct cpu_usage cpu_meter_read(struct cpu_meter *meter, uint64_t until)
{
	uint64_t before = meter->read_at;

	if (until <= before) {
		struct cpu_usage again = meter->used;

		again.own = 0;
		return again;
	}
	meter->read_at = clock_now();
	meter->used = measure(meter, meter->read_at - before);
	return meter->used;
}

struct busy_time cpu_meter_busy(const struct cpu_meter *meter, const GArray *cpus)
{
	struct busy_time sum = {};

	for (unsigned int cpu = 0; cpu < meter->last->len; cpu++) {
		const struct cpu_reading *reading =
			&g_array_index(meter->last, struct cpu_reading, cpu);

		if (!cpus || ids_have(cpus, (int)cpu)) {
			sum.all += reading->sum.all;
			sum.interrupts += reading->sum.interrupts;
		}
	}
	return sum;
}
