#include "mmap_ring/sys/cpu_hotplug.h"

#include <sys/stat.h>

#include "config/base/clock.h"

#define LOOK_PERIOD (400 * NSEC_PER_MSEC)

/*
 * The kernel recreates this folder, with a new inode, whenever the CPU comes online. Reading the
 * events would interrupt every CPU, and no uevent reports a suspend.
 */
static uint64_t read_online_id(const struct machine *machine, const struct cpu *cpu)
{
	g_autofree char *path = g_strdup_printf("%s" MACHINE_CPUS "/cpu%d/topology",
						machine->kernel->root, cpu->number);
	struct stat status;

	return stat(path, &status) ? UINT64_MAX : status.st_ino;
}

void hotplug_init(struct hotplug *hotplug, const struct machine *machine)
{
	*hotplug = (struct hotplug){ machine,
				     .online_ids = g_new0(uint64_t, machine->possible_count) };
	for (unsigned int i = 0; i < machine->cpu_count; i++)
		hotplug->online_ids[i] = read_online_id(machine, &machine->cpus[i]);
}

void hotplug_clear(struct hotplug *hotplug)
{
	g_clear_pointer(&hotplug->online_ids, g_free);
}

static int compare_numbers(const void *left, const void *right)
{
	return *(const int *)left - *(const int *)right;
}

/* A CPU that is offline has no such folder, so where all are online that alone can tell. */
static bool all_stay_online(const struct hotplug *hotplug)
{
	const struct machine *machine = hotplug->machine;

	for (unsigned int i = 0; i < machine->possible_count; i++)
		if (!hotplug->online_ids[i] || hotplug->online_ids[i] == UINT64_MAX ||
		    hotplug->online_ids[i] != read_online_id(machine, &machine->cpus[i]))
			return false;
	return true;
}

GPtrArray *hotplug_poll(struct hotplug *hotplug, uint64_t now)
{
	const struct machine *machine = hotplug->machine;
	g_autoptr(GArray) online = NULL;
	GPtrArray *arrivals;

	if (now < hotplug->next_poll)
		return NULL;
	hotplug->next_poll = now + LOOK_PERIOD;
	if (all_stay_online(hotplug))
		return NULL;
	online = machine_online_cpus(machine->kernel);
	arrivals = g_ptr_array_new();
	for (unsigned int i = 0; online->len && i < machine->possible_count; i++) {
		struct cpu *cpu = &machine->cpus[i];
		bool present = g_array_binary_search(online, &cpu->number, compare_numbers, NULL);
		uint64_t online_id = present ? read_online_id(machine, cpu) : 0;

		if (online_id && online_id != hotplug->online_ids[i])
			g_ptr_array_add(arrivals, cpu);
		hotplug->online_ids[i] = online_id;
	}
	return arrivals;
}

void hotplug_retry(struct hotplug *hotplug, const struct cpu *cpu)
{
	hotplug->online_ids[cpu - hotplug->machine->cpus] = 0;
}
