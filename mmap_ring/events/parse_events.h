/* Parses the text of -e into a list of events, with wildcards expanded. Main thread. */
#pragma once

#include "mmap_ring/events/event.h"
#include "mmap_ring/sys/kernel_ops.h"

struct event_list {
	struct event *events; /* no two alike */
	unsigned int count;   /* 1 to EVENTS_MAX */
	GStringChunk *strings;
	GPtrArray *pmus; /* own the sets of CPUs */
};

/* Keeps no pointer into `text`. A mistake in it is an error in the domain G_OPTION_ERROR. */
struct event_list *event_list_parse(const char *text, const struct kernel *kernel, GError **error);
void event_list_free(struct event_list *list);
