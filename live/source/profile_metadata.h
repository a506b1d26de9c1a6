/*
 * The synopsis is what must be known of the inputs before the first slice: their hosts, and the
 * events to show. It reads only the first and last file of each series. Main thread, and then
 * read-only.
 */
#pragma once

#include "live/source/profile_file_set.h"

struct profile_metadata {
	struct perf_data_info info;
	uint64_t start;
	bool several_hosts;
	bool untimed; /* no input says how long it took */
	bool foreign; /* none says how it was sampled */
	bool measured_busy;
	bool has_inlined; /* its stacks show inlined functions */
	bool has_cpus;

	GArray *offered; /* struct profile_event */
	GArray *shown;	 /* struct sampled_event */
	GArray *origins; /* unsigned int: for each that is shown, its index among the offered */
	GStringChunk *texts;
};

/* Clear it in any case. */
bool metadata_make(struct profile_metadata *metadata, struct file_set *files, GError **error);
void metadata_clear(struct profile_metadata *metadata);

#define ROUTE_NONE EVENT_ANY

/* Where the samples of a document's event go. */
struct event_route {
	uint16_t event;
	uint16_t sum;	  /* one that is shown without all its parts, and so gets a copy */
	bool by_cpu_time; /* rather than by their weight */
	bool known;
	double tick_scale; /* for a rate other than the one that is shown */
};

/* One for each of the document's events. The caller frees them. */
struct event_route *metadata_route(const struct profile_metadata *metadata,
				   const struct parsed_profile *profile);
