#include "mmap_ring/sys/cgroup_limits.h"

#include "config/base/proc_text.h"

/* Version 1 shows no limit as the most pages that fit a long. */
#define MEMORY_UNLIMITED (UINT64_C(1) << 62)

/* 0 for "max", for -1 and for no file. */
static uint64_t read_number(const struct kernel *kernel, const char *folder, const char *name)
{
	g_autofree char *text = kernel_read_file(kernel, "%s/%s", folder, name);

	return text && g_ascii_isdigit(*text) ? strtoull(text, NULL, 10) : 0;
}

bool cgroup_read_quota(const struct kernel *kernel, const struct cgroup_hierarchy *cpu,
		       const char *path, struct limit_reading *reading)
{
	g_autofree char *folder = cgroup_folder(cpu, path);
	g_autofree char *stat = NULL;
	uint64_t quota = 0, period = 0;

	if (folder && cpu->version_1) {
		quota = read_number(kernel, folder, "cpu.cfs_quota_us");
		period = quota ? read_number(kernel, folder, "cpu.cfs_period_us") : 0;
	} else if (folder) {
		g_autofree char *text = kernel_read_file(kernel, "%s/cpu.max", folder);
		char *rest = text;

		quota = text ? strtoull(text, &rest, 10) : 0;
		period = quota ? strtoull(rest, NULL, 10) : 0;
	}
	if (!period || !(stat = kernel_read_file(kernel, "%s/cpu.stat", folder)))
		return false;
	*reading = (struct limit_reading){
		.limit = quota * NSEC_PER_USEC,
		.period = period * NSEC_PER_USEC,
		.hits = proc_keyed_number(stat, "nr_throttled"),
		.stalled = cpu->version_1
				   ? proc_keyed_number(stat, "throttled_time")
				   : proc_keyed_number(stat, "throttled_usec") * NSEC_PER_USEC,
	};
	return true;
}

static bool read_memory_1(const struct kernel *kernel, const char *folder,
			  struct limit_reading *reading)
{
	uint64_t limit = read_number(kernel, folder, "memory.limit_in_bytes");
	g_autofree char *oom = NULL;

	if (!limit || limit >= MEMORY_UNLIMITED)
		return false;
	oom = kernel_read_file(kernel, "%s/memory.oom_control", folder);
	*reading = (struct limit_reading){
		.limit = limit,
		.used = read_number(kernel, folder, "memory.usage_in_bytes"),
		.hits = read_number(kernel, folder, "memory.failcnt"),
		.oom_kills = proc_keyed_number(oom, "oom_kill"),
	};
	return true;
}

static bool read_memory_2(const struct kernel *kernel, const char *folder,
			  struct limit_reading *reading)
{
	uint64_t max = read_number(kernel, folder, "memory.max");
	uint64_t high = read_number(kernel, folder, "memory.high");
	g_autofree char *events = NULL, *own = NULL, *pressure = NULL;

	if (!max && !high)
		return false;
	/* The first also counts what happens at the limits of the cgroups below. */
	events = kernel_read_file(kernel, "%s/memory.events", folder);
	own = kernel_read_file(kernel, "%s/memory.events.local", folder);
	pressure = kernel_read_file(kernel, "%s/memory.pressure", folder);
	*reading = (struct limit_reading){
		.limit = MIN(max ?: high, high ?: max),
		.used = read_number(kernel, folder, "memory.current"),
		.hits = proc_keyed_number(own ?: events, "max") +
			proc_keyed_number(own ?: events, "high"),
		.stalled = pressure_text_total(pressure, "some"),
		.oom_kills = proc_keyed_number(events, "oom_kill"),
	};
	return true;
}

bool cgroup_read_memory(const struct kernel *kernel, const struct cgroup_hierarchy *memory,
			const char *path, struct limit_reading *reading)
{
	g_autofree char *folder = cgroup_folder(memory, path);

	return folder &&
	       (memory->version_1 ? read_memory_1 : read_memory_2)(kernel, folder, reading);
}

uint64_t pressure_text_total(const char *text, const char *line)
{
	const char *total = proc_status_value(proc_status_value(text, line), "total=");

	return total ? strtoull(total, NULL, 10) * NSEC_PER_USEC : 0;
}
