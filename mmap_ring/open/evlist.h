/* The events of a run, each with a plan that this kernel accepts. Main thread. */
#pragma once

#include "mmap_ring/events/parse_events.h"
#include "mmap_ring/open/ring_groups.h"
#include "mmap_ring/open/tracepoint_pins.h"
#include "mmap_ring/sampled_event.h"

struct evlist {
	const struct settings *settings;
	const struct machine *machine;
	bool named; /* the events were given, and are not the default */
	struct event_list *asked;
	struct event_list *waking;    /* for --off-cpu; or NULL */
	struct event_list *mremap;    /* the two tracepoints for --mem; or NULL */
	struct sampled_event *events; /* those that will be sampled */
	unsigned int count;
	struct ring_groups groups;
	struct tracepoint_pins pins;
	GPtrArray *cpu_lists; /* of the events */
	GPtrArray *strings;
	bool filtered; /* see plan_make_filtered(); to be set before evlist_resolve() */
	bool kernel;   /* some event samples kernel code */

	/* As in struct sampling. */
	const char *shortfall;
	bool has_outside_switches;
	bool traces_mremap;
	uint32_t waking_offset;
};

/* Parses `events`, or with NULL the default. Clear also after a failure. */
bool evlist_read(struct evlist *evlist, const struct settings *settings, const char *events,
		 const struct machine *machine, GError **error);

/* Finds a plan for each event. One that came from a wildcard may be left out, with a message. */
bool evlist_resolve(struct evlist *evlist, GError **error);

/* Adds a clause to the shortfall. */
void evlist_add_shortfall(struct evlist *evlist, const char *clause);

/* After all of its events have been closed. */
void evlist_clear(struct evlist *evlist);

/* Tries a plan from plan_switches(), and gives it a ring group. */
bool evlist_add_switches(struct evlist *evlist, struct plan plan, GError **error);

/* Makes a plan from plan_switches() sample every hit of a tracepoint. False if it cannot open. */
bool evlist_plan_tracepoint(struct evlist *evlist, struct plan *plan, const struct event *event,
			    uint16_t index);

/*
 * These add the auxiliary events of --off-cpu and --mem, after all sampled events. A tracepoint
 * that cannot be opened is left out, and the shortfall says so.
 */
bool offcpu_events_add(struct evlist *evlist, GError **error);
void mremap_events_add(struct evlist *evlist);
