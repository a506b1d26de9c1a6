/*
 * When a CPU goes offline, also for a suspend, its CPU-wide events stop for good, and the kernel
 * does not tell their owner. This finds the CPUs that have come online since the last poll,
 * including one that went offline and came back in between. Main thread, then the collector.
 */
#pragma once

#include "mmap_ring/sys/cpus.h"

struct hotplug {
	const struct machine *machine;
	/* For each possible CPU, an id that changes whenever it comes online; 0 while offline. */
	uint64_t *online_ids;
	uint64_t next_poll;
};

/* Before any event is opened. */
void hotplug_init(struct hotplug *hotplug, const struct machine *machine);
void hotplug_clear(struct hotplug *hotplug);

/* The CPUs that have come online, as `const struct cpu *`; NULL if it is too early to poll. */
GPtrArray *hotplug_poll(struct hotplug *hotplug, uint64_t now);

/* Makes the next poll that finds the CPU online report it again. */
void hotplug_retry(struct hotplug *hotplug, const struct cpu *cpu);

static inline bool hotplug_is_online(const struct hotplug *hotplug, const struct cpu *cpu)
{
	return hotplug->online_ids[cpu - hotplug->machine->cpus];
}
