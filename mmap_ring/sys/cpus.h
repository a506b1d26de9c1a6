/*
 * The CPUs and the limits on sampling, from /proc and /sys. The main thread reads them once, and
 * they do not change.
 */
#pragma once

#include "mmap_ring/sys/kernel_ops.h"

#define MACHINE_CPUS "/sys/devices/system/cpu"
#define MACHINE_PMUS "/sys/bus/event_source/devices"
#define CPU_NUMBER_LIMIT 65536

struct cpu {
	int number;
	uint32_t pmu; /* the type of its PMU where CPUs differ in that, else 0 */
	bool sampled; /* if not, only its mmap and task records are read */
};

struct machine {
	const struct kernel *kernel;
	struct cpu *cpus;	/* those online at the start, ascending; then the offline ones */
	unsigned int cpu_count; /* online */
	unsigned int possible_count; /* including those that were offline at the start */
	unsigned int sampled_count;  /* of those online */
	int paranoid;
	uint64_t max_rate;
	uint32_t max_stack;
	uint32_t ibs_op; /* the types of AMD's IBS, which takes all precise events; or 0 */
	uint32_t ibs_fetch;
	bool ignores_precision; /* Arm's driver accepts any, and has none */
};

/* `chosen` holds the CPUs to sample, as int; NULL means all. */
bool machine_read(struct machine *machine, const struct kernel *kernel, const GArray *chosen,
		  GError **error);
void machine_clear(struct machine *machine);

/* A list such as "0-3,8", which may be NULL, as an array of int. */
GArray *machine_parse_cpus(const char *list);

static inline const struct cpu *machine_end(const struct machine *machine)
{
	return machine->cpus + machine->cpu_count;
}

static inline const struct cpu *machine_possible_end(const struct machine *machine)
{
	return machine->cpus + machine->possible_count;
}

static inline bool machine_is_ibs(const struct machine *machine, uint32_t type)
{
	return type && (type == machine->ibs_op || type == machine->ibs_fetch);
}

/* These two read the current state. Any thread. The array of int is empty on failure. */
GArray *machine_online_cpus(const struct kernel *kernel);
uint64_t machine_rate_limit(const struct kernel *kernel);

/* The inode of ktop's pid namespace, or 0 for the initial one. */
uint32_t machine_pid_namespace(void);

/*
 * Whether ktop is in the initial pid namespace. Records have the pids of ktop's namespace, but the
 * fields of tracepoints have those of the initial one.
 */
static inline bool machine_has_global_pids(void)
{
	return !machine_pid_namespace();
}
