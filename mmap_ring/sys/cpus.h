/*
 * The machine is what /proc and /sys say of the CPUs and of the limits on sampling. The main
 * thread reads it once; it does not change.
 */
#pragma once

#include "mmap_ring/sys/kernel_ops.h"

#define MACHINE_CPUS "/sys/devices/system/cpu"
#define MACHINE_PMUS "/sys/bus/event_source/devices"
#define CPU_NUMBER_LIMIT 65536

struct cpu {
	int number;
	uint32_t pmu; /* the type of its PMU where CPUs differ in that, else 0 */
	bool sampled; /* the others are only watched for what tasks map and start there */
};

struct machine {
	const struct kernel *kernel;
	struct cpu *cpus; /* those online, ascending and maybe with gaps; then the latecomers */
	unsigned int cpu_count;	     /* online */
	unsigned int possible_count; /* with the latecomers, which may come online later */
	unsigned int sampled_count;  /* of those online */
	int paranoid;
	uint64_t max_rate;
	uint32_t max_stack;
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

/* These two read what holds now. Any thread. The CPUs are int, and none if that fails. */
GArray *machine_online_cpus(const struct kernel *kernel);
uint64_t machine_rate_limit(const struct kernel *kernel);

/* Whether ktop is in the first pid namespace. Records have our pids; tracepoints' fields, those. */
bool machine_has_global_pids(void);
