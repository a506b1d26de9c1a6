/* The binder puts the samples of documents into epochs and slices. Collector thread. */
#pragma once

#include "live/archive/synopsis.h"

struct binder;

/* A document with what the binder has worked out for it. */
struct open_document {
	struct document *document;
	struct route *routes;
	struct frame *frames; /* by the document's; no module until a sample needs it */
	struct module **modules;
	uint64_t generation; /* of the resolver that made them */
};

struct binder *binder_new(const struct settings *settings, const struct synopsis *synopsis);
void binder_free(struct binder *binder);

void binder_open(struct binder *binder, struct open_document *open, struct document *document);
void binder_close(struct open_document *open);

/* Adds all that the document has of the stretch, but for its time. */
void binder_add(struct binder *binder, struct slice *slice, struct open_document *open,
		const struct stretch_of_time *stretch);

void binder_seal(struct binder *binder, struct slice *slice);
