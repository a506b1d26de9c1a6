/* Interns the samples of parsed profiles into epochs and slices. Collector thread. */
#pragma once

#include "live/source/profile_metadata.h"

struct importer;

/* A parsed profile, with the importer's lookup tables for it. */
struct imported_profile {
	struct parsed_profile *profile;
	struct event_route *routes;
	struct frame *frames;	       /* by frame index */
	struct interned_stack *stacks; /* by the number of a stack */
	uint64_t generation;	       /* of the resolver that made the frames */
};

struct importer *importer_new(const struct settings *settings,
			      const struct profile_metadata *metadata);
void importer_free(struct importer *importer);

void importer_open(struct importer *importer, struct imported_profile *open,
		   struct parsed_profile *profile);
void importer_close(struct imported_profile *open);

/* Adds the interval's samples and counters to the slice. The caller sets the slice's span. */
void importer_add(struct importer *importer, struct slice *slice, struct imported_profile *open,
		  const struct profile_interval *interval);

/* What the open slice costs so far, before its equal entries are joined. */
uint64_t importer_open_bytes(const struct importer *importer, const struct slice *slice);

void importer_seal(struct importer *importer, struct slice *slice);
