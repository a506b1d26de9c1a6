#include "live/taskstats/machine_reading.h"

#include "config/base/proc_text.h"
#include "mmap_ring/sys/cgroup_limits.h"

static const struct {
	const char *key;
	enum paging paging;
} vmstat_keys[] = {
	{ "pgfault", PAGING_FAULTS },
	{ "pgmajfault", PAGING_MAJOR_FAULTS },
	{ "pswpin", PAGING_SWAPPED_IN },
	{ "pswpout", PAGING_SWAPPED_OUT },
	{ "allocstall_dma", PAGING_RECLAIM_STALLS },
	{ "allocstall_dma32", PAGING_RECLAIM_STALLS },
	{ "allocstall_normal", PAGING_RECLAIM_STALLS },
	{ "allocstall_movable", PAGING_RECLAIM_STALLS },
	{ "oom_kill", PAGING_OOM_KILLS },
};

/* Of the totals, `span` tells only whether there are any. */
static struct pressure read_pressure(const struct kernel *kernel, const char *folder,
				     const char *ending)
{
	g_autofree char *cpu = kernel_read_file(kernel, "%s/cpu%s", folder, ending);
	g_autofree char *io = cpu ? kernel_read_file(kernel, "%s/io%s", folder, ending) : NULL;
	g_autofree char *memory =
		io ? kernel_read_file(kernel, "%s/memory%s", folder, ending) : NULL;

	return (struct pressure){
		.stalled = {
			[PRESSURE_CPU] = pressure_text_total(cpu, "some"),
			[PRESSURE_IO] = pressure_text_total(io, "some"),
			[PRESSURE_IO_FULL] = pressure_text_total(io, "full"),
			[PRESSURE_MEMORY] = pressure_text_total(memory, "some"),
			[PRESSURE_MEMORY_FULL] = pressure_text_total(memory, "full"),
		},
		.span = !!memory,
	};
}

static struct pressure pressure_since(const struct pressure *now, const struct pressure *last,
				      uint64_t span)
{
	struct pressure change = { .span = now->span && last->span ? span : 0 };

	for (int kind = 0; change.span && kind < PRESSURE_COUNT; kind++)
		change.stalled[kind] =
			now->stalled[kind] - MIN(last->stalled[kind], now->stalled[kind]);
	return change;
}

struct machine_resources machine_read_resources(const struct kernel *kernel, const char *folder,
						struct machine_resources *last, uint64_t span)
{
	g_autofree char *vmstat = kernel_read_file(kernel, "/proc/vmstat");
	g_autofree char *meminfo = kernel_read_file(kernel, "/proc/meminfo");
	struct machine_resources change, now = {
		.pressure = read_pressure(kernel, "/proc/pressure", ""),
		.memory = proc_keyed_number(meminfo, "MemTotal:") << 10,
		.memory_available = proc_keyed_number(meminfo, "MemAvailable:") << 10,
	};

	if (folder)
		now.target_pressure = read_pressure(kernel, folder, ".pressure");
	for (size_t i = 0; i < G_N_ELEMENTS(vmstat_keys); i++)
		now.paging[vmstat_keys[i].paging] += proc_keyed_number(vmstat, vmstat_keys[i].key);

	change = now;
	change.pressure = pressure_since(&now.pressure, &last->pressure, span);
	change.target_pressure = pressure_since(&now.target_pressure, &last->target_pressure, span);
	/* No machine has had no faults, so a reading without any has failed. */
	for (int i = 0; i < PAGING_COUNT; i++)
		change.paging[i] -= last->paging[PAGING_FAULTS]
					    ? MIN(last->paging[i], now.paging[i])
					    : now.paging[i];
	*last = now;
	return change;
}
