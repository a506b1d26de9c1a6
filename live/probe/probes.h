/*
 * The probes of --probe and --latency, from their specs to events that the sampler can open.
 * Display thread.
 */
#pragma once

#include "config/settings.h"
#include "mmap_ring/sys/probe_group.h"

#define PROBE_EVENT_PREFIX "probe:"

struct probes;

/* Defines them in the kernel. Call it before there are threads. */
struct probes *probes_install(const struct settings *settings, GError **error);

/* Whether the settings name any function or line. System calls are timed without probes. */
bool probes_wanted(const struct settings *settings);

/* The name in tracefs of one of a probe's events. To be freed. */
char *probes_kernel_event(const struct probes *probes, unsigned int probe, const char *suffix);

/* By how much a return raises the stack pointer. */
unsigned int probes_return_size(const struct probes *probes);

/* The list of -e, with the probes at its end. */
char *probes_event_list(const struct probes *probes);

/* What is known of installed probes never changes, so any thread may ask for the following. */
unsigned int probes_count(const struct probes *probes);

/* The number of the probe behind a sampled event, or -1. */
int probes_find(const struct probes *probes, const char *event);

/* Whether the event is a probe that cannot see all that it was asked to count. */
bool probes_undercount(const struct probes *probes, const char *event);

struct probe_place {
	unsigned int probe;
	bool on_return; /* of a timed function: the place is one of its returns */
	bool stepped;
	bool is_repeat; /* of another place, whose trap it shares */
};

/* struct probe_place, of all probes. */
const GArray *probes_places(const struct probes *probes);

/* One for each of those places. */
bool probes_read_hits(const struct probes *probes, struct probe_hits *hits);

/* After the sampler has been closed. */
void probes_remove(struct probes *probes);

/* For --dry-run: the definitions, a line each. */
char *probes_describe(const struct settings *settings, GError **error);
