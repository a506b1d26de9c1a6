/*
 * What /proc and the cgroup files say of the machine, of limits and of processes for a stretch of
 * time. None of it needs privileges. A batch has the figures for one slice: the taskstats thread
 * fills it, and from then on it belongs to the display.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* "Some": at least one task was stalled. "Full": all that had work were. */
enum pressure_kind {
	PRESSURE_CPU,
	PRESSURE_IO,
	PRESSURE_IO_FULL,
	PRESSURE_MEMORY,
	PRESSURE_MEMORY_FULL,
	PRESSURE_COUNT,
};

struct pressure {
	uint64_t stalled[PRESSURE_COUNT]; /* nanoseconds */
	uint64_t span;			  /* that they are part of; 0 if the kernel does not tell */
};

enum paging {
	PAGING_FAULTS, /* with the major ones */
	PAGING_MAJOR_FAULTS,
	PAGING_SWAPPED_IN, /* pages */
	PAGING_SWAPPED_OUT,
	PAGING_RECLAIM_STALLS, /* allocations that had to reclaim memory themselves */
	PAGING_OOM_KILLS,
	PAGING_COUNT,
};

struct machine_resources {
	struct pressure pressure;
	struct pressure target_pressure; /* of the cgroup of -G */
	uint64_t paging[PAGING_COUNT];
	uint64_t memory; /* bytes, at the end; 0 if unknown */
	uint64_t memory_available;
};

enum limit_kind {
	LIMIT_CPU,
	LIMIT_MEMORY,
	LIMIT_KIND_COUNT,
};

/* A cgroup, of either version, that limits some process of the target. */
struct cgroup_limit {
	enum limit_kind kind;
	char *path;	 /* in its controller's hierarchy */
	uint64_t span;	 /* that the sums cover */
	uint64_t limit;	 /* nanoseconds in each period, or bytes; at the end */
	uint64_t period; /* of a CPU quota */
	uint64_t used;	 /* bytes of memory with the page cache, at the end */

	/* Periods that were throttled, or times that memory reached the limit. */
	uint64_t hits;
	/*
	 * Nanoseconds: throttled, summed over the CPUs; or with some task waiting for memory, which
	 * only version 2 tells.
	 */
	uint64_t stalled;
	uint64_t oom_kills;
};

enum process_sum {
	PROCESS_RUNTIME, /* these four in nanoseconds */
	PROCESS_USER,	 /* it and the next count ticks, so use only their ratio */
	PROCESS_SYSTEM,
	PROCESS_CPU_WAIT, /* runnable, throttled too; read only where there are no taskstats */
	PROCESS_FAULTS,	  /* with the major ones */
	PROCESS_MAJOR_FAULTS,
	PROCESS_SUM_COUNT,
};

/* A process that ran. One that starts and ends between two readings is missed. */
struct process_resources {
	int32_t pid;
	bool is_target;	     /* of any other, only the sums and the names are known */
	uint64_t started_at; /* on the clock of the slices */
	char *comm;
	char *cgroup;			    /* as samples have it; or NULL */
	char *controlled[LIMIT_KIND_COUNT]; /* its cgroup by each controller; or NULL */
	unsigned int threads;
	uint64_t sums[PROCESS_SUM_COUNT];
	uint64_t resident; /* bytes, at the end */
	/* Resident memory that is neither of a file nor shared, and its change, in bytes. */
	uint64_t anonymous;
	int64_t growth;
};

/* Its names are from task_stats_name_new(). */
struct resource_batch {
	uint64_t span;
	struct machine_resources machine;
	GArray *limits;	   /* struct cgroup_limit */
	GArray *processes; /* struct process_resources */
};

struct resource_batch *resource_batch_new(void);
void resource_batch_free(struct resource_batch *batch);

/* 0 for NULL. */
uint64_t resource_batch_bytes(const struct resource_batch *batch);

/* For a copy of the struct: these take and drop references to its names. */
void process_resources_acquire(const struct process_resources *process);
void process_resources_release(struct process_resources *process);
