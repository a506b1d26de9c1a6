/* The events of a run, as they were really opened or recorded. Plain values. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#define EVENTS_MAX 4096

/* In a record of a loss: it may have been of any event. */
#define EVENT_ANY UINT16_MAX

/* With --off-cpu: the first event, and the auxiliary events, which are never shown. */
#define EVENT_WAITS 0
#define EVENT_SWITCHES (EVENT_ANY - 1)
#define EVENT_OUTSIDE_SWITCHES (EVENT_ANY - 2) /* switches beyond the chosen CPUs or cgroup */
#define EVENT_WAKINGS (EVENT_ANY - 3)

/* With --mem: the tracepoints that follow mremap(). They are auxiliary events too. */
#define EVENT_MREMAP_ENTRY (EVENT_WAKINGS - 1)
#define EVENT_MREMAP_EXIT (EVENT_WAKINGS - 2)

/* With --latency. */
#define SYSCALL_ENTRY_EVENT "raw_syscalls:sys_enter"
#define SYSCALL_EXIT_EVENT "raw_syscalls:sys_exit"
#define LATENCY_EVENT_PREFIX "latency:"

/* Where the raw data has the call's arguments, or its result. */
#define SYSCALL_VALUES_OFFSET 16

/* Bytes of user stack in an off-CPU sample without dwarf: enough to tell a lock from a condvar. */
#define WAIT_DUMP_SIZE 2048

/* What a sample carries besides its stack. */
enum decoder_kind {
	DECODER_NONE,
	DECODER_TRACEPOINT, /* probes too */
	DECODER_BRANCHES,
	DECODER_MEMORY,
	DECODER_WAITS, /* time off the CPU */
	DECODER_CALLS, /* the entries of --latency */
};

/* The parts of a task's CPU time in which an event takes samples. */
struct cpu_modes {
	bool user;
	bool kernel;
	bool guest;
};

struct sampled_event {
	const char *name; /* "cycles", "kmem:kmalloc" */
	bool weighs_time; /* weights are nanoseconds */
	bool generic; /* one of the kernel's hardware or software events that have a plain name */
	bool from_wildcard; /* so a report without samples is not worth printing */
	bool lower_bound;   /* of an input: a probe that could not see all that it was to count */
	uint64_t frequency; /* 0 with a fixed period */
	uint64_t period;    /* 0 with a frequency */
	/* Wall time is not a kernel event, but the sum of these two: off-CPU time and a clock. */
	bool is_sum;
	uint16_t parts[2];
	enum decoder_kind decoder;
	const char *format; /* a tracepoint's, as in its file in tracefs */

	bool cpu_time_measured; /* the kernel's CPU time is divided among its samples */
	struct cpu_modes modes; /* known only for a live event, like the next field */
	const GArray *cpus;	/* int: the only ones that it is sampled on; NULL for all */

	/* For an input that is already symbolized; else NULL. */
	const char *const *labels; /* its own sort keys, up to a NULL */
	const char *unit;	   /* of its weights, if they stand for no rate of sampling */
};

/* What was really opened, after all fallbacks. It does not change. */
struct sampling {
	const struct sampled_event *events;
	unsigned int event_count;
	bool kernel;   /* kernel code is sampled */
	bool cpu_wide; /* whatever runs on a CPU is sampled, rather than chosen tasks */
	bool filtered; /* the events are on whole CPUs, but only chosen tasks' records come out */
	bool all_ksymbols;	   /* KSYMBOL records come from every task on every CPU */
	bool has_outside_switches; /* --off-cpu also watches other CPUs or cgroups */
	bool traces_mremap;	   /* with --mem */
	uint32_t waking_offset;	   /* of the tid in a wake-up's raw data; 0: there are none */
	const char *cgroup_mount;  /* of the hierarchy that samples' ids are from, or NULL */
	const char *shortfall;	   /* one line on what is missing and how to get it; or NULL */
};

/* Whether the event's samples stand for time on a CPU: it is a clock, or cycles at a frequency. */
bool sampled_event_tells_cpu_time(const struct sampled_event *event);

/* Of such an event: the nanoseconds between two samples on a busy CPU, at the starting rate. */
uint64_t sampled_event_interval(const struct sampled_event *event);
