#include "live/collect/cpu_meter.h"

#include <fcntl.h>
#include <unistd.h>

#include "config/clock.h"
#include "mmap_ring/system/machine.h"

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

#define LINE_LIMIT 256

struct cpu_reading {
	uint64_t serial;
	uint64_t busy;
	uint64_t all;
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

/* `next` is at the CPU's number. */
static void add_cpu(struct cpu_meter *meter, char *next, struct cpu_usage *used)
{
	unsigned long number = strtoul(next, &next, 10);
	struct cpu_reading now = { .serial = meter->readings }, *last;

	if (number >= CPU_NUMBER_LIMIT)
		return;
	for (int column = 0; column < COLUMNS; column++) {
		uint64_t ticks = strtoull(next, &next, 10);

		now.all += ticks;
		if (column != IDLE && column != IOWAIT && column != STEAL)
			now.busy += ticks;
	}
	g_array_set_size(meter->last, MAX(meter->last->len, number + 1));
	last = &g_array_index(meter->last, struct cpu_reading, number);
	/* The kernel's iowait can go backwards, and so can the idle time of a CPU that was away. */
	if (last->serial == now.serial - 1 && now.all >= last->all && now.busy >= last->busy) {
		used->all += now.all - last->all;
		used->busy += now.busy - last->busy;
	}
	*last = now;
	meter->online++;
}

/* Not from the first line, whose sum of idle times leaps when a CPU comes or goes. */
static struct cpu_usage measure(struct cpu_meter *meter)
{
	struct cpu_usage used = { .own = clock_read(CLOCK_PROCESS_CPUTIME_ID) - meter->own };
	ssize_t size = pread(meter->stat_fd, meter->text, meter->room - 1, 0);

	meter->own += used.own;
	meter->readings++;
	meter->online = 0;
	meter->text[MAX(size, 0)] = '\0';
	for (char *line = meter->text; (line = strstr(line, "\ncpu"));)
		add_cpu(meter, line += strlen("\ncpu"), &used);
	used.busy = MIN(used.busy, used.all);
	return used;
}

struct cpu_usage cpu_meter_read(struct cpu_meter *meter, uint64_t until)
{
	if (until <= meter->read_at)
		return (struct cpu_usage){ .busy = meter->used.busy, .all = meter->used.all };
	meter->read_at = clock_now();
	meter->used = measure(meter);
	return meter->used;
}
