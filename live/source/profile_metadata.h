/*
 * What must be known of the input profiles before the first slice: their hosts, and the events to
 * show. Only the first and last file of each series are read. Main thread, and then read-only.
 */
#pragma once

#include "live/source/profile_file_set.h"

struct profile_metadata {
	struct perf_data_info info;
	uint64_t start;
	bool several_hosts;
	bool untimed; /* no input gives its duration */
	bool foreign; /* no input was written by ktop */
	bool measured_busy;
	bool has_inlined; /* its stacks show inlined functions */
	bool has_cpus;
	bool takes_before;
	enum input_sides sides; /* of the shown events */

	GArray *offered; /* struct profile_event: all that the inputs have */
	GArray *shown;	 /* struct sampled_event: those that -e selects */
	GArray *origins; /* unsigned int: each shown event's index in `offered` */
	GStringChunk *texts;
};

/* Clear it whether or not this succeeds. */
bool metadata_make(struct profile_metadata *metadata, struct file_set *files, GError **error);
void metadata_clear(struct profile_metadata *metadata);

#define ROUTE_NONE EVENT_ANY

/* Maps an event of one profile to the shown events. */
struct event_route {
	uint16_t event;
	uint16_t sum;	  /* a sum shown without all its parts; it gets a copy */
	bool by_cpu_time; /* weigh the samples by their CPU time */
	bool known;
	uint64_t weight_scale; /* this profile's unit / the shown unit */
	double tick_scale;     /* shown rate / this profile's rate */
};

/* Returns a route for each of the profile's events. The caller frees the array. */
struct event_route *metadata_route(const struct profile_metadata *metadata,
				   const struct parsed_profile *profile);
