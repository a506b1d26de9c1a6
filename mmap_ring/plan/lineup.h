/* The lineup is the events of a run, each with the plan that this kernel takes. Main thread. */
#pragma once

#include "mmap_ring/events/event_list.h"
#include "mmap_ring/plan/lanes.h"
#include "mmap_ring/plan/pins.h"
#include "mmap_ring/sampled_event.h"

struct lineup {
	const struct settings *settings;
	const struct machine *machine;
	struct event_list *asked;
	struct event_list *waking;    /* the escort's; or NULL */
	struct event_list *mremap;    /* its two tracepoints; or NULL */
	struct sampled_event *events; /* those of them that will be sampled */
	unsigned int count;
	struct lanes lanes;
	struct pins pins;
	GPtrArray *cpu_lists; /* of the events */
	GPtrArray *strings;
	bool filtered; /* see plan_filter(); to be set before lineup_settle() */
	bool kernel;   /* some event samples kernel code */

	/* As in struct sampling. */
	const char *shortfall;
	bool has_lookout;
	bool traces_mremap;
	uint32_t waking_offset;
};

/* Reads the events of the settings. Clear also after a failure. */
bool lineup_read(struct lineup *lineup, const struct settings *settings,
		 const struct machine *machine, GError **error);

/* Leaves out what only a wildcard named and the kernel refuses, and says so. */
bool lineup_settle(struct lineup *lineup, GError **error);

/* Adds a clause to the shortfall. */
void lineup_add_shortfall(struct lineup *lineup, const char *clause);

/* After all of its events have been closed. */
void lineup_clear(struct lineup *lineup);

/* Tries a plan that came from plan_switches(), and gives it a lane. */
bool lineup_add_switches(struct lineup *lineup, struct plan plan, GError **error);
