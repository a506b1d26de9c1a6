/* One event of -e, with perf's names and modifiers. A plain value; its list owns the strings. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#include "mmap_ring/perf_event_abi.h"

#define EVENT_MAX_PRECISION 3

/* The kernel stretches a shorter period of a clock to this, yet reports the shorter one. */
#define MIN_CLOCK_PERIOD 10000

struct event {
	const char *name;      /* to show: "cycles", "kmem:kmalloc", "cpu/event=0x3c/" */
	const char *modifiers; /* as they go after the name, such as ":u"; or "" */
	uint32_t type;
	uint64_t config;
	uint64_t config1; /* a breakpoint's address */
	uint64_t config2; /* a breakpoint's length */
	uint32_t bp_type;
	bool user;
	bool kernel;
	bool hypervisor;
	bool exclude_idle;
	bool exclude_host;
	bool exclude_guest;
	unsigned int precision;
	bool best_precision; /* P: whatever the PMU has */
	uint64_t period;     /* from its own terms, which override -c and -F; or 0 */
	uint64_t frequency;  /* likewise; never set together with period */
	bool generic;	     /* a hardware, cache or software event under its plain name */
	bool from_wildcard;
	bool off_cpu;	    /* it samples the stacks of threads that block */
	const char *format; /* a tracepoint's, as in tracefs; else NULL */
	const GArray *cpus; /* int: the only CPUs that its PMU covers; NULL for all */
	size_t offset;	    /* where it starts in the text of its list */
};

/* Sets what to count: the type, the configs, the breakpoint, and the modifiers I, G and H. */
void event_describe(const struct event *event, struct perf_event_attr *attr);

/* A generic event only, as NAME[:MODIFIERS]; `text` must outlive it. Sets a G_OPTION_ERROR. */
bool event_parse(struct event *event, const char *text, GError **error);

/* Whether all are modifiers in perf, though perhaps not in ktop. */
bool event_are_modifiers(const char *letters);

/* Sets all that modifiers decide. `text` is what an error calls the event. */
bool event_modify(struct event *event, const char *letters, const char *text, GError **error);

/* cpu-clock, with the modifiers of `event`. */
struct event event_as_clock(const struct event *event);

/* Whether a PMU counts it, and not the kernel. */
bool event_is_hardware(const struct event *event);
bool event_is_cycles(const struct event *event);
bool event_is_clock(const struct event *event);
