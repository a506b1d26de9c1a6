/* The binder puts the samples of documents into epochs and slices. Collector thread. */
#pragma once

#include "live/source/profile_metadata.h"

struct importer;

/* A document with what the binder has worked out for it. */
struct imported_profile {
	struct parsed_profile *profile;
	struct event_route *routes;
	struct frame *frames; /* by the document's; no module until a sample needs it */
	struct module **modules;
	uint64_t generation; /* of the resolver that made them */
};

struct importer *importer_new(const struct settings *settings,
			      const struct profile_metadata *metadata);
void importer_free(struct importer *importer);

void importer_open(struct importer *importer, struct imported_profile *open,
		   struct parsed_profile *profile);
void importer_close(struct imported_profile *open);

/* Adds all that the document has of the stretch, but for its time. */
void importer_add(struct importer *importer, struct slice *slice, struct imported_profile *open,
		  const struct profile_interval *interval);

void importer_seal(struct importer *importer, struct slice *slice);
