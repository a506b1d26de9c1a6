/*
 * A CPU that goes offline, also for a suspend, loses its CPU-wide events for good, and nothing
 * tells their owner. Hotplug finds the CPUs that have come online since it last looked, even one
 * that was online then too. Main thread, then the collector.
 */
#pragma once

#include "mmap_ring/sys/cpus.h"

struct hotplug {
	const struct machine *machine;
	/* For each possible CPU, what tells this time online from others; 0: offline. */
	uint64_t *online_ids;
	uint64_t next_poll;
};

/* Before any event is opened. */
void hotplug_init(struct hotplug *hotplug, const struct machine *machine);
void hotplug_clear(struct hotplug *hotplug);

/* The arrivals, as `const struct cpu *`; NULL if it is too early to look again. */
GPtrArray *hotplug_poll(struct hotplug *hotplug, uint64_t now);

/* Makes the CPU an arrival of the next look that finds it online. */
void hotplug_retry(struct hotplug *hotplug, const struct cpu *cpu);

static inline bool hotplug_is_online(const struct hotplug *hotplug, const struct cpu *cpu)
{
	return hotplug->online_ids[cpu - hotplug->machine->cpus];
}
